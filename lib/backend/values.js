// Arguments that carry their own type, for parameters whose type the package cannot see.
import { checkSize, isList, rangeError, typeError } from './checks.js';
import { SCALARS } from './element-types.js';

/**
 * @import { Scalar } from './element-types.js'
 * @typedef {{ name: string, scalar: Scalar, width: number, size: number }} ValueType
 */

/**
 * Reads a name such as `float` or `uint4`.
 * @param {string} name
 * @returns {ValueType | undefined}
 */
export function valueTypeNamed(name) {
  const [, base = '', digits = '1'] = /^([a-z]+)(2|3|4|8|16)?$/.exec(name) ?? [];
  const scalar = SCALARS.get(base);
  const width = Number(digits);
  // Three components take the room of four.
  return scalar && { name, scalar, width, size: scalar.size * (width === 3 ? 4 : width) };
}

/**
 * @param {ValueType} type @param {DataView} view @param {number} offset
 * @param {unknown} value @param {string} label
 */
export function writeValue({ scalar, width }, view, offset, value, label) {
  if (width === 1) return scalar.write(view, offset, value, label);
  if (!isList(value)) throw typeError(`an array of ${width} components`, label, value);
  if (value.length !== width) throw rangeError(`${width} components`, label, value.length);
  for (let i = 0; i < width; i++) scalar.write(view, offset + i * scalar.size, value[i], label);
}

/** What `cl.float(2)`, `cl.int4([…])` and the like give. */
export class TypedValue {
  /** @param {ValueType} type @param {unknown} value @param {string} [label] */
  constructor(type, value, label = `cl.${type.name}()`) {
    /** @readonly */
    this.type = type.name;
    /** @readonly */
    this.bytes = new Uint8Array(type.size);
    writeValue(type, new DataView(this.bytes.buffer), 0, value, label);
    Object.freeze(this);
  }
}

/** What `cl.local(byteLength)` gives. */
export class LocalMemory {
  /** @param {number} byteLength */
  constructor(byteLength) {
    /** @readonly */
    this.byteLength = checkSize(byteLength, 'byteLength', 1);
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
  ['', 2, 3, 4, 8, 16].map(
    (width) => (/** @type {unknown} */ value) =>
      new TypedValue(/** @type {ValueType} */ (valueTypeNamed(name + width)), value),
  );

/** @type {(name: string) => Family<number | bigint>} */
export const integerFamily = family;
/** @type {(name: string) => Family<number>} */
export const floatFamily = family;
