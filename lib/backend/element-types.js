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
 * @template {ArrayBufferView} [T=ArrayBufferView]
 * @typedef {ArrayType<T> | (T extends Exclude<TypedArray, Uint8Array> ? never : import('./structs.js').Layout<any>)} ElementType
 *   The arrays of a struct's layout are bytes.
 */
/**
 * @typedef {object} Scalar
 * @property {string} name
 * @property {number} size
 * @property {boolean} isFloat
 * @property {string} arrayName
 * @property {(view: DataView, offset: number, value: unknown, label: string) => void} write
 * @property {(view: DataView, offset: number) => number | bigint} read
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

/** @param {DataView} view @param {number} offset */
function readHalf(view, offset) {
  const bits = view.getUint16(offset, true);
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? fraction + 1024 : fraction * 2) * 2 ** (exponent - 25);
}

/** DataView's getters are named like the typed arrays. @param {string} arrayName @returns {Scalar['read']} */
function readerOf(arrayName) {
  const get = Reflect.get(DataView.prototype, `get${arrayName.replace('Array', '')}`);
  return (view, offset) => get.call(view, offset, true);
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
  read: size === 2 ? readHalf : readerOf(arrayName),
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
    read: readerOf(arrayName),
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

/** @param {ElementType | undefined} type @returns {ArrayType} */
export const arrayClassOf = (type) => (typeof type === 'function' ? type : Uint8Array);

/** @param {ElementType | undefined} type */
export const elementSizeOf = (type) =>
  typeof type === 'object' ? type.byteLength : (type?.BYTES_PER_ELEMENT ?? 1);

/**
 * The scalar that its arrays hold.
 * @param {ElementType | undefined} type
 */
export const scalarOf = (type) =>
  /** @type {Scalar} */ (BY_ARRAY_NAME.get(arrayClassOf(type).name) ?? SCALARS.get('uchar'));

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

/** Those that `cl.struct` has made. @type {WeakMap<object, import('./structs.js').StructPart>} */
export const layouts = new WeakMap();

/** @param {any} value @param {string} name @returns {ElementType} */
export function checkElementType(value, name) {
  if (layouts.has(value)) return value;
  const type = typeof value === 'function' ? arrayTypeNamed(value.name) : undefined;
  if (!type)
    throw typeError('a typed array class such as Float32Array, or a cl.struct(),', name, value);
  return type;
}

/** @param {ElementType | undefined} type @param {number} byteLength @param {string} [name] */
export function lengthIn(type, byteLength, name = 'byteLength') {
  const size = elementSizeOf(type);
  if (byteLength % size) {
    throw rangeError(`a multiple of ${type?.name}'s ${size} bytes`, name, byteLength);
  }
  return byteLength / size;
}

/**
 * An array over all of a buffer.
 * @param {ElementType | undefined} type @param {ArrayBuffer} buffer
 * @returns {any}
 */
export const arrayOver = (type, buffer) => Reflect.construct(arrayClassOf(type), [buffer]);
