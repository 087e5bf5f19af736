// `read` and `write`. The driver never sees an ordinary array: see src/commands/transfer.c.
import { hostArrayHandle } from '../objects/host-array.js';
import { checkBytes, checkOptions } from '../backend/checks.js';
import { lengthIn } from '../backend/element-types.js';
import { native } from '../backend/native.js';
import { beginCommand, checkWaits, Command } from './enqueue.js';
import { addTransfer, enqueueInPieces, PIECE_BYTES } from './pieces.js';
import { checkExtent, checkLayout, checkMemory, checkPlace, pixelSizeOf, Side } from './places.js';

/**
 * @import { MemoryState } from '../objects/memory.js'
 * @import { QueueState, WaitOptions } from './enqueue.js'
 * @import { Transfer } from './pieces.js'
 * @import { Sizes } from './places.js'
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
  'byteOffset',
  'byteLength',
  'waitFor',
  'origin',
  'region',
  'rowPitch',
  'slicePitch',
  'hostOrigin',
  'hostRowPitch',
  'hostSlicePitch',
];
const READ_OPTIONS = ['into', ...WRITE_OPTIONS];

/**
 * How many reads have yet to fill each caller's array. A write from such an array must not take its
 * copy at the call, or it would overtake the read.
 * @type {WeakMap<ArrayBufferLike, number>}
 */
const readsInto = new WeakMap();

/** @param {ArrayBufferLike} buffer @param {number} change */
const countReads = (buffer, change) => readsInto.set(buffer, (readsInto.get(buffer) ?? 0) + change);

/**
 * @param {MemoryState} memory @param {TransferOptions} options @param {number} [arrayLength]
 */
function checkBox(memory, options, arrayLength) {
  const extent = checkExtent(memory, options, Side.device, arrayLength);
  const pixelSize = pixelSizeOf(memory);
  const place = checkPlace(memory, options, Side.device, extent);
  return { place, extent, pixelSize, inArray: checkLayout(options, Side.host, extent, pixelSize) };
}

/**
 * @param {QueueState} queue @param {ReturnType<typeof checkBox>} box @param {Uint8Array} bytes
 * @param {boolean} writes @param {TransferOptions} options
 */
function enqueueTransfer(queue, { place, extent, pixelSize, inArray }, bytes, writes, options) {
  const waits = checkWaits(queue, options.waitFor);
  const hostArray = hostArrayHandle(bytes, queue.context);
  /** @type {Transfer} */
  const transfer = { writes, place, extent, pixelSize, inArray, bytes, hostArray };
  const size = extent[0] * extent[1] * extent[2] * pixelSize;
  const inPlace = hostArray && inArray.slicePitch * extent[2] === size;
  // Staging is copied at the call or at delivery, and so out of turn with other uses of the array.
  const needsItsTurn = writes ? readsInto.get(bytes.buffer) : hostArray && !inPlace;
  if ((size > PIECE_BYTES && !inPlace) || (size && needsItsTurn)) {
    return enqueueInPieces(queue, waits, transfer);
  }
  const handle = native.transfer(addTransfer(beginCommand(queue.handle, waits), transfer), bytes);
  return new Command(handle, writes ? 'write' : 'read', queue, waits);
}

/**
 * An array that just holds the box.
 * @param {MemoryState} memory
 * @param {ReturnType<typeof checkBox>} box
 */
function makeArray(memory, { place, extent, pixelSize, inArray }) {
  // A box larger than the memory is about to be refused, and should not fail as an allocation first.
  const tooLarge = extent[0] * extent[1] * extent[2] * pixelSize > memory.byteLength;
  const type = memory.type ?? Uint8Array;
  if (!place.image) lengthIn(type, extent[0], 'the bytes to read, or those of each row,');
  return new type(tooLarge ? 0 : lengthIn(type, inArray.offset + inArray.slicePitch * extent[2]));
}

/**
 * @param {QueueState} queue
 * @param {unknown} source
 * @param {TransferOptions & { into?: unknown }} [options]
 */
export function read(queue, source, options) {
  const given = checkOptions(options, READ_OPTIONS);
  const memory = checkMemory(source, 'source');
  const { into } = given;
  const intoBytes = into === undefined ? undefined : checkBytes(into, 'into');
  const box = checkBox(memory, given, intoBytes?.length);
  const array = into ?? makeArray(memory, box);
  const command = enqueueTransfer(queue, box, intoBytes ?? checkBytes(array, 'into'), false, given);
  command.value = array;
  if (intoBytes) {
    countReads(intoBytes.buffer, 1);
    command.onEnd = () => countReads(intoBytes.buffer, -1);
  }
  return command.expose();
}

/**
 * @param {QueueState} queue
 * @param {unknown} target
 * @param {unknown} data
 * @param {TransferOptions} [options]
 */
export function write(queue, target, data, options) {
  const given = checkOptions(options, WRITE_OPTIONS);
  const memory = checkMemory(target, 'target');
  const bytes = checkBytes(data, 'data');
  return enqueueTransfer(queue, checkBox(memory, given, bytes.length), bytes, true, given).expose();
}
