// OpenCL C's scalar types, and the typed arrays that hold them.
import { rangeError, typeError } from './checks.js';

/**
 * @typedef {Int8Array | Uint8Array | Uint8ClampedArray | Int16Array | Uint16Array | Int32Array |
 *   Uint32Array | Float32Array | Float64Array | BigInt64Array | BigUint64Array} TypedArray
 */
/**
 * @template {ArrayBufferView} [T=ArrayBufferView]
 * @typedef {{ new (length: number): T, BYTES_PER_ELEMENT: number, name: string }} ArrayType
 */
/**
 * @typedef {object} Scalar
 * @property {string} name
 * @property {number} size
 * @property {boolean} isFloat
 * @property {string} arrayName
 * @property {(view: DataView, offset: number, value: unknown, label: string) => void} write
 */

/**
 * The bits of the nearest half, with ties to even.
 * @param {number} value
 */
function halfBits(value) {
  if (Number.isNaN(value)) return 0x7e00;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const magnitude = Math.abs(value);
  if (magnitude >= 65520) return sign | 0x7c00;
  let exponent = -14;
  while (magnitude >= 2 ** (exponent + 1)) exponent++;
  const steps = magnitude * 2 ** (10 - exponent);
  const rounded = steps % 1 === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps);
  // The leading bit of a normal number carries into the exponent.
  return sign | (((exponent + 14) << 10) + rounded);
}

/**
 * @param {string} name @param {number} size @param {string} arrayName
 * @param {(view: DataView, offset: number, value: number) => void} set
 * @returns {Scalar}
 */
const floating = (name, size, arrayName, set) => ({
  name,
  size,
  isFloat: true,
  arrayName,
  write(view, offset, value, label) {
    if (typeof value !== 'number') throw typeError('a number', label, value);
    set(view, offset, value);
  },
});

/** @param {string} name @param {number} size @param {string} arrayName @returns {Scalar} */
function integer(name, size, arrayName) {
  const span = 1n << BigInt(size * 8);
  const least = name.startsWith('u') ? 0n : -span / 2n;
  const most = least + span - 1n;
  const [low, high] = [Number(least), Number(most)];
  /** @param {unknown} value @param {string} label */
  const check = (value, label) => {
    if (typeof value !== 'number' && typeof value !== 'bigint') {
      throw typeError('a number or a BigInt', label, value);
    }
    const whole = typeof value === 'bigint' || Number.isInteger(value);
    if (!whole || value < least || value > most) {
      throw rangeError(`a whole number from ${least} to ${most}`, label, value);
    }
    if (typeof value === 'number' && !Number.isSafeInteger(value)) {
      throw rangeError('a BigInt, since numbers this large are not exact,', label, value);
    }
    return value;
  };
  return {
    name,
    size,
    isFloat: false,
    arrayName,
    write(view, offset, value, label) {
      const plain =
        typeof value === 'number' && Number.isSafeInteger(value) && value >= low && value <= high;
      const whole = plain ? value : check(value, label);
      if (size === 4) view.setUint32(offset, Number(whole), true);
      else if (size === 8) view.setBigUint64(offset, BigInt(whole), true);
      else if (size === 2) view.setUint16(offset, Number(whole), true);
      else view.setUint8(offset, Number(whole));
    },
  };
}

/** @type {Map<string, Scalar>} */
export const SCALARS = new Map(
  [
    integer('char', 1, 'Int8Array'),
    integer('uchar', 1, 'Uint8Array'),
    integer('short', 2, 'Int16Array'),
    integer('ushort', 2, 'Uint16Array'),
    integer('int', 4, 'Int32Array'),
    integer('uint', 4, 'Uint32Array'),
    integer('long', 8, 'BigInt64Array'),
    integer('ulong', 8, 'BigUint64Array'),
    floating('half', 2, 'Float16Array', (view, at, x) => view.setUint16(at, halfBits(x), true)),
    floating('float', 4, 'Float32Array', (view, at, x) => view.setFloat32(at, x, true)),
    floating('double', 8, 'Float64Array', (view, at, x) => view.setFloat64(at, x, true)),
  ].map((scalar) => [scalar.name, scalar]),
);

const BY_ARRAY_NAME = new Map([...SCALARS.values()].map((scalar) => [scalar.arrayName, scalar]));

/**
 * The scalar that a kind of typed array holds; bytes for none.
 * @param {ArrayType | undefined} type
 */
export const scalarOf = (type) =>
  /** @type {Scalar} */ (BY_ARRAY_NAME.get(type?.name ?? '') ?? SCALARS.get('uchar'));

/** @param {unknown} name @returns {ArrayType | undefined} */
const arrayTypeNamed = (name) =>
  typeof name === 'string' && (BY_ARRAY_NAME.has(name) || name === 'Uint8ClampedArray')
    ? Reflect.get(globalThis, name)
    : undefined;

const typedArrayPrototype = Object.getPrototypeOf(Uint8Array.prototype);

/**
 * The built-in class of a typed array, also of a subclass or another realm.
 * @param {unknown} data
 */
export const arrayTypeOf = (data) =>
  arrayTypeNamed(Reflect.get(typedArrayPrototype, Symbol.toStringTag, data));

/** @param {unknown} value @param {string} name */
export function checkArrayType(value, name) {
  const type = typeof value === 'function' ? arrayTypeNamed(value.name) : undefined;
  if (!type) throw typeError('a typed array class such as Float32Array', name, value);
  return type;
}

/** @param {ArrayType | undefined} type @param {number} byteLength @param {string} [name] */
export function lengthIn(type, byteLength, name = 'byteLength') {
  const size = type?.BYTES_PER_ELEMENT ?? 1;
  if (byteLength % size) {
    throw rangeError(`a multiple of ${type?.name}'s ${size} bytes`, name, byteLength);
  }
  return byteLength / size;
}

/**
 * An array over all of a buffer.
 * @param {ArrayType | undefined} type @param {ArrayBuffer} buffer
 * @returns {any}
 */
export const arrayOver = (type, buffer) => Reflect.construct(type ?? Uint8Array, [buffer]);
