// What buffers, images and pipes share.
import { checkChoice, checkFlag, isList, rangeError, typeError } from '../backend/checks.js';
import { bigints, number } from '../backend/info.js';
import { halves } from '../backend/native.js';
import { info, optionalInfo, Resource, State, stateOf } from '../backend/resource.js';

/**
 * @import { ArrayType } from '../backend/element-types.js'
 * @import { Context } from './context.js'
 *
 * @typedef {'read' | 'write' | 'readwrite'} Access
 * @typedef {object} AccessOptions
 * @property {Access} [access] What kernels may do with it.
 * @property {Access | 'none'} [hostAccess] What `read`, `write` and `map` may do with it.
 * @typedef {{ type: 'buffer' | 'texture' | 'renderbuffer', id: number }} GLObject
 */

export const ACCESS = { readwrite: 1, write: 2, read: 4 };
const HOST_ACCESS = { readwrite: 0, write: 1 << 7, read: 1 << 8, none: 1 << 9 };
const ALLOC_HOST_PTR = 1 << 4;

export class MemoryState extends State {
  static expected = 'Buffer, SVMBuffer or Image';

  /** @type {Access} */
  access = 'readwrite';
  /** @type {Access | 'none'} */
  hostAccess = 'readwrite';
  /** @type {GLObject | null} */
  glObject = null;

  /**
   * @param {string} kind @param {number} handle @param {Context} context
   * @param {number} byteLength @param {ArrayType} [type]
   */
  constructor(kind, handle, context, byteLength, type) {
    super(kind, handle);
    this.context = context;
    this.byteLength = byteLength;
    this.type = type;
  }

  /** @param {Required<AccessOptions>} rights */
  allow({ access, hostAccess }) {
    this.access = access;
    this.hostAccess = hostAccess;
    return this;
  }
}

/**
 * Reads the options that become a `cl_mem_flags`.
 * @param {AccessOptions & { pinned?: boolean }} options
 * @param {Required<AccessOptions>} [inherited]
 */
export function checkAccess(options, inherited) {
  const { access = inherited?.access ?? 'readwrite' } = options;
  const { hostAccess = inherited?.hostAccess ?? 'readwrite' } = options;
  const flags =
    checkChoice(access, 'access', ACCESS) |
    checkChoice(hostAccess, 'hostAccess', HOST_ACCESS) |
    (checkFlag(options.pinned, 'pinned') ? ALLOC_HOST_PTR : 0);
  return { access, hostAccess, flags };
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
  get mapCount() { return info(this, 0x1104, number); }
  get properties() { return optionalInfo(this, 0x110a, bigints); }
}
