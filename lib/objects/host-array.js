// Typed arrays over memory that the addon owns, which the driver can therefore use in place.
import { checkSize } from '../backend/checks.js';
import { arrayOver, checkElementType, elementSizeOf } from '../backend/element-types.js';
import { native, words } from '../backend/native.js';
import { checkViewable, createSharedArray } from '../state/shared-arrays.js';

/**
 * @param {object} context
 * @param {number} contextHandle
 * @param {unknown} wanted
 * @param {unknown} length
 */
export function createHostArray(context, contextHandle, wanted, length) {
  const type = checkElementType(wanted, 'type');
  const byteLength = checkSize(length, 'length') * elementSizeOf(type);
  checkViewable(byteLength);
  if (byteLength === 0) return arrayOver(type, new ArrayBuffer(0));
  const handle = native.createHostArray(words(contextHandle, byteLength));
  try {
    // An ordinary array gives the same results.
    return arrayOver(type, createSharedArray(handle, context, true) ?? new ArrayBuffer(byteLength));
  } finally {
    native.release(handle);
  }
}
