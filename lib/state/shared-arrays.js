// The ArrayBuffers over memory that commands can write by themselves: host arrays and fine-grained
// SVM. The addon must know of those when one is given to a transfer.
import { builtin } from '../backend/builtins.js';
import { rangeError } from '../backend/checks.js';
import { native } from '../backend/native.js';

/** @type {WeakMap<ArrayBufferLike, { handle: number, context: object, isHostArray: boolean }>} */
export const sharedArrays = new WeakMap();

/** @param {number} byteLength */
export function checkViewable(byteLength) {
  const { MAX_LENGTH } = builtin('node:buffer').constants;
  if (byteLength > MAX_LENGTH) {
    throw rangeError(`at most this Node's limit of ${MAX_LENGTH} bytes`, 'one array', byteLength);
  }
}

/**
 * Undefined where the runtime refuses external buffers, as Electron does.
 * @param {number} handle @param {object} context @param {boolean} isHostArray
 */
export function createSharedArray(handle, context, isHostArray) {
  const buffer = native.view(handle);
  if (!buffer) return undefined;
  const own = native.duplicate(handle);
  native.adopt(own, buffer);
  sharedArrays.set(buffer, { handle: own, context, isHostArray });
  return buffer;
}
