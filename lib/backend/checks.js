// Checks of what users pass, all worded as "Expected X for Y but received Z".
import { builtin } from './builtins.js';

const { inspect, types } = builtin('node:util');

/** @typedef {ArrayBufferLike | ArrayBufferView} Bytes */

/** @param {unknown} value */
export function describe(value) {
  if (typeof value === 'function') return `the function ${value.name}`;
  if (typeof value !== 'object' || value === null) return inspect(value, { maxStringLength: 60 });
  if (types.isProxy(value)) return 'a Proxy';
  if (types.isPromise(value)) return 'a Promise, which may lack an await';
  if (Array.isArray(value)) return `an Array of ${value.length}`;
  const name = Object.getPrototypeOf(value)?.constructor?.name || 'Object';
  return globalThis.Buffer.isBuffer(value) ? 'a Node Buffer' : withArticle(name);
}

/**
 * In a test runner's sandbox, Node's own errors are of another realm.
 * @param {unknown} value @returns {value is Error}
 */
export const isError = (value) => value instanceof Error || types.isNativeError(value);

/** A label as it follows a noun in a message. @param {string | undefined} label */
export const quoted = (label) => (label ? ` '${label}'` : '');

/** @param {string} noun */
export const withArticle = (noun) => `${/^([AEIO]|SVM)/.test(noun) ? 'an' : 'a'} ${noun}`;

/** @param {string} expected @param {string} name @param {unknown} value */
const mismatch = (expected, name, value) =>
  `Expected ${expected} for ${name} but received ${describe(value)}`;

/** @param {string} expected @param {string} name @param {unknown} value */
export const typeError = (expected, name, value) => new TypeError(mismatch(expected, name, value));

/** @param {string} expected @param {string} name @param {unknown} value */
export const rangeError = (expected, name, value) =>
  new RangeError(mismatch(expected, name, value));

const NO_OPTIONS = Object.freeze({});

/**
 * @template {object} T
 * @param {T | undefined} options
 * @param {readonly string[]} names
 * @returns {Partial<T>}
 */
export function checkOptions(options, names) {
  if (options === undefined) return NO_OPTIONS;
  for (const name in checkRecord(options, 'options')) {
    if (!names.includes(name)) {
      throw new TypeError(`Unknown option '${name}'. The options here are: ${names.join(', ')}`);
    }
  }
  return options;
}

/**
 * @template T
 * @param {T} value
 * @param {string} name
 */
export function checkRecord(value, name) {
  if (
    typeof value !== 'object' ||
    value === null ||
    Symbol.iterator in value ||
    types.isPromise(value)
  ) {
    throw typeError('an object', name, value);
  }
  return value;
}

/** @param {unknown} value @param {string} name @param {number} [least] @param {number} [most] */
export function checkSize(value, name, least = 0, most = Number.MAX_SAFE_INTEGER) {
  if (typeof value !== 'number') throw typeError('a number', name, value);
  if (!Number.isInteger(value) || value < least || value > most) {
    const limit = most === Number.MAX_SAFE_INTEGER ? '2^53 - 1' : most;
    throw rangeError(`a whole number from ${least} to ${limit}`, name, value);
  }
  return value;
}

/**
 * A number, or one to three of them, as a list of that many.
 * @param {unknown} value @param {string} name @param {number} [least]
 * @returns {number[]}
 */
export function checkSizes(value, name, least = 0) {
  if (typeof value === 'number') return [checkSize(value, name, least)];
  if (!isList(value)) throw typeError('a number or 1 to 3 numbers', name, value);
  const { length } = value;
  if (!(length >= 1 && length <= 3)) throw rangeError('1 to 3 numbers', name, value);
  const sizes = [];
  for (let i = 0; i < length; i++) sizes.push(checkSize(value[i], name, least));
  return sizes;
}

/**
 * The same, padded to three.
 * @param {unknown} value @param {string} name @param {number} padding
 */
export function checkTriple(value, name, padding) {
  const sizes = checkSizes(value, name);
  while (sizes.length < 3) sizes.push(padding);
  return sizes;
}

/** @param {unknown} value @returns {value is ArrayLike<unknown>} */
export const isList = (value) => Array.isArray(value) || types.isTypedArray(value);

/**
 * A boolean, where undefined is false.
 * @param {unknown} value
 * @param {string} name
 */
export function checkFlag(value, name) {
  if (value !== undefined && typeof value !== 'boolean') throw typeError('a boolean', name, value);
  return value ?? false;
}

/** @param {unknown} value @param {string} name */
export function checkText(value, name) {
  if (typeof value !== 'string') throw typeError('a string', name, value);
  if (value.includes('\0')) {
    throw new TypeError(
      `Expected text without NUL characters for ${name}. If it is a UTF-16 file, save it as UTF-8`,
    );
  }
  return value;
}

/**
 * An absolute path.
 * @param {unknown} value
 * @param {string} name
 */
export function checkPath(value, name) {
  if (value instanceof URL) return builtin('node:url').fileURLToPath(value.href);
  if (typeof value !== 'string' || !value || value.includes('\0')) {
    throw typeError('a path or a file URL', name, value);
  }
  return builtin('node:path').resolve(value);
}

/**
 * @template T
 * @param {unknown} value @param {string} name @param {Record<string, T>} choices
 */
export function checkChoice(value, name, choices) {
  if (typeof value === 'string' && Object.hasOwn(choices, value)) return choices[value];
  const quoted = Object.keys(choices).map((choice) => `'${choice}'`);
  throw typeError(`one of ${quoted.join(', ')}`, name, value);
}

/** @param {unknown} value @returns {value is Bytes} */
export const isBytes = (value) => ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value);

/**
 * A view of fixed length over the same memory, which becomes empty if that is detached or shrunk.
 * @param {unknown} value @param {string} name
 */
export function checkBytes(value, name) {
  if (!isBytes(value)) throw typeError('an ArrayBuffer or a view of one', name, value);
  try {
    return ArrayBuffer.isView(value)
      ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength)
      : new Uint8Array(value, 0, value.byteLength);
  } catch (cause) {
    throw new TypeError(`Expected bytes for ${name} but its ArrayBuffer is detached`, { cause });
  }
}

/**
 * One item or an array of them, as a new array.
 * @template T
 * @param {T | readonly T[]} value
 * @returns {T[]}
 */
export const listOf = (value) => (Array.isArray(value) ? [...value] : [/** @type {T} */ (value)]);
