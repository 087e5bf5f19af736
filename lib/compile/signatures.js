// A kernel's parameters: as the driver reports them, or as a caller or a sealed file states them.
import { checkRecord, checkSize, typeError } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { bits, ifKnown, number, oneOf, queryBytes, text } from '../backend/info.js';
import { native, words } from '../backend/native.js';

/**
 * @typedef {object} Parameter
 * @property {string} name
 * @property {string} type Such as `float`, `uint4*` or `image2d_t`.
 * @property {'global' | 'local' | 'constant' | 'private'} addressSpace
 * @property {'read' | 'write' | 'readwrite' | null} access Of an image or a pipe.
 * @property {readonly ('const' | 'restrict' | 'volatile' | 'pipe')[]} qualifiers
 * @property {number} [byteLength] Of a struct or a typedef by value, where it was measured.
 *
 * @typedef {Record<string, string | readonly (string | Parameter)[] | null>} Signatures
 *   For each kernel, its parameter list in OpenCL C, or what `kernel.parameters` gave.
 *
 * @typedef {object} Description What a build says of its kernels, by name.
 * @property {Signatures} signatures
 * @property {Record<string, string | undefined>} attributes
 */

const ADDRESS_SPACES = {
  global: C.CL_KERNEL_ARG_ADDRESS_GLOBAL,
  local: C.CL_KERNEL_ARG_ADDRESS_LOCAL,
  constant: C.CL_KERNEL_ARG_ADDRESS_CONSTANT,
  private: C.CL_KERNEL_ARG_ADDRESS_PRIVATE,
};
const ACCESSES = {
  read: C.CL_KERNEL_ARG_ACCESS_READ_ONLY,
  write: C.CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
  readwrite: C.CL_KERNEL_ARG_ACCESS_READ_WRITE,
};
const ACCESS_WORDS = /** @type {const} */ ({
  read_only: 'read',
  write_only: 'write',
  read_write: 'readwrite',
});
const QUALIFIERS = /** @type {const} */ (['const', 'restrict', 'volatile', 'pipe']);

/**
 * Drivers and people spell one type in several ways.
 * @param {string} type
 */
const normalizeType = (type) =>
  type
    .replace(/\s*\*\s*/g, '*')
    .replace(/\b(short|long) int\b/, '$1')
    .replace(/^unsigned(?: (char|short|int|long))?\b/, (_, base = 'int') => `u${base}`)
    .replace(/^signed /, '');

/** @param {Parameter} parameter @returns {Parameter} */
const frozen = ({ name, type, addressSpace, access, qualifiers, byteLength }) =>
  Object.freeze({
    name,
    type: type.includes(' ') || type.startsWith('unsigned') ? normalizeType(type) : type,
    addressSpace,
    access,
    qualifiers: Object.freeze([...qualifiers]),
    ...(byteLength !== undefined && { byteLength }),
  });

/**
 * @param {readonly Parameter[]} parameters
 * @param {(parameter: Parameter, index: number) => number | undefined} sizeOf
 */
const withSizes = (parameters, sizeOf) =>
  Object.freeze(parameters.map((one, index) => frozen({ ...one, byteLength: sizeOf(one, index) })));

/**
 * What `read` gives for each kernel of a built program, by name.
 * @template T
 * @param {{ handle: number, kernelNames: string[] }} program
 * @param {(kernel: number, name: string) => T} read The handle closes after it.
 * @returns {Record<string, T>}
 */
export function mapKernels({ handle, kernelNames }, read) {
  const entries = kernelNames.map((name, index) => {
    const kernel = native.createKernel(words(handle, index));
    try {
      return [name, read(kernel, name)];
    } finally {
      native.release(kernel);
    }
  });
  return Object.fromEntries(entries);
}

/**
 * Undefined if the driver withholds them.
 * @param {number} kernel A handle.
 */
export function readParameters(kernel) {
  /** @param {number} index */
  const read = (index) => {
    /** @param {number} code */
    const ask = (code) => queryBytes(kernel, code, { index });
    return frozen({
      addressSpace: oneOf(ADDRESS_SPACES)(ask(C.CL_KERNEL_ARG_ADDRESS_QUALIFIER)) ?? 'private',
      access: oneOf(ACCESSES)(ask(C.CL_KERNEL_ARG_ACCESS_QUALIFIER)) ?? null,
      type: text(ask(C.CL_KERNEL_ARG_TYPE_NAME)),
      qualifiers: [...bits(...QUALIFIERS)(ask(C.CL_KERNEL_ARG_TYPE_QUALIFIER))],
      name: ifKnown(() => text(ask(C.CL_KERNEL_ARG_NAME))) || `arg${index}`,
    });
  };
  const length = number(queryBytes(kernel, C.CL_KERNEL_NUM_ARGS));
  return ifKnown(() => Object.freeze(Array.from({ length }, (_, index) => read(index))));
}

/**
 * @template T
 * @param {Record<string, T> | undefined} record @param {string} name
 */
const own = (record, name) => (record && Object.hasOwn(record, name) ? record[name] : undefined);

/** @type {WeakMap<Description, Map<string, readonly Parameter[]>>} */
const checked = new WeakMap();

/** @param {Description} description */
export function storedSignatures(description) {
  const signatures = checked.get(description) ?? checkSignatures(description.signatures);
  checked.set(description, signatures);
  return signatures;
}

/**
 * @param {import('./native-build.js').Result} program
 * @param {number} kernel A handle. @param {string} name
 * @param {readonly Parameter[]} [stated] For a driver that withholds them.
 */
export function describeKernel({ description, valueSizes }, kernel, name, stated) {
  const stored = description && storedSignatures(description).get(name);
  const given = stored ?? stated;
  const count = number(queryBytes(kernel, C.CL_KERNEL_NUM_ARGS));
  if (given && given.length !== count) {
    throw new TypeError(
      `Expected ${count} parameters in signatures.${name} but received ${given.length}`,
    );
  }
  const known = stored ? undefined : (readParameters(kernel) ?? stated);
  /** @param {Parameter} parameter @param {number} index */
  const sizeOf = ({ type }, index) => valueSizes?.get(type) ?? stated?.[index].byteLength;
  return {
    parameterCount: count,
    parameters: known ? withSizes(known, sizeOf) : (stored ?? null),
    attributes:
      own(description?.attributes, name) ??
      ifKnown(() => text(queryBytes(kernel, C.CL_KERNEL_ATTRIBUTES))),
  };
}

/**
 * @param {import('./native-build.js').Result} program
 * @param {Map<string, readonly Parameter[]>} [stated]
 * @returns {Description}
 */
export function describeKernels(program, stated) {
  const kernels = Object.entries(
    mapKernels(program, (kernel, name) => describeKernel(program, kernel, name, stated?.get(name))),
  );
  return {
    signatures: Object.fromEntries(kernels.map(([name, { parameters }]) => [name, parameters])),
    attributes: Object.fromEntries(kernels.map(([name, { attributes }]) => [name, attributes])),
  };
}

/**
 * Reads a declaration such as `global const float *x`.
 * @param {string} declaration
 * @param {string} label
 */
function parseParameter(declaration, label) {
  const tokens = (declaration.match(/\w+|\S/g) ?? []).map((token) =>
    token.replace(/^__(?=global|local|constant|private|read_|write_)/, ''),
  );
  const name = tokens.pop() ?? '';
  const keywords = [...Object.keys(ADDRESS_SPACES), ...Object.keys(ACCESS_WORDS), ...QUALIFIERS];
  const type = tokens.filter((token) => !keywords.includes(token)).join(' ');
  const space = /** @type {Parameter['addressSpace'][]} */ (Object.keys(ADDRESS_SPACES)).find(
    (one) => tokens.includes(one),
  );
  const isObject = /^image\w+_t$/.test(type) || tokens.includes('pipe');
  const isPointer = type.endsWith('*');
  if (
    !/^[A-Za-z_]\w*$/.test(name) ||
    !/^\w[\w *]*$/.test(type) ||
    (isPointer && (space ?? 'private') === 'private')
  ) {
    throw typeError("a declaration such as 'global float *x'", label, declaration);
  }
  const access = Object.entries(ACCESS_WORDS).find(([word]) => tokens.includes(word))?.[1];
  return frozen({
    name,
    type,
    addressSpace: space ?? (isObject ? 'global' : 'private'),
    access: isObject ? (access ?? 'read') : null,
    qualifiers: QUALIFIERS.filter((qualifier) => tokens.includes(qualifier)),
  });
}

/** @param {any} value @param {string} label */
function checkParameter(value, label) {
  if (typeof value === 'string') return parseParameter(value, label);
  const { name, type, addressSpace, access = null, qualifiers = [] } = checkRecord(value, label);
  const valid =
    typeof name === 'string' &&
    typeof type === 'string' &&
    Object.hasOwn(ADDRESS_SPACES, addressSpace) &&
    (access === null || Object.hasOwn(ACCESSES, access)) &&
    Array.isArray(qualifiers);
  if (!valid) throw typeError('a declaration, or an item of kernel.parameters,', label, value);
  const { byteLength } = value;
  if (byteLength !== undefined) checkSize(byteLength, `a byteLength in ${label}`);
  return frozen({ name, type, addressSpace, access, qualifiers, byteLength });
}

/** @param {Signatures} [signatures] @returns {Map<string, readonly Parameter[]>} */
export function checkSignatures(signatures = {}) {
  const stated = Object.entries(checkRecord(signatures, 'signatures')).filter(
    ([, list]) => list !== null,
  );
  return new Map(
    stated.map(([kernel, list]) => {
      const label = `signatures.${kernel}`;
      const items = typeof list === 'string' ? list.split(',').filter((item) => item.trim()) : list;
      if (!Array.isArray(items)) throw typeError('a string or an array', label, list);
      return [kernel, Object.freeze(Array.from(items, (item) => checkParameter(item, label)))];
    }),
  );
}
