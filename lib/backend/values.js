// Scalar and vector types, and arguments that carry their own type.
import { checkSize, isList, rangeError, typeError } from './checks.js';
import { SCALARS } from './element-types.js';

/**
 * @import { Scalar } from './element-types.js'
 * @typedef {{ name: string, scalar: Scalar, width: number, size: number }} ValueType
 */

const WIDTHS = [1, 2, 3, 4, 8, 16];

/** @type {Map<string, ValueType>} */
const VALUE_TYPES = new Map();
for (const scalar of SCALARS.values()) {
  for (const width of WIDTHS) {
    const name = scalar.name + (width === 1 ? '' : width);
    // Three components take the room of four.
    VALUE_TYPES.set(name, { name, scalar, width, size: scalar.size * (width === 3 ? 4 : width) });
  }
}

export const VALUE_TYPE_NAMES = [...VALUE_TYPES.keys()];

/** @param {string} name Such as `float` or `uint4`. */
export const valueTypeNamed = (name) => VALUE_TYPES.get(name);

/**
 * @param {ValueType} type @param {DataView} view @param {number} offset
 * @param {unknown} value @param {string} label
 */
export function writeValue({ name, scalar, width }, view, offset, value, label) {
  if (value instanceof TypedValue) {
    if (value.type !== name)
      throw new TypeError(`Expected a ${name} for ${label} but received ${spell(value)}`);
    return value.bytes.forEach((byte, at) => view.setUint8(offset + at, byte));
  }
  if (width === 1) return scalar.write(view, offset, value, label);
  if (!isList(value)) throw typeError(`an array of ${width} components`, label, value);
  if (value.length !== width) throw rangeError(`${width} components`, label, value.length);
  for (let i = 0; i < width; i++) scalar.write(view, offset + i * scalar.size, value[i], label);
}

/** What `cl.float(2)`, `cl.int4([…])` and a layout's `of` give. */
export class TypedValue {
  /** @param {string} type @param {number} size @param {(view: DataView) => void} write */
  constructor(type, size, write) {
    /** @readonly */
    this.type = type;
    /** @readonly */
    this.bytes = new Uint8Array(size);
    write(new DataView(this.bytes.buffer));
    Object.freeze(this);
  }
}

/** The call that made it. @param {TypedValue} value */
export const spell = ({ type }) => (VALUE_TYPES.has(type) ? `cl.${type}()` : `${type}.of()`);

/** What `cl.local(byteLength)` gives. */
export class LocalMemory {
  /** @param {number} byteLength */
  constructor(byteLength) {
    /** @readonly */
    this.byteLength = checkSize(byteLength, 'byteLength');
    Object.freeze(this);
  }
}

/**
 * An argument for a `local` pointer.
 * @param {number} byteLength
 */
export const local = (byteLength) => new LocalMemory(byteLength);

/** @template T @typedef {(components: ArrayLike<T>) => TypedValue} Vector */
/**
 * @template T
 * @typedef {[(value: T) => TypedValue, Vector<T>, Vector<T>, Vector<T>, Vector<T>, Vector<T>]}
 *   Family
 */

/** @param {string} name @returns {any} */
const family = (name) =>
  [...VALUE_TYPES.values()]
    .filter((type) => type.scalar.name === name)
    .map(
      (type) => (/** @type {unknown} */ value) =>
        new TypedValue(type.name, type.size, (view) =>
          writeValue(type, view, 0, value, `cl.${type.name}()`),
        ),
    );

/** @type {(name: string) => Family<number | bigint>} */
export const integerFamily = family;
/** @type {(name: string) => Family<number>} */
export const floatFamily = family;
