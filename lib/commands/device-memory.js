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
import { TypedValue, valueTypeNamed, writeValue } from '../backend/values.js';
import { ImageState } from '../state/memory.js';
import { enqueue, WAIT_OPTIONS } from './enqueue.js';
import { Packet } from './packet.js';
import {
  checkExtent,
  checkLinearOrImage,
  checkMemory,
  checkPlace,
  pixelSizeOf,
  sideOf,
  SOURCE,
  TARGET,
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
  ...Object.values(SOURCE),
  ...Object.values(TARGET),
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
  const { sourceByteOffset, sourceOrigin, sourceRowPitch, sourceSlicePitch } = given;
  const { targetByteOffset, targetOrigin, targetRowPitch, targetSlicePitch } = given;
  const inSource = sideOf(SOURCE, sourceByteOffset, sourceOrigin, sourceRowPitch, sourceSlicePitch);
  const inTarget = sideOf(TARGET, targetByteOffset, targetOrigin, targetRowPitch, targetSlicePitch);
  const extent = byTarget
    ? checkExtent(target, given, inTarget)
    : checkExtent(source, given, inSource);
  const pixelSize = pixelSizeOf(byTarget ? target : source);
  const sourcePlace = checkPlace(source, inSource, extent, pixelSize);
  const targetPlace = checkPlace(target, inTarget, extent, pixelSize);
  return enqueue(queue, 'copy', packetBetween(extent, sourcePlace, targetPlace), given);
}

/** @param {MemoryState} memory */
function patternTypeOf(memory) {
  if (!(memory instanceof ImageState)) return scalarOf(memory.type).name;
  const { type } = memory.format;
  return type.startsWith('signed') ? 'int4' : type.startsWith('unsigned') ? 'uint4' : 'float4';
}

/**
 * Gives the bytes to send with the packet.
 * @param {Packet} packet @param {MemoryState} memory @param {unknown} value
 */
function setPattern(packet, memory, value) {
  if (memory instanceof ImageState) {
    if (!isList(value)) value = [value, value, value, value];
  } else if (value instanceof TypedValue || isBytes(value)) {
    const bytes = value instanceof TypedValue ? value.bytes : checkBytes(value, 'value');
    packet.set(C.PACKET_VALUE_BYTES, bytes.length);
    return bytes;
  } else if (typeof value !== 'number' && typeof value !== 'bigint') {
    throw typeError('a number, a typed value or the bytes of a pattern', 'value', value);
  }
  const type = /** @type {ValueType} */ (valueTypeNamed(patternTypeOf(memory)));
  writeValue(type, packet.view, 0, value, 'value');
  return packet.set(C.PACKET_VALUE_BYTES, type.size).bytes;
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
  const packet = Packet.begin();
  const pattern = setPattern(packet, memory, value);
  const { extent, place } = checkLinearOrImage(memory, given);
  packet.setExtent(extent).setPlace(C.PACKET_TARGET, place);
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
