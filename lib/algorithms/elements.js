// The types that algorithms work on, and the buffers that hold them.
import { Buffer, struct, SVMBuffer } from '../index.js';
import { checkCount, mismatch } from './checks.js';

/**
 * @import { Context, Layout, ScalarName, TypeName } from '../index.js'
 * @typedef {Buffer<any> | SVMBuffer<any>} Memory
 * @typedef {TypeName | Layout<any>} Type
 *
 * @typedef {object} Element
 * @property {string} name In OpenCL C.
 * @property {string} declaration What a source needs before it can name it.
 * @property {number} size
 * @property {string[]} holders The names of the typed arrays that may hold it.
 * @property {Layout<any>} box A struct of one, as its field `value`.
 * @property {Type} type
 * @property {boolean} isFloat
 */
/**
 * @template {ScalarName} T
 * @typedef {{ char: Int8Array, uchar: Uint8Array, short: Int16Array, ushort: Uint16Array,
 *   int: Int32Array, uint: Uint32Array, long: BigInt64Array, ulong: BigUint64Array,
 *   half: Uint16Array, float: Float32Array, double: Float64Array }[T]} ArrayOf
 */

/** @type {Record<string, any>} */
export const ARRAYS = {
  ...{ char: Int8Array, uchar: Uint8Array, short: Int16Array, ushort: Uint16Array },
  ...{ int: Int32Array, uint: Uint32Array, long: BigInt64Array, ulong: BigUint64Array },
  ...{ half: Uint16Array, float: Float32Array, double: Float64Array },
};
/** @type {Record<string, string[]>} */
const OTHER_HOLDERS = { uchar: ['Uint8ClampedArray'], half: ['Float16Array'] };

/** The unsigned type of that many bytes. @param {number} size */
export const bitsOfSize = (size) => ['uchar', 'ushort', 'uint', 'ulong'][Math.log2(size)];

/** @param {any} type @param {string} [label] @returns {Element} */
export function elementOf(type, label = 'type') {
  let box;
  try {
    box = Array.isArray(type) ? undefined : struct('Box', { value: type });
  } catch {
    // Its message would speak of a field.
  }
  if (!box)
    throw mismatch("a type's name such as 'float' or 'int4', or a cl.struct(),", label, type);
  const scalar = typeof type === 'string' ? type.replace(/\d+$/, '') : '';
  return {
    ...{ type, box, size: box.byteLength, isFloat: /^(half|float|double)$/.test(scalar) },
    name: scalar ? type : type.name,
    declaration: scalar ? '' : type.declaration,
    holders: scalar ? [ARRAYS[scalar].name, ...(OTHER_HOLDERS[scalar] ?? [])] : ['Uint8Array'],
  };
}

/** @param {any} type */
export function scalarOf(type) {
  if (typeof type === 'string' && Object.hasOwn(ARRAYS, type)) return elementOf(type);
  throw mismatch(`one of ${Object.keys(ARRAYS).join(', ')}`, 'type', type);
}

/** @param {unknown} value @returns {value is Memory} */
export const isMemory = (value) => value instanceof Buffer || value instanceof SVMBuffer;

/** A buffer that a call was given, and how many elements it holds. */
export class Operand {
  /** @param {string} name @param {Memory} memory @param {number} size Of an element. */
  constructor(name, memory, size) {
    this.name = name;
    this.size = size;
    /** The same object for every `as` of one buffer, which any kernel takes. */
    this.bytes = memory.as(Uint8Array);
    this.length = memory.byteLength / size;
    if (!Number.isInteger(this.length))
      throw mismatch(`a multiple of ${size} bytes`, name, memory.byteLength, RangeError);
  }

  /** Its place in the buffer that it may be part of. */
  get place() {
    const { parent, byteOffset = 0, byteLength } = /** @type {Buffer} */ (this.bytes);
    return {
      whole: parent?.as(Uint8Array) ?? this.bytes,
      start: byteOffset,
      end: byteOffset + byteLength,
    };
  }

  /** @param {Operand} other @param {boolean} [mayBeSame] Element for element. */
  refuseOverlap(other, mayBeSame = false) {
    const [a, b] = [this.place, other.place];
    if (
      a.whole !== b.whole ||
      a.start >= b.end ||
      b.start >= a.end ||
      (mayBeSame && a.start === b.start && this.size === other.size)
    )
      return;
    throw new RangeError(`Expected ${this.name} and ${other.name} not to overlap`);
  }
}

/**
 * @param {Context} context @param {string} name @param {unknown} memory @param {Element} element
 * @param {'read' | 'write' | 'readwrite'} use
 */
export function checkOperand(context, name, memory, element, use) {
  if (!isMemory(memory)) throw mismatch('a Buffer or an SVMBuffer', name, memory);
  if (memory.context !== context)
    throw new TypeError(`The buffer in ${name} belongs to another context`);
  const { type, access } = memory;
  const isRight =
    typeof type === 'object'
      ? type.declaration === element.declaration
      : !type || element.holders.includes(type.name);
  if (!isRight) {
    throw new TypeError(
      `Expected a buffer of ${element.name} for ${name} but received one of ${type?.name}. If that is meant, pass buffer.as(${element.declaration ? element.name : element.holders[0]})`,
    );
  }
  if (access !== 'readwrite' && access !== use)
    throw mismatch(`a buffer with '${use}' access`, name, access);
  return new Operand(name, memory, element.size);
}

/**
 * @param {unknown} length The call's own, if it has one.
 * @param {Operand[]} agreeing @param {Operand[]} covering Those that are read or written at each index.
 */
export function lengthOf(length, agreeing, covering = agreeing) {
  if (length === undefined && agreeing.length === 0)
    throw new TypeError('Expected a length, since there is no buffer');
  if (length === undefined && agreeing.some((one) => one.length !== agreeing[0].length)) {
    const lengths = agreeing.map((one) => `${one.name} has ${one.length}`).join(', ');
    throw new RangeError(`Expected buffers of one length, or the option length, but ${lengths}`);
  }
  const count = length === undefined ? agreeing[0].length : checkCount(length, 'length');
  const short = covering.find((one) => one.length < count);
  if (short) throw mismatch(`a length of at least ${count}`, short.name, short.length, RangeError);
  return count;
}
