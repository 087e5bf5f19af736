// The kinds of input that a program can be made from, and how each is built.
import { deviceHandle, rootOf } from '../objects/device.js';
import { ProgramState } from '../objects/program.js';
import {
  checkBytes,
  checkFlag,
  checkOptions,
  checkRecord,
  checkSize,
  checkText,
  listOf,
  rangeError,
  typeError,
} from '../runtime/checks.js';
import { driverError, Status } from '../runtime/errors.js';
import { startsLikeSealed } from '../runtime/files.js';
import { native } from '../runtime/native.js';
import { stateOf } from '../runtime/resource.js';
import { TypedValue } from '../runtime/values.js';
import { Form, nativeBuild, Step } from './native-build.js';
import { checkRequest, checkSource } from './request.js';
import { buildSource } from './source-build.js';

/**
 * @import { Device } from '../objects/device.js'
 * @import { BuildOptions, CompileOptions, Input, Program, Result } from '../objects/program.js'
 * @import { Order } from './native-build.js'
 * @typedef {{ options?: string | readonly string[], library?: boolean }} LinkOptions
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
  if (order.form !== Form.IL) refuse(options, ['specialization'], 'IL');
  const { flags } = checkRequest(options);
  return { ...(await nativeBuild({ ...order, flags })), flags };
}

/** @param {readonly Device[]} devices @param {string} entryPoint */
function requireOfAll(devices, entryPoint) {
  for (const device of devices) native.require(deviceHandle(device), entryPoint);
}

/** @param {CompileOptions['headers']} headers @returns {[string, string][]} */
const checkHeaders = (headers = {}) =>
  Object.entries(checkRecord(headers, 'headers')).map(([name, text]) => {
    // Drivers write each header to a file of this name.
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
    return [name, `${checkSource(text, `headers['${name}']`)}\n`];
  });

/**
 * @param {readonly Device[]} devices
 * @param {string} source
 * @param {string} [fileName]
 * @returns {Input}
 */
export function sourceInput(devices, source, fileName = 'source') {
  /** @param {number} context @param {BuildOptions} options @param {[string, string][]} [headers] */
  async function build(context, options, headers) {
    refuse(options, ['specialization'], 'IL');
    const request = checkRequest(options);
    const { built } = await buildSource({ context, devices, request, source, fileName, headers });
    return { ...built, flags: request.flags };
  }
  return {
    origin: 'source',
    source,
    build: (context, options) => build(context, options),
    compile: (context, options) => build(context, options, checkHeaders(options.headers)),
  };
}

/**
 * A copy that is safe to give to a driver.
 * @param {unknown} value
 * @param {string} name
 */
function checkBinary(value, name) {
  const bytes = checkBytes(value, name).slice();
  if (bytes.length > 0 && startsLikeSealed(bytes)) {
    const detail = 'it is a sealed program file, which loadProgram opens';
    throw driverError(Status.INVALID_BINARY, 'clCreateProgramWithBinary', { detail });
  }
  native.checkBinary(bytes);
  return bytes;
}

/**
 * @param {readonly Device[]} devices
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
      buildWithFlags({ context, devices, form: Form.BINARY, step: Step.BUILD, parts }, options),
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

/** @param {readonly Device[]} devices @param {unknown} given @returns {Input} */
export function ilInput(devices, given) {
  checkBytes(given, 'il');
  requireOfAll(devices, 'clCreateProgramWithIL');
  const il = checkBinary(given, 'il');
  /** @param {number} step @returns {NonNullable<Input['compile']>} */
  const maker = (step) => (context, options) =>
    buildWithFlags(
      {
        context,
        devices,
        form: Form.IL,
        step,
        parts: [il, ...checkConstants(options.specialization)],
      },
      options,
    );
  return { origin: 'il', il, build: maker(Step.BUILD), compile: maker(Step.COMPILE) };
}

/** @param {readonly Device[]} devices @param {string | readonly string[]} given @returns {Input} */
export function builtInInput(devices, given) {
  const names = listOf(given).flatMap((name) => checkText(name, 'names').split(';'));
  requireOfAll(devices, 'clCreateProgramWithBuiltInKernels');
  for (const device of devices) {
    const known = rootOf(device).builtInKernels ?? new Set();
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
      buildWithFlags({ context, devices, form: Form.BUILT_IN, step: Step.BUILD, parts }, options),
  };
}

/** @param {readonly Program[]} programs */
export function checkLinkInputs(programs) {
  const inputs = listOf(programs).map((program) => stateOf(program, ProgramState, 'programs'));
  if (inputs.length === 0) throw rangeError('at least one Program', 'programs', programs);
  if (
    inputs.some(({ handle, input, kernelNames }) =>
      handle ? kernelNames.length > 0 : !input.binaries,
    )
  ) {
    throw new TypeError(
      'Only compiled programs, libraries and their binaries can be linked. Call compile() first',
    );
  }
  return inputs;
}

/**
 * @param {number} context
 * @param {ProgramState[]} inputs
 * @param {LinkOptions} [options]
 * @returns {Promise<Result>}
 */
export async function link(context, inputs, options) {
  const given = checkOptions(options, ['options', 'library']);
  const library = checkFlag(given.library, 'library') ? ['-create-library'] : [];
  const flags = [...library, ...checkRequest(given).flags];
  const [{ devices }] = inputs;
  requireOfAll(devices, 'clLinkProgram');
  // The caller may release the inputs while their binaries load.
  const programs = inputs.map(({ handle }) => handle && native.duplicate(handle));
  try {
    for (const [index, { input, devices: own }] of inputs.entries()) {
      const order = {
        context,
        devices: own,
        form: Form.BINARY,
        step: Step.CREATE,
        flags: [],
        parts: input.binaries,
      };
      programs[index] ||= (await nativeBuild(order)).handle;
    }
    return {
      ...(await nativeBuild({
        context,
        devices,
        form: Form.PROGRAMS,
        step: Step.BUILD,
        flags,
        programs,
      })),
      flags: [],
    };
  } finally {
    for (const handle of programs) native.release(handle);
  }
}
