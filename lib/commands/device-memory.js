// Commands that stay on the device: `copy`, `fill`, `migrate` and the GL hand-overs.
import { ImageState } from '../objects/image.js';
import {
  checkBytes,
  checkChoice,
  checkFlag,
  checkOptions,
  isBytes,
  isList,
  listOf,
  typeError,
} from '../backend/checks.js';
import { scalarOf } from '../backend/element-types.js';
import { native } from '../backend/native.js';
import { TypedValue, valueTypeNamed } from '../backend/values.js';
import { beginCommand, checkWaits, Command } from './enqueue.js';
import {
  addPlace,
  checkExtent,
  checkLinearOrImage,
  checkMemory,
  checkPlace,
  pixelSizeOf,
  Side,
} from './places.js';

/**
 * @import { MemoryState } from '../objects/memory.js'
 * @import { ValueType } from '../backend/values.js'
 * @import { QueueState, WaitOptions } from './enqueue.js'
 * @import { Sizes } from './places.js'
 * @import { RangeOptions } from './transfer.js'
 *
 * @typedef {{ [Name in `${'source' | 'target'}${'ByteOffset' | 'RowPitch' | 'SlicePitch'}`]?:
 *   number } &
 *   { sourceOrigin?: Sizes, targetOrigin?: Sizes, byteLength?: number, region?: Sizes } &
 *   WaitOptions} CopyOptions
 * @typedef {{ to?: 'device' | 'host', discard?: boolean } & WaitOptions} MigrateOptions
 */

const COPY_OPTIONS = [
  ...Object.values(Side.source),
  ...Object.values(Side.target),
  'byteLength',
  'region',
  'waitFor',
];
const FILL_OPTIONS = ['byteOffset', 'byteLength', 'origin', 'region', 'waitFor'];
// As in src/commands/control.c.
const HANDOVERS = { migrate: 0, 'acquire-gl': 1, 'release-gl': 2 };

/**
 * @param {QueueState} queue
 * @param {unknown} from
 * @param {unknown} to
 * @param {CopyOptions} [options]
 */
export function copy(queue, from, to, options) {
  const given = checkOptions(options, COPY_OPTIONS);
  const source = checkMemory(from, 'source');
  const target = checkMemory(to, 'target');
  const byTarget = target instanceof ImageState && !(source instanceof ImageState);
  const extent = byTarget
    ? checkExtent(target, given, Side.target)
    : checkExtent(source, given, Side.source);
  const pixelSize = pixelSizeOf(byTarget ? target : source);
  const sourcePlace = checkPlace(source, given, Side.source, extent, pixelSize);
  const targetPlace = checkPlace(target, given, Side.target, extent, pixelSize);
  const waits = checkWaits(queue, given.waitFor);
  const packet = addPlace(addPlace(beginCommand(queue.handle, waits), sourcePlace), targetPlace);
  return new Command(native.copy(packet.addAll(extent).end()), 'copy', queue, waits).expose();
}

/** @param {string} type @param {unknown} value */
const bytesOf = (type, value) =>
  new TypedValue(/** @type {ValueType} */ (valueTypeNamed(type)), value, 'value').bytes;

/** @param {MemoryState} memory @param {unknown} value */
function patternOf(memory, value) {
  if (memory instanceof ImageState) {
    const { type } = memory.format;
    const scalar = type.startsWith('signed')
      ? 'int'
      : type.startsWith('unsigned')
        ? 'uint'
        : 'float';
    return bytesOf(`${scalar}4`, isList(value) ? value : [value, value, value, value]);
  }
  if (value instanceof TypedValue) return value.bytes;
  if (isBytes(value)) return checkBytes(value, 'value');
  if (typeof value === 'number' || typeof value === 'bigint')
    return bytesOf(scalarOf(memory.type).name, value);
  throw typeError('a number, a typed value or the bytes of a pattern', 'value', value);
}

/**
 * @param {QueueState} queue
 * @param {unknown} target
 * @param {unknown} value
 * @param {RangeOptions & WaitOptions} [options]
 */
export function fill(queue, target, value, options) {
  const given = checkOptions(options, FILL_OPTIONS);
  const memory = checkMemory(target, 'target');
  const pattern = patternOf(memory, value);
  const extent = checkExtent(memory, given, Side.device);
  const place = checkLinearOrImage(memory, given, extent);
  const waits = checkWaits(queue, given.waitFor);
  const request = addPlace(beginCommand(queue.handle, waits), place).addAll(extent).end();
  return new Command(native.fill(request, pattern), 'fill', queue, waits).expose();
}

/**
 * @param {QueueState} queue
 * @param {keyof typeof HANDOVERS} type
 * @param {unknown} objects
 * @param {MigrateOptions} [options]
 */
export function handOver(queue, type, objects, options) {
  const given = checkOptions(
    options,
    type === 'migrate' ? ['to', 'discard', 'waitFor'] : ['waitFor'],
  );
  const flags =
    checkChoice(given.to ?? 'device', 'to', { device: 0, host: 1 }) |
    (checkFlag(given.discard, 'discard') ? 2 : 0);
  const handles = new Set(listOf(objects).map((object) => checkMemory(object, 'memory').handle));
  const waits = checkWaits(queue, given.waitFor);
  const packet = beginCommand(queue.handle, waits).addAll([
    HANDOVERS[type],
    flags,
    handles.size,
    ...handles,
  ]);
  return new Command(native.handOver(packet.end()), type, queue, waits).expose();
}
