// What `queue.map` resolves to.
import { checkOptions } from '../backend/checks.js';
import { arrayOver } from '../backend/element-types.js';
import { arrayGoneError } from '../backend/errors.js';
import { native } from '../backend/native.js';
import { checkSignal } from '../backend/signals.js';
import { ignore } from '../backend/tasks.js';
import { mark, WAIT_OPTIONS } from '../commands/enqueue.js';
import { unmap } from '../commands/map.js';
import { withEvent } from './event.js';

/**
 * @import { ElementType } from '../backend/element-types.js'
 * @import { WaitOptions } from '../commands/enqueue.js'
 * @import { QueueState } from '../state/queue.js'
 * @import { Enqueued } from './event.js'
 */
/**
 * @template T
 * @typedef {{
 *   data: T, rowPitch?: number, slicePitch?: number,
 *   unmap(options?: WaitOptions): Enqueued<void>,
 * } & Disposable & AsyncDisposable} Mapping
 */

/**
 * Where external buffers are refused, as in Electron, JS gets a copy.
 * @param {number} handle @param {number} byteLength @param {boolean} writes
 */
function copyOf(handle, byteLength, writes) {
  const bytes = new Uint8Array(byteLength);
  native.copyMapping(handle, bytes, true);
  const putBack = () => {
    if (writes && !native.copyMapping(handle, bytes, false)) throw arrayGoneError();
  };
  const detach = () => bytes.length && structuredClone(bytes.buffer, { transfer: [bytes.buffer] });
  return { buffer: bytes.buffer, putBack, detach };
}

/**
 * @param {QueueState} queue
 * @param {{ handle: number, byteLength: number, rowPitch: number, slicePitch: number }} mapped
 * @param {ElementType | undefined} type @param {boolean} writes
 * @returns {Mapping<unknown>}
 */
export function createMapping(queue, { handle, byteLength, rowPitch, slicePitch }, type, writes) {
  /** @type {Enqueued<void> | undefined} */
  let unmapping;
  /** @type {ReturnType<typeof copyOf> | undefined} */
  let copy;

  /** @param {WaitOptions} [options] */
  function end(options, isObserved = true) {
    const given = checkOptions(options, WAIT_OPTIONS);
    if (unmapping) return unmapping;
    // Once enqueued, an unmap always runs.
    const isAborted = checkSignal(given.signal)?.aborted;
    if (isAborted) return withEvent(Object.assign(mark(queue, 'marker', given), { type: 'unmap' }));
    copy?.putBack();
    unmapping = withEvent(unmap(queue, handle, given, isObserved));
    native.release(handle);
    copy?.detach();
    return unmapping;
  }
  native.adopt(handle, end);

  const buffer = native.view(handle) ?? (copy = copyOf(handle, byteLength, writes)).buffer;
  return {
    data: arrayOver(type, buffer),
    ...(rowPitch ? { rowPitch, slicePitch } : {}),
    unmap: (options) => end(options),
    [Symbol.dispose]: () => void (unmapping ?? end(undefined, false).catch(ignore)),
    [Symbol.asyncDispose]: () => end(),
  };
}
