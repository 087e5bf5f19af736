// A kernel's parameters: as the driver reports them, or as a caller or a sealed file states them.
import { checkRecord, checkSize, checkText, typeError } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { bits, ifKnown, number, oneOf, queryBytes, text } from '../backend/info.js';
import { native, words } from '../backend/native.js';
import { valueTypeNamed } from '../backend/values.js';
import { answersIn, isProbe, meaningOf } from './type-probe.js';

/**
 * @typedef {object} Parameter
 * @property {string} name
 * @property {string} type Such as `float`, `uint4*` or `image2d_t`.
 * @property {string | null} [baseType] What a typedef or an enum stands for, and otherwise `type`.
 *   Null if that could not be learnt.
 * @property {'global' | 'local' | 'constant' | 'private'} addressSpace
 * @property {'read' | 'write' | 'readwrite' | null} access Of an image or a pipe.
 * @property {readonly ('const' | 'restrict' | 'volatile' | 'pipe')[]} qualifiers
 * @property {number} [byteLength] Of a struct or a typedef by value.
 * @property {number} [elementByteLength] Of a struct behind a pointer.
 * @property {true} [isEnum]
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

const BUILT_IN =
  /^(void|bool|atomic_(u?int|u?long|float|double|flag|\w+_t)|(size|ptrdiff|u?intptr|sampler|queue)_t)$/;

/** @param {string} type */
export const isImageType = (type) => /^image\dd(_(array|buffer|depth|msaa))*_t$/.test(type);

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

/**
 * The typedef, struct or enum that a parameter is, or points to.
 * @param {Parameter} parameter
 */
export function unknownTypeOf({ type, access, qualifiers }) {
  const [, name] = /^((?:(?:struct|union|enum) )?\w+)\*?$/.exec(type) ?? [];
  const isBuiltIn = BUILT_IN.test(name) || isImageType(name) || valueTypeNamed(name);
  return isBuiltIn || access || qualifiers.includes('pipe') ? undefined : name;
}

/** @param {Parameter} parameter @returns {Parameter} */
function frozen({ name, type: spelt, baseType, addressSpace, access, qualifiers, ...sizes }) {
  const type = spelt.includes(' ') || spelt.startsWith('unsigned') ? normalizeType(spelt) : spelt;
  const known = {
    // PoCL adds this to a name that a built-in function has too.
    name: name.replace(/^_cl_/, ''),
    type,
    baseType,
    addressSpace,
    access,
    qualifiers: Object.freeze([...qualifiers]),
  };
  known.baseType ??= unknownTypeOf(known) ? null : type;
  const { byteLength, elementByteLength, isEnum } = sizes;
  return Object.freeze({
    ...known,
    ...(byteLength !== undefined && { byteLength }),
    ...(elementByteLength !== undefined && { elementByteLength }),
    ...(isEnum && { isEnum }),
  });
}

/**
 * @param {Parameter} parameter @param {(type: string) => import('./type-probe.js').Meaning | undefined} lookUp
 * @param {Parameter} [stated] A caller's word for the same parameter.
 */
function withMeaning(parameter, lookUp, stated) {
  const name = unknownTypeOf(parameter);
  if (!name) return parameter;
  const meaning = lookUp(name);
  if (!meaning)
    return stated?.type === parameter.type
      ? frozen({ ...stated, ...parameter, baseType: stated.baseType })
      : parameter;
  const { base, byteLength, isEnum } = meaning;
  if (parameter.type.endsWith('*')) {
    return frozen({
      ...parameter,
      baseType: `${base ?? name}*`,
      elementByteLength: base ? undefined : byteLength,
    });
  }
  return frozen({ ...parameter, baseType: base ?? name, byteLength, isEnum: isEnum || undefined });
}

/**
 * What `read` gives for each kernel of a built program, by name.
 * @template T
 * @param {{ handle: number, kernelNames: string[] }} program
 * @param {(kernel: number, name: string) => T} read The handle closes after it.
 * @param {(name: string) => boolean} [isWanted]
 * @returns {Record<string, T>}
 */
export function mapKernels({ handle, kernelNames }, read, isWanted = () => true) {
  const entries = kernelNames.flatMap((name, index) => {
    if (!isWanted(name)) return [];
    const kernel = native.createKernel(words(handle, index));
    try {
      return [[name, read(kernel, name)]];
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

/** What its probes say. @param {{ handle: number, kernelNames: string[] }} program */
export const answersOf = (program) => answersIn(mapKernels(program, readParameters, isProbe));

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
export function describeKernel(program, kernel, name, stated) {
  const { description } = program;
  const stored = description && storedSignatures(description).get(name);
  const given = stored ?? stated;
  const count = number(queryBytes(kernel, C.CL_KERNEL_NUM_ARGS));
  if (given && given.length !== count) {
    throw new TypeError(
      `Expected ${count} parameters in signatures.${name} but received ${given.length}`,
    );
  }
  const known = stored ? undefined : (readParameters(kernel) ?? stated);
  /** @param {string} type */
  const lookUp = (type) => meaningOf((program.answers ??= answersOf(program)), name, type);
  const parameters = known?.map((one, index) => withMeaning(one, lookUp, stated?.[index]));
  return {
    parameterCount: count,
    parameters: parameters ? Object.freeze(parameters) : (stored ?? null),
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
    signatures: Object.fromEntries(
      kernels.map(([name, { parameters }]) => [name, isProbe(name) ? null : parameters]),
    ),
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
  const isObject = isImageType(type) || tokens.includes('pipe');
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
  const { baseType, byteLength, elementByteLength, isEnum } = value;
  checkText(baseType ?? '', `a baseType in ${label}`);
  for (const size of [byteLength, elementByteLength])
    checkSize(size ?? 0, `a byteLength in ${label}`);
  return frozen({
    name,
    type,
    baseType,
    addressSpace,
    access,
    qualifiers,
    byteLength,
    elementByteLength,
    isEnum: isEnum === true || undefined,
  });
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
