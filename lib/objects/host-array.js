// Typed arrays over memory that the addon owns, which the driver can therefore use in place.
import { builtin } from '../backend/builtins.js';
import { checkSize, rangeError } from '../backend/checks.js';
import { arrayOver, checkArrayType } from '../backend/element-types.js';
import { native, words } from '../backend/native.js';

/** @type {WeakMap<ArrayBufferLike, { handle: number, context: object }>} */
const hostArrays = new WeakMap();

/** @param {number} byteLength */
export function checkViewable(byteLength) {
  const { MAX_LENGTH } = builtin('node:buffer').constants;
  if (byteLength > MAX_LENGTH) {
    throw rangeError(`at most this Node's limit of ${MAX_LENGTH} bytes`, 'one array', byteLength);
  }
}

/**
 * @param {object} context
 * @param {number} contextHandle
 * @param {unknown} wanted
 * @param {unknown} length
 */
export function createHostArray(context, contextHandle, wanted, length) {
  const type = checkArrayType(wanted, 'type');
  const byteLength = checkSize(length, 'length') * type.BYTES_PER_ELEMENT;
  checkViewable(byteLength);
  if (byteLength === 0) return new type(0);
  const handle = native.createHostArray(words(contextHandle, byteLength));
  const buffer = native.view(handle);
  if (!buffer) {
    // Electron refuses external buffers. An ordinary array gives the same results.
    native.release(handle);
    return arrayOver(type, new ArrayBuffer(byteLength));
  }
  native.adopt(handle, buffer);
  hostArrays.set(buffer, { handle, context });
  return arrayOver(type, buffer);
}

/**
 * 0 unless the bytes are in one of the context's host arrays.
 * @param {Uint8Array} bytes
 * @param {object} context
 */
export function hostArrayHandle(bytes, context) {
  const known = hostArrays.get(bytes.buffer);
  return known?.context === context ? known.handle : 0;
}
