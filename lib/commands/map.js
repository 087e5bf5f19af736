import { checkViewable } from '../objects/host-array.js';
import { checkChoice, checkFlag, checkOptions } from '../backend/checks.js';
import { arrayOver, lengthIn } from '../backend/element-types.js';
import { arrayGoneError } from '../backend/errors.js';
import { native, words } from '../backend/native.js';
import { beginCommand, checkWaits, Command } from './enqueue.js';
import {
  addPlace,
  checkExtent,
  checkLinearOrImage,
  checkMemory,
  pixelSizeOf,
  Side,
} from './places.js';

/**
 * @import { Enqueued } from '../objects/event.js'
 * @import { Access } from '../objects/memory.js'
 * @import { ArrayType } from '../backend/element-types.js'
 * @import { QueueState, WaitOptions } from './enqueue.js'
 * @import { RangeOptions } from './transfer.js'
 *
 * @typedef {object} ModeOptions
 * @property {Access} [mode]
 * @property {boolean} [discard] With mode 'write': the old content is not needed.
 * @typedef {ModeOptions & RangeOptions & WaitOptions} MapOptions
 */
/**
 * @template T
 * @typedef {{
 *   data: T, rowPitch?: number, slicePitch?: number,
 *   unmap(options?: WaitOptions): Enqueued<void>,
 * } & Disposable & AsyncDisposable} Mapping
 */

const MAP_OPTIONS = ['mode', 'discard', 'byteOffset', 'byteLength', 'origin', 'region', 'waitFor'];
const MODES = { read: [1, 0], write: [0, 1], readwrite: [1, 1] };

/**
 * Where external buffers are refused, as in Electron, JS gets a copy.
 * @param {number} handle @param {number} byteLength @param {boolean} writes
 */
function copyOf(handle, byteLength, writes) {
  const bytes = new Uint8Array(byteLength);
  native.copyHost(words(handle, 0, 0, byteLength, 1), bytes);
  const putBack = () => {
    if (writes && !native.copyHost(words(handle, 0, 0, byteLength, 0), bytes))
      throw arrayGoneError();
    if (bytes.length) structuredClone(bytes.buffer, { transfer: [bytes.buffer] });
  };
  return { buffer: bytes.buffer, putBack };
}

/**
 * @param {QueueState} queue @param {number} queueHandle
 * @param {{ handle: number, byteLength: number, rowPitch: number, slicePitch: number }} mapped
 * @param {ArrayType | undefined} type @param {boolean} writes
 * @returns {Mapping<unknown>}
 */
function createMapping(
  queue,
  queueHandle,
  { handle, byteLength, rowPitch, slicePitch },
  type,
  writes,
) {
  /** @type {Enqueued<void> | undefined} */
  let unmapping;
  /** @type {ReturnType<typeof copyOf> | undefined} */
  let copy;

  /** @param {WaitOptions} [options] */
  function unmap(options) {
    const waits = checkWaits(queue, checkOptions(options, ['waitFor']).waitFor);
    if (unmapping) return unmapping;
    copy?.putBack();
    const task = native.unmap(beginCommand(queueHandle, waits).add(handle).end());
    native.release(handle);
    native.release(queueHandle);
    return (unmapping = new Command(task, 'unmap', queue, waits).expose());
  }
  native.adopt(handle, unmap);
  native.adopt(queueHandle, unmap);

  const buffer = native.view(handle) ?? (copy = copyOf(handle, byteLength, writes)).buffer;
  return {
    data: arrayOver(type, buffer),
    ...(rowPitch ? { rowPitch, slicePitch } : {}),
    unmap,
    [Symbol.dispose]: () => void unmap(),
    [Symbol.asyncDispose]: () => unmap(),
  };
}

/** @param {QueueState} queue @param {unknown} target @param {MapOptions} [options] */
export function map(queue, target, options) {
  const given = checkOptions(options, MAP_OPTIONS);
  const memory = checkMemory(target, 'target');
  const [reads, writes] = checkChoice(given.mode ?? 'readwrite', 'mode', MODES);
  const discards = checkFlag(given.discard, 'discard');
  if (discards && reads) throw new TypeError("The option discard needs mode: 'write'");
  const extent = checkExtent(memory, given, Side.device);
  const place = checkLinearOrImage(memory, given, extent);
  if (!place.image) {
    lengthIn(memory.type, place.layout.offset, 'byteOffset');
    lengthIn(memory.type, extent[0]);
  }
  checkViewable(
    Math.min(extent[0] * extent[1] * extent[2] * pixelSizeOf(memory), memory.byteLength),
  );
  const waits = checkWaits(queue, given.waitFor);

  const packet = beginCommand(queue.handle, waits).addAll([reads, writes, +discards]);
  const command = new Command(
    native.map(addPlace(packet, place).addAll(extent).end()),
    'map',
    queue,
    waits,
  );
  // The mapping must be able to end after the queue's release.
  const queueHandle = native.duplicate(queue.handle);
  command.onEnd = (mapped) => {
    if (mapped)
      command.value = createMapping(queue, queueHandle, mapped, memory.type, writes === 1);
    else native.release(queueHandle);
  };
  return command.expose();
}
