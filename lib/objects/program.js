import { combineLogs } from '../build/native-build.js';
import { COMPILER_OPTIONS } from '../build/request.js';
import { mapKernels, readParameters, withSizes } from '../build/signatures.js';
import { checkOptions, checkPath, checkSize, checkText } from '../runtime/checks.js';
import { CLError, driverError, releasedError, Status, withCallerStack } from '../runtime/errors.js';
import { flag, ifKnown, number, oneOf, queryBytes } from '../runtime/info.js';
import { native, words } from '../runtime/native.js';
import { Resource, State, stateOf } from '../runtime/resource.js';
import { finishOf } from '../runtime/tasks.js';
import { deviceHandle, DeviceState } from './device.js';
import { Kernel, KernelState } from './kernel.js';

/**
 * @import { Built } from '../build/native-build.js'
 * @import { CompilerOptions } from '../build/request.js'
 * @import { Parameter } from '../build/signatures.js'
 * @import { TypedValue } from '../runtime/values.js'
 * @import { Context } from './context.js'
 * @import { Device } from './device.js'
 *
 * @typedef {'source' | 'cache' | 'binary' | 'il' | 'built-in'} Origin
 * @typedef {CompilerOptions & { specialization?: Record<number, TypedValue | boolean> }}
 *   BuildOptions
 * @typedef {BuildOptions & { headers?: Record<string, string> }} CompileOptions
 * @typedef {Built & { flags: readonly string[] }} Result
 *
 * @typedef {object} Input What a program is made from: see build/inputs.js.
 * @property {Origin} origin
 * @property {string} [source]
 * @property {Uint8Array} [il]
 * @property {Uint8Array[]} [binaries]
 * @property {(context: number, options: BuildOptions) => Promise<Result>} [build]
 * @property {(context: number, options: CompileOptions) => Promise<Result>} [compile]
 */

const BUILD_OPTIONS = [...COMPILER_OPTIONS, 'specialization'];
const BINARY_TYPES = { none: 0, 'compiled-object': 1, library: 2, executable: 4 };

export class ProgramState extends State {
  /** @type {'none' | 'success' | 'error'} */
  buildStatus = 'none';
  /** @type {string[]} */
  logs = [];
  /** @type {string[]} */
  kernelNames = [];
  /** @type {readonly string[]} */
  flags = [];
  /** @type {Map<string, Kernel>} */
  kernels = new Map();
  /**
   * For what the driver does not say: sizes, and on some drivers all argument info.
   * @type {Map<string, readonly Parameter[]>}
   */
  signatures = new Map();
  /** @type {Built['valueSizes']} */
  valueSizes = undefined;
  /** What appeared in the driver's own cache during the build. @type {string[]} */
  newDriverFiles = [];
  /** @type {(() => void) | undefined} */
  afterLaunch = undefined;

  /**
   * @param {Context} context
   * @param {number} contextHandle
   * @param {readonly Device[]} devices
   * @param {Input} input
   */
  constructor(context, contextHandle, devices, input) {
    super('Program', 0);
    this.context = context;
    // Its own, so that it can be built after the context's release.
    this.contextHandle = native.duplicate(contextHandle);
    this.devices = devices;
    this.input = input;
  }

  shown() {
    return ['origin', 'buildStatus', 'kernelNames'];
  }

  /** @param {object} owner */
  attach(owner) {
    native.adopt(this.contextHandle, owner);
  }

  release() {
    super.release();
    native.release(this.contextHandle);
    this.kernels.clear();
  }

  /**
   * Makes a finished build the program's. Kernels of an earlier one keep theirs.
   * @param {Program} program
   * @param {Result} result
   */
  accept(program, { handle, logs, kernelNames, flags, newDriverFiles, valueSizes }) {
    if (this.released) {
      native.release(handle);
      throw releasedError('Program');
    }
    native.adopt(handle, program);
    native.release(this.handle);
    Object.assign(this, {
      handle,
      logs,
      kernelNames,
      flags,
      newDriverFiles,
      valueSizes,
      buildStatus: 'success',
    });
    this.kernels.clear();
    this.afterLaunch = undefined;
    return program;
  }

  /**
   * The handle of the last build.
   * @param {string} routine
   */
  built(routine) {
    if (this.handle) return this.handle;
    throw driverError(Status.INVALID_PROGRAM_EXECUTABLE, routine, {
      detail: 'the program is not built. Build it first, with `await program.build()`',
    });
  }

  /** @param {string} name @param {number} kernel A handle. */
  parametersOf(name, kernel) {
    const stated = this.signatures.get(name);
    const count = number(queryBytes(kernel, 0x1191));
    if (stated && stated.length !== count) {
      throw new TypeError(
        `Expected ${count} parameters in signatures.${name} but received ${stated.length}`,
      );
    }
    const parameters = readParameters(kernel) ?? stated;
    if (!parameters) return null;
    return withSizes(
      parameters,
      ({ type }, index) => this.valueSizes?.get(type) ?? stated?.[index].byteLength,
    );
  }

  /** All that a sealed file says of the program, except its binaries. */
  describe() {
    const { devices, logs, flags, newDriverFiles } = this;
    const signatures = mapKernels(this, (kernel, name) => this.parametersOf(name, kernel));
    return { devices, logs, flags, newDriverFiles, signatures };
  }
}

/**
 * @param {Program} program
 * @param {'build' | 'compile'} step
 * @param {CompileOptions | undefined} options
 * @param {string[]} names
 */
function make(program, step, options, names) {
  return withCallerStack(async () => {
    const given = checkOptions(options, names);
    const state = stateOf(program, ProgramState);
    const run = state.input[step];
    if (!run) {
      if (step === 'build' && program.binaryType === 'executable') return program;
      throw new TypeError(
        `This program cannot be ${step === 'build' ? 'built; link it' : 'compiled: that takes source or IL'}`,
      );
    }
    const context = native.duplicate(state.contextHandle);
    try {
      return state.accept(program, await run(context, given));
    } catch (error) {
      if (error instanceof CLError && error.log !== undefined && !state.handle) {
        Object.assign(state, { buildStatus: 'error', logs: state.devices.map(() => error.log) });
      }
      throw error;
    } finally {
      native.release(context);
    }
  });
}

/**
 * @template T
 * @param {unknown} program
 * @param {number} code
 * @param {(bytes: ArrayBuffer) => T} decode
 * @param {boolean} ofDevice
 */
function builtInfo(program, code, decode, ofDevice) {
  const { handle, devices } = stateOf(program, ProgramState);
  const device = ofDevice ? deviceHandle(devices[0]) : 0;
  return handle ? ifKnown(() => decode(queryBytes(handle, code, { device }))) : undefined;
}

export class Program extends Resource {
  /** @returns {Context} */
  get context() {
    return stateOf(this, ProgramState).context;
  }

  /** @returns {Device[]} */
  get devices() {
    return [...stateOf(this, ProgramState).devices];
  }

  get origin() {
    return stateOf(this, ProgramState).input.origin;
  }

  get source() {
    return stateOf(this, ProgramState).input.source;
  }

  get il() {
    return stateOf(this, ProgramState).input.il?.slice().buffer;
  }

  get kernelNames() {
    return [...stateOf(this, ProgramState).kernelNames];
  }

  get buildStatus() {
    return stateOf(this, ProgramState).buildStatus;
  }

  get buildOptions() {
    return stateOf(this, ProgramState).flags.join(' ');
  }

  get buildLog() {
    const { devices, logs } = stateOf(this, ProgramState);
    return combineLogs(devices, logs);
  }

  /** One for each of `devices`. */
  get buildLogs() {
    const { devices, logs } = stateOf(this, ProgramState);
    return devices.map((_, index) => logs[index]?.trim() ?? '');
  }

  get binaryType() {
    if (stateOf(this, ProgramState).kernelNames.length > 0) return 'executable';
    return (
      builtInfo(this, 0x1184, oneOf(BINARY_TYPES), true) ??
      (this.buildStatus === 'success' ? 'executable' : 'none')
    );
  }

  get globalVariableTotalSize() {
    return builtInfo(this, 0x1185, number, true);
  }

  get scopeGlobalCtorsPresent() {
    return builtInfo(this, 0x116a, flag, false);
  }

  get scopeGlobalDtorsPresent() {
    return builtInfo(this, 0x116b, flag, false);
  }

  /**
   * The raw bytes of a query: of the built program or, with a device, of its build there.
   * @param {number} code @param {Device} [device]
   */
  getInfo(code, device) {
    checkSize(code, 'code', 0, 0xffffffff);
    const about = device === undefined ? 0 : stateOf(device, DeviceState, 'device').handle;
    return queryBytes(stateOf(this, ProgramState).built('clGetProgramInfo'), code, {
      device: about,
    });
  }

  /** @param {BuildOptions} [options] @returns {Promise<Program>} */
  build(options) {
    return make(this, 'build', options, BUILD_OPTIONS);
  }

  /**
   * Compiles without linking.
   * @param {CompileOptions} [options]
   * @returns {Promise<Program>}
   */
  compile(options) {
    return make(this, 'compile', options, [...BUILD_OPTIONS, 'headers']);
  }

  /** @param {string} name @returns {Kernel} */
  kernel(name) {
    const state = stateOf(this, ProgramState);
    const known = state.kernels.get(name);
    if (known && !known.released) return known;

    const index = state.kernelNames.indexOf(checkText(name, 'name'));
    const program = state.built('clCreateKernel');
    if (index < 0) {
      const linked = this.binaryType === 'executable';
      const names = state.kernelNames.join(', ') || 'none';
      throw driverError(
        linked ? Status.INVALID_KERNEL_NAME : Status.INVALID_PROGRAM_EXECUTABLE,
        'clCreateKernel',
        {
          detail: linked
            ? `there is no kernel '${name}'. The program's kernels are: ${names}`
            : 'the program is compiled but not linked. Build or link it first',
        },
      );
    }
    const handle = native.createKernel(words(program, index));
    try {
      const kernelState = new KernelState(handle, this, name, state.parametersOf(name, handle));
      kernelState.afterLaunch = state.afterLaunch;
      const kernel = new Kernel(kernelState);
      state.kernels.set(name, kernel);
      return kernel;
    } catch (error) {
      native.release(handle);
      throw error;
    }
  }

  /**
   * The driver's own bytes, one for each of `devices`.
   * @returns {Promise<ArrayBuffer[]>}
   */
  getBinaries() {
    return withCallerStack(async () => {
      const state = stateOf(this, ProgramState);
      const { binaries } = state.input;
      if (binaries && !state.handle) return binaries.map((bytes) => bytes.slice().buffer);
      return finishOf(native.exportBinaries(state.built('clGetProgramInfo')));
    });
  }

  /**
   * Writes a sealed file for `context.loadProgram`.
   * @param {string | URL} path
   * @returns {Promise<void>}
   */
  save(path) {
    return withCallerStack(async () => {
      const file = checkPath(path, 'path');
      const [exported, { saveProgram }] = await Promise.all([
        exportProgram(this),
        import('../cache/program-file.js'),
      ]);
      await saveProgram(file, [exported]);
    });
  }
}

/**
 * @param {Context} context
 * @param {number} contextHandle
 * @param {readonly Device[]} devices
 * @param {Input} input
 * @param {Map<string, readonly Parameter[]>} [signatures]
 */
export function createProgram(context, contextHandle, devices, input, signatures) {
  const state = new ProgramState(context, contextHandle, devices, input);
  if (signatures) state.signatures = signatures;
  return { program: new Program(state), state };
}

/**
 * Takes all it needs at once, since the caller may release the program next.
 * @param {Program} program
 */
export async function exportProgram(program) {
  const state = stateOf(program, ProgramState);
  state.built('clGetProgramInfo');
  const description = { ...state.describe(), linked: program.binaryType === 'executable' };
  return { ...description, binaries: await program.getBinaries() };
}
