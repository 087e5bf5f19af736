// Decodes the bytes that info queries give. Each class lists its queries, one to a line.
import { CLError } from './errors.js';
import { native, words } from './native.js';

/**
 * @param {number} handle
 * @param {number} code
 * @param {{ device?: number, index?: number, size?: number, input?: number[] }} [about]
 */
export const queryBytes = (handle, code, { device = 0, index = 0, size = 0, input = [] } = {}) =>
  native.info(words(handle, code, device, index, size, input.length, ...input));

const UNKNOWN_QUERY = [
  'CL_INVALID_VALUE',
  'CL_INVALID_OPERATION',
  'CL_KERNEL_ARG_INFO_NOT_AVAILABLE',
  'OPENCL_UNSUPPORTED',
];

/**
 * Gives undefined if the driver does not know a query, or will not answer it.
 * @template T
 * @param {() => T} query
 */
export function ifKnown(query) {
  try {
    return query();
  } catch (error) {
    if (error instanceof CLError && UNKNOWN_QUERY.includes(error.code)) return undefined;
    throw error;
  }
}

/** @param {ArrayBuffer} bytes */
export const text = (bytes) => Buffer.from(bytes).toString().split('\0', 1)[0].trim();

/**
 * An unsigned integer of 32 or 64 bits.
 * @param {ArrayBuffer} bytes
 */
export const number = (bytes) =>
  bytes.byteLength === 8
    ? Number(new BigUint64Array(bytes)[0])
    : (new Uint32Array(bytes, 0, bytes.byteLength >> 2)[0] ?? 0);

/** @param {ArrayBuffer} bytes */
export const flag = (bytes) => number(bytes) !== 0;

/** @param {ArrayBuffer} bytes */
export const bigints = (bytes) => [...new BigUint64Array(bytes)];

/** @param {ArrayBuffer} bytes */
export const sizes = (bytes) => bigints(bytes).map(Number);

/**
 * Names that spaces or semicolons separate.
 * @param {ArrayBuffer} bytes
 * @returns {Set<string>}
 */
export const nameSet = (bytes) => new Set(text(bytes).match(/[^\s;]+/g));

/** @param {number} packed */
const unpackVersion = (packed) => ({
  major: packed >>> 22,
  minor: (packed >>> 12) & 0x3ff,
  patch: packed & 0xfff,
});

/** @param {ArrayBuffer} bytes */
export const version = (bytes) => unpackVersion(number(bytes));

/** @param {ArrayBuffer} bytes */
export function namedVersions(bytes) {
  const ENTRY_BYTES = 68;
  return Array.from({ length: bytes.byteLength / ENTRY_BYTES }, (_, index) => {
    const start = index * ENTRY_BYTES;
    const name = text(bytes.slice(start + 4, start + ENTRY_BYTES));
    return { name, ...version(bytes.slice(start, start + 4)) };
  });
}

/**
 * @template {string} Name
 * @param {Record<Name, number>} table
 * @param {number} code
 */
export const nameOf = (table, code) =>
  /** @type {Name[]} */ (Object.keys(table)).find((name) => table[name] === code);

/**
 * A decoder of one of the table's codes.
 * @template {string} Name
 * @param {Record<Name, number>} table
 * @returns {(bytes: ArrayBuffer) => Name | undefined}
 */
export const oneOf = (table) => (bytes) => nameOf(table, number(bytes));

/**
 * A decoder of a bit field, whose names are given from the lowest bit up.
 * @template {string} Name
 * @param {Name[]} names
 * @returns {(bytes: ArrayBuffer) => Set<Name>}
 */
export const bits =
  (...names) =>
  (bytes) => {
    const field = new Uint32Array(bytes)[0];
    return new Set(names.filter((_, bit) => field & (1 << bit)));
  };
