// `read` and `write`. The driver never sees an ordinary array: see src/commands/transfer.h.
import { builtin } from '../backend/builtins.js';
import { checkBytes, checkOptions, typeError } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { arrayClassOf, arrayOver, lengthIn } from '../backend/element-types.js';
import { ImageState } from '../state/memory.js';
import { sharedArrays } from '../state/shared-arrays.js';
import { enqueue, WAIT_OPTIONS } from './enqueue.js';
import { Packet } from './packet.js';
import {
  checkExtent,
  checkLinearPlace,
  checkMemory,
  checkPlace,
  DEVICE,
  deviceSide,
  HOST,
  pixelSizeOf,
  sideOf,
} from './places.js';

/**
 * @import { MemoryState } from '../state/memory.js'
 * @import { QueueState } from '../state/queue.js'
 * @import { WaitOptions } from './enqueue.js'
 * @import { Place, Sizes } from './places.js'
 *
 * @typedef {object} RangeOptions
 * @property {number} [byteOffset]
 * @property {number} [byteLength]
 * @property {Sizes} [origin] In pixels for an image; in bytes, rows and slices for a buffer.
 * @property {Sizes} [region]
 *
 * @typedef {object} PitchOptions
 * @property {number} [rowPitch] Of the buffer, in bytes.
 * @property {number} [slicePitch]
 * @property {Sizes} [hostOrigin] Where the region starts in the array.
 * @property {number} [hostRowPitch] Of the array, in bytes.
 * @property {number} [hostSlicePitch]
 * @typedef {RangeOptions & PitchOptions & WaitOptions} TransferOptions
 */

const WRITE_OPTIONS = [
  ...Object.values(DEVICE),
  'byteLength',
  'region',
  ...WAIT_OPTIONS,
  'hostOrigin',
  'hostRowPitch',
  'hostSlicePitch',
];
const READ_OPTIONS = ['into', 'convert', ...WRITE_OPTIONS];

// A small array is quicker to make cleared, and a huge one gets new pages, which are clear anyway.
const [LEAST_UNCLEARED_BYTES, MOST_UNCLEARED_BYTES] = [2 ** 14, 2 ** 30];
const { allocUnsafeSlow } = builtin('node:buffer').Buffer;

/** @param {MemoryState} memory @param {TransferOptions} options @param {Uint8Array} [bytes] */
function checkBox(memory, options, bytes) {
  const onDevice = deviceSide(options);
  const onHost = sideOf(HOST, 0, options.hostOrigin, options.hostRowPitch, options.hostSlicePitch);
  const extent = checkExtent(memory, options, onDevice, bytes?.length);
  const place = checkPlace(memory, onDevice, extent);
  const owner = (bytes && sharedArrays.get(bytes.buffer)?.handle) ?? 0;
  const inArray = checkLinearPlace(owner, onHost, extent, pixelSizeOf(memory));
  return { extent, place, inArray };
}

/** @param {number[]} extent @param {Place} source @param {Place} target */
export const packetBetween = (extent, source, target) =>
  Packet.begin()
    .setExtent(extent)
    .setPlace(C.PACKET_SOURCE, source)
    .setPlace(C.PACKET_TARGET, target);

/**
 * An array that just holds the box.
 * @param {MemoryState} memory @param {number[]} extent @param {Place} inArray
 */
function makeArray(memory, extent, { origin, slicePitch }) {
  const boxBytes = extent[0] * extent[1] * extent[2] * pixelSizeOf(memory);
  const type = arrayClassOf(memory.type);
  if (!(memory instanceof ImageState))
    lengthIn(memory.type, extent[0], 'the bytes to read, or those of each row,');
  // A box larger than the memory is about to be refused, and should not fail as an allocation first.
  if (boxBytes > memory.byteLength) return new type(0);
  const byteLength = origin[0] + slicePitch * extent[2];
  const length = lengthIn(type, byteLength);
  // Nobody gets the array unless the read has filled it.
  const needsZeroes =
    byteLength !== boxBytes ||
    byteLength < LEAST_UNCLEARED_BYTES ||
    byteLength > MOST_UNCLEARED_BYTES;
  return needsZeroes ? new type(length) : arrayOver(type, allocUnsafeSlow(byteLength).buffer);
}

/**
 * @param {QueueState} queue @param {unknown} source
 * @param {TransferOptions & { into?: unknown, convert?: (array: any) => unknown }} [options]
 */
export function read(queue, source, options) {
  const given = checkOptions(options, READ_OPTIONS);
  const memory = checkMemory(source, 'source');
  const { into, convert } = given;
  if (convert !== undefined && typeof convert !== 'function')
    throw typeError('a function', 'convert', convert);
  const intoBytes = into === undefined ? undefined : checkBytes(into, 'into');
  const { extent, place, inArray } = checkBox(memory, given, intoBytes);
  const array = into ?? makeArray(memory, extent, inArray);
  const bytes = intoBytes ?? checkBytes(array, 'into');
  const packet = packetBetween(extent, place, inArray).set(
    C.PACKET_FLAGS,
    into ? 0 : C.FLAG_NEW_ARRAY,
  );
  const command = enqueue(queue, 'read', packet, given, bytes);
  command.value = array;
  if (convert) command.onSuccess = () => (command.value = convert(array));
  return command;
}

/**
 * @param {QueueState} queue @param {unknown} target @param {unknown} data
 * @param {TransferOptions} [options]
 */
export function write(queue, target, data, options) {
  const given = checkOptions(options, WRITE_OPTIONS);
  const memory = checkMemory(target, 'target');
  const bytes = checkBytes(data, 'data');
  const { extent, place, inArray } = checkBox(memory, given, bytes);
  return enqueue(queue, 'write', packetBetween(extent, inArray, place), given, bytes);
}
