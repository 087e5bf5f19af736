// The kinds of input that a program can be made from, and how each is built.
import {
  checkBytes,
  checkFlag,
  checkRecord,
  checkSize,
  checkText,
  listOf,
  rangeError,
  typeError,
} from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { driverError, unsupportedError } from '../backend/errors.js';
import { startsLikeSealed } from '../backend/files.js';
import { native } from '../backend/native.js';
import { expectPrintf } from '../backend/stdout.js';
import { TypedValue } from '../backend/values.js';
import { damageOf, mayPrint } from '../vendors/index.js';
import { nativeBuild } from './native-build.js';
import { checkRequest, checkSource } from './request.js';

/**
 * @import { BuildDevice } from '../vendors/index.js'
 * @import { Order, Result } from './native-build.js'
 * @import { CompilerOptions, Source } from './request.js'
 *
 * @typedef {'source' | 'cache' | 'binary' | 'il' | 'built-in'} Origin
 * @typedef {CompilerOptions & { specialization?: Record<number, TypedValue | boolean>, label?: string }}
 *   BuildOptions
 * @typedef {BuildOptions & { headers?: Record<string, string> }} CompileOptions
 *
 * @typedef {object} Input What a program is made from.
 * @property {Origin} origin
 * @property {string} [source]
 * @property {Uint8Array} [il]
 * @property {Uint8Array[]} [binaries]
 * @property {(context: number, options: BuildOptions) => Promise<Result>} [build]
 * @property {(context: number, options: CompileOptions) => Promise<Result>} [compile]
 *
 * @typedef {{ options?: string | readonly string[], library?: boolean, signal?: AbortSignal }}
 *   LinkOptions
 */

/**
 * @param {CompileOptions} options
 * @param {(keyof CompileOptions)[]} names
 * @param {string} needed
 */
function refuse(options, names, needed) {
  const given = names.find((name) => options[name] !== undefined);
  if (given) throw new TypeError(`The option ${given} needs a program made from ${needed}`);
}

/**
 * For inputs that have no source.
 * @param {Omit<Order, 'flags'>} order
 * @param {CompileOptions} options
 * @returns {Promise<Result>}
 */
async function buildWithFlags(order, options) {
  refuse(options, ['defines', 'includeDirs', 'headers'], 'source');
  if (order.form !== C.FORM_IL) refuse(options, ['specialization'], 'IL');
  const { flags } = checkRequest(options);
  return { ...(await nativeBuild({ ...order, flags, signal: options.signal })), flags };
}

/** @param {readonly BuildDevice[]} devices @param {string} entryPoint */
function requireOfAll(devices, entryPoint) {
  for (const device of devices) native.require(device.handle, entryPoint);
}

/**
 * @param {readonly BuildDevice[]} devices
 * @param {NonNullable<BuildDevice['vendor']['broken']>[number]} feature
 */
function refuseIfBroken([{ vendor }], feature) {
  if (!vendor.broken?.includes(feature)) return;
  throw unsupportedError(`No support for ${feature}: this driver would get that wrong`);
}

/** @param {CompileOptions['headers']} headers @returns {[string, string][]} */
const checkHeaders = (headers = {}) =>
  Object.entries(checkRecord(headers, 'headers')).map(([name, text]) => {
    if (
      !/^[^\0\\/][^\0\\]{0,199}$/.test(name) ||
      name.split('/').some((part) => /^\.{0,2}$/.test(part))
    ) {
      throw typeError(
        'a relative path of at most 200 characters, without ..',
        'a key of headers',
        name,
      );
    }
    return [name, checkSource(text, `headers['${name}']`)];
  });

/**
 * @param {readonly BuildDevice[]} devices
 * @param {Source} source
 * @returns {Input}
 */
export function sourceInput(devices, source) {
  /** @param {number} context @param {BuildOptions} options @param {[string, string][]} [headers] */
  async function build(context, options, headers) {
    refuse(options, ['specialization'], 'IL');
    const request = checkRequest(options);
    const { buildSource } = await import('./source-build.js');
    return buildSource({ context, devices, request, source, headers, signal: options.signal });
  }
  return {
    origin: 'source',
    source: source.text,
    build: (context, options) => build(context, options),
    compile: (context, options) => build(context, options, checkHeaders(options.headers)),
  };
}

/** @param {Uint8Array} bytes */
export function refuseDamaged(bytes) {
  const detail =
    bytes.length > 0 &&
    (startsLikeSealed(bytes)
      ? 'it is a sealed program file, which loadProgram opens'
      : damageOf(bytes));
  if (detail) throw driverError(C.CL_INVALID_BINARY, 'clCreateProgramWithBinary', { detail });
  native.checkBinary(bytes);
}

/**
 * A copy that is safe to give to a driver.
 * @param {unknown} value
 * @param {string} name
 */
function checkBinary(value, name) {
  const bytes = checkBytes(value, name).slice();
  refuseDamaged(bytes);
  if (mayPrint(bytes)) expectPrintf();
  return bytes;
}

/**
 * @param {readonly BuildDevice[]} devices
 * @param {unknown} given One binary for all devices, or one for each.
 * @returns {Input}
 */
export function binaryInput(devices, given) {
  if (Array.isArray(given) && given.length !== devices.length) {
    throw rangeError(`one binary for each of the ${devices.length} devices`, 'binaries', given);
  }
  const copies = listOf(given).map((bytes) => checkBinary(bytes, 'binary'));
  const parts = devices.map((_, index) => copies[index] ?? copies[0]);
  return {
    origin: 'binary',
    binaries: parts,
    build: (context, options) =>
      buildWithFlags(
        { context, devices, form: C.FORM_BINARY, step: C.BUILD_STEP_BUILD, parts },
        options,
      ),
  };
}

/** @param {BuildOptions['specialization']} constants */
const checkConstants = (constants = {}) =>
  Object.entries(checkRecord(constants, 'specialization')).map(([key, value]) => {
    const id = checkSize(Number(key), 'a key of specialization', 0, 0xffffffff);
    if (typeof value !== 'boolean' && !(value instanceof TypedValue)) {
      throw typeError(
        'a typed value such as cl.int(2), or a boolean,',
        `specialization[${id}]`,
        value,
      );
    }
    const bytes = typeof value === 'boolean' ? Uint8Array.of(+value) : value.bytes;
    return Buffer.concat([new Uint8Array(Uint32Array.of(id).buffer), bytes]);
  });

/** @param {readonly BuildDevice[]} devices @param {unknown} given @returns {Input} */
export function ilInput(devices, given) {
  checkBytes(given, 'il');
  requireOfAll(devices, 'clCreateProgramWithIL');
  const il = checkBinary(given, 'il');
  /** @param {number} step @returns {NonNullable<Input['compile']>} */
  const maker = (step) => (context, options) => {
    const constants = checkConstants(options.specialization);
    if (constants.length > 0) refuseIfBroken(devices, 'specialization constants');
    const parts = [il, ...constants];
    return buildWithFlags({ context, devices, form: C.FORM_IL, step, parts }, options);
  };
  return {
    origin: 'il',
    il,
    build: maker(C.BUILD_STEP_BUILD),
    compile: maker(C.BUILD_STEP_COMPILE),
  };
}

/**
 * @param {readonly BuildDevice[]} devices @param {string | readonly string[]} given
 * @param {Set<string>[]} offered By each device.
 * @returns {Input}
 */
export function builtInInput(devices, given, offered) {
  const names = listOf(given).flatMap((name) => checkText(name, 'names').split(';'));
  requireOfAll(devices, 'clCreateProgramWithBuiltInKernels');
  for (const known of offered) {
    const unknown = names.length ? names.find((name) => !known.has(name)) : '';
    if (unknown !== undefined)
      throw rangeError(
        `built-in kernels of the device (${[...known].join(', ')})`,
        'names',
        unknown,
      );
  }
  const parts = [[...new Set(names)].join(';')];
  return {
    origin: 'built-in',
    build: (context, options) =>
      buildWithFlags(
        { context, devices, form: C.FORM_BUILT_IN, step: C.BUILD_STEP_BUILD, parts },
        options,
      ),
  };
}

/**
 * @param {number} context
 * @param {{ handle: number, input: Input, devices: readonly BuildDevice[] }[]} inputs
 * @param {LinkOptions} given
 * @returns {Promise<Result>}
 */
export async function link(context, inputs, given) {
  const library = checkFlag(given.library, 'library') ? ['-create-library'] : [];
  const flags = [...library, ...checkRequest(given).flags];
  const [{ devices }] = inputs;
  requireOfAll(devices, 'clLinkProgram');
  if (flags.includes('-create-library')) refuseIfBroken(devices, 'libraries');
  if (inputs.some(({ input }) => input.binaries)) refuseIfBroken(devices, 'linking binaries');
  // The caller may release the inputs while their binaries load.
  const programs = inputs.map(({ handle }) => handle && native.duplicate(handle));
  try {
    for (const [index, { input, devices: own }] of inputs.entries()) {
      const order = {
        context,
        devices: own,
        form: C.FORM_BINARY,
        step: C.BUILD_STEP_CREATE,
        flags: [],
        parts: input.binaries,
      };
      programs[index] ||= (await nativeBuild(order)).handle;
    }
    return {
      ...(await nativeBuild({
        context,
        devices,
        form: C.FORM_PROGRAMS,
        step: C.BUILD_STEP_BUILD,
        flags,
        programs,
        signal: given.signal,
      })),
      flags: [],
    };
  } finally {
    for (const handle of programs) native.release(handle);
  }
}
