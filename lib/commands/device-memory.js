// Commands that stay on the device: `copy`, `fill`, `migrate` and the GL hand-overs.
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
import * as C from '../backend/constants.js';
import { scalarOf } from '../backend/element-types.js';
import { TypedValue, valueTypeNamed } from '../backend/values.js';
import { ImageState } from '../state/memory.js';
import { enqueue, WAIT_OPTIONS } from './enqueue.js';
import { Packet } from './packet.js';
import {
  checkExtent,
  checkLinearOrImage,
  checkMemory,
  checkPlace,
  pixelSizeOf,
  Side,
} from './places.js';
import { packetBetween } from './transfer.js';

/**
 * @import { MemoryState } from '../state/memory.js'
 * @import { ValueType } from '../backend/values.js'
 * @import { QueueState } from '../state/queue.js'
 * @import { WaitOptions } from './enqueue.js'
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
  ...WAIT_OPTIONS,
];
const FILL_OPTIONS = ['byteOffset', 'byteLength', 'origin', 'region', ...WAIT_OPTIONS];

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
  return enqueue(queue, 'copy', packetBetween(extent, sourcePlace, targetPlace), given);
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
  const packet = Packet.begin().setExtent(extent).setPlace(C.PACKET_TARGET, place);
  return enqueue(queue, 'fill', packet, given, pattern);
}

/**
 * @param {QueueState} queue
 * @param {'migrate' | 'acquire-gl' | 'release-gl'} type
 * @param {unknown} objects
 * @param {MigrateOptions} [options]
 */
export function handOver(queue, type, objects, options) {
  const given = checkOptions(
    options,
    type === 'migrate' ? ['to', 'discard', ...WAIT_OPTIONS] : WAIT_OPTIONS,
  );
  const flags =
    checkChoice(given.to ?? 'device', 'to', { device: 0, host: C.FLAG_TO_HOST }) |
    (checkFlag(given.discard, 'discard') ? C.FLAG_DISCARDS : 0);
  const handles = new Set(listOf(objects).map((object) => checkMemory(object, 'memory').handle));
  return enqueue(queue, type, Packet.begin(flags).addMemory([...handles]), given);
}
