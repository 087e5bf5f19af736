// What buffers, images and pipes share.
import { checkChoice, checkFlag, isList, rangeError, typeError } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { bigints, number } from '../backend/info.js';
import { checkLabel } from '../backend/labels.js';
import { halves } from '../backend/native.js';
import { info, optionalInfo, Resource, stateOf } from '../backend/resource.js';
import { MemoryState } from '../state/memory.js';

/**
 * @import { Context } from './context.js'
 *
 * @typedef {'read' | 'write' | 'readwrite'} Access
 * @typedef {object} MemoryOptions
 * @property {string} [label]
 * @property {Access} [access] What kernels may do with it.
 * @property {Access | 'none'} [hostAccess] What `read`, `write` and `map` may do with it.
 * @typedef {{ type: 'buffer' | 'texture' | 'renderbuffer', id: number }} GLObject
 */

const ACCESS = {
  readwrite: C.CL_MEM_READ_WRITE,
  write: C.CL_MEM_WRITE_ONLY,
  read: C.CL_MEM_READ_ONLY,
};
const HOST_ACCESS = {
  readwrite: 0,
  write: C.CL_MEM_HOST_WRITE_ONLY,
  read: C.CL_MEM_HOST_READ_ONLY,
  none: C.CL_MEM_HOST_NO_ACCESS,
};

/**
 * Reads the options that every kind of memory has.
 * @param {MemoryOptions & { pinned?: boolean }} options
 * @param {Required<MemoryOptions>} [inherited]
 */
export function checkMemoryOptions(options, inherited) {
  const { access = inherited?.access ?? 'readwrite' } = options;
  const { hostAccess = inherited?.hostAccess ?? 'readwrite' } = options;
  const flags =
    checkChoice(access, 'access', ACCESS) |
    checkChoice(hostAccess, 'hostAccess', HOST_ACCESS) |
    (checkFlag(options.pinned, 'pinned') ? C.CL_MEM_ALLOC_HOST_PTR : 0);
  return { access, hostAccess, flags, label: checkLabel(options.label) };
}

/**
 * A 64-bit name, handle or property.
 * @param {unknown} value
 * @param {string} name
 */
export function checkUint64(value, name) {
  if (typeof value !== 'bigint' && !Number.isSafeInteger(value)) {
    throw typeError('a whole number or a BigInt', name, value);
  }
  const whole = BigInt(/** @type {bigint | number} */ (value));
  if (whole < 0n || whole >> 64n) throw rangeError('an unsigned 64-bit value', name, value);
  return whole;
}

/**
 * The words of a `properties` option.
 * @param {unknown} [properties]
 */
export function propertyWords(properties) {
  if (properties === undefined) return [0];
  if (!isList(properties)) throw typeError('an array', 'properties', properties);
  const values = Array.from(properties, (value) => checkUint64(value, 'properties'));
  return [values.length, ...values.flatMap(halves)];
}

// prettier-ignore
export class Memory extends Resource {
  /** @returns {Context} */
  get context() { return stateOf(this, MemoryState).context; }
  get byteLength() { return stateOf(this, MemoryState).byteLength; }
  get access() { return stateOf(this, MemoryState).access; }
  get hostAccess() { return stateOf(this, MemoryState).hostAccess; }
  /** The GL object that it was created from. */
  get glObject() { return stateOf(this, MemoryState).glObject; }
  get mapCount() { return info(this, C.CL_MEM_MAP_COUNT, number); }
  get properties() { return optionalInfo(this, C.CL_MEM_PROPERTIES, bigints); }
}
