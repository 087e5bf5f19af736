import { checkPath, checkSize, checkText, listOf, quoted, rangeError } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { CLError, driverError, releasedError, withCallerStack } from '../backend/errors.js';
import { flag, ifKnown, number, oneOf, queryBytes } from '../backend/info.js';
import { native, words } from '../backend/native.js';
import { Resource, State, stateOf } from '../backend/resource.js';
import { combineLogs, exportBinaries } from '../compile/native-build.js';
import { COMPILER_OPTIONS } from '../compile/request.js';
import { describeKernel, describeKernels } from '../compile/signatures.js';
import { isProbe } from '../compile/type-probe.js';
import { KernelState } from '../state/kernel.js';
import { sourceNamesOf } from '../vendors/index.js';
import { runBuild } from './building.js';
import { deviceHandle, DeviceState, forBuilds } from './device.js';
import { Kernel } from './kernel.js';

/**
 * @import { BuildOptions, CompileOptions, Input } from '../compile/inputs.js'
 * @import { Result } from '../compile/native-build.js'
 * @import { Parameter } from '../compile/signatures.js'
 * @import { Context } from './context.js'
 * @import { Device } from './device.js'
 */

const BUILD_OPTIONS = [...COMPILER_OPTIONS, 'specialization'];
const BINARY_TYPES = {
  none: C.CL_PROGRAM_BINARY_TYPE_NONE,
  'compiled-object': C.CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
  library: C.CL_PROGRAM_BINARY_TYPE_LIBRARY,
  executable: C.CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
};

class ProgramState extends State {
  static shown = ['origin', 'buildStatus', 'kernelNames'];

  /** @type {'none' | 'success' | 'error'} */
  buildStatus = 'none';
  /** @type {string[]} */
  logs = [];
  /** Of the last build. @type {Result} */
  result = { handle: 0, logs: [], kernelNames: [], flags: [] };
  /** @type {Map<string, Kernel>} */
  kernels = new Map();
  /**
   * The caller's, for a driver that has no argument info.
   * @type {Map<string, readonly Parameter[]>}
   */
  signatures = new Map();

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

  /** In the driver's order, with the probes of types. */
  get sourceNames() {
    return sourceNamesOf(forBuilds(this.devices[0]).vendor, this.result.kernelNames);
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
   * @param {Program} program @param {Result} result @param {AbortSignal | undefined} signal
   */
  accept(program, result, signal) {
    const { handle, logs } = result;
    if (this.released || signal?.aborted) {
      native.release(handle);
      throw this.released ? releasedError('Program') : signal?.reason;
    }
    native.adopt(handle, program);
    native.release(this.handle);
    Object.assign(this, { handle, logs, result, buildStatus: 'success' });
    this.kernels.clear();
    return program;
  }

  /**
   * The handle of the last build.
   * @param {string} routine
   */
  built(routine) {
    if (this.handle) return this.handle;
    throw driverError(C.CL_INVALID_PROGRAM_EXECUTABLE, routine, {
      detail: 'the program is not built. Build it first, with `await program.build()`',
    });
  }
}

/**
 * @param {Program} program
 * @param {'build' | 'compile'} step
 * @param {CompileOptions | undefined} options
 * @param {string[]} names
 */
function make(program, step, options, names) {
  const begin = () => {
    const { contextHandle, label } = stateOf(program, ProgramState);
    return { context: contextHandle, label };
  };
  return runBuild(step, options, names, begin, async (context, given) => {
    const state = stateOf(program, ProgramState);
    const run = state.input[step];
    if (!run) {
      if (step === 'build' && program.binaryType === 'executable') return program;
      throw new TypeError(
        `This program cannot be ${step === 'build' ? 'built; link it' : 'compiled: that takes source or IL'}`,
      );
    }
    try {
      return state.accept(program, await run(context, given), given.signal);
    } catch (error) {
      if (
        error instanceof CLError &&
        error.log !== undefined &&
        !state.handle &&
        !given.signal?.aborted
      ) {
        Object.assign(state, { buildStatus: 'error', logs: state.devices.map(() => error.log) });
      }
      throw error;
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
    const { input, result } = stateOf(this, ProgramState);
    return result.isFromCache ? 'cache' : input.origin;
  }

  get source() {
    return stateOf(this, ProgramState).input.source;
  }

  get il() {
    return stateOf(this, ProgramState).input.il?.slice().buffer;
  }

  get kernelNames() {
    return stateOf(this, ProgramState).sourceNames.filter((name) => !isProbe(name));
  }

  get buildStatus() {
    return stateOf(this, ProgramState).buildStatus;
  }

  get buildOptions() {
    return stateOf(this, ProgramState).result.flags.join(' ');
  }

  get buildLog() {
    const { devices, logs } = stateOf(this, ProgramState);
    return combineLogs(devices.map(forBuilds), logs);
  }

  /** One for each of `devices`. */
  get buildLogs() {
    const { devices, logs } = stateOf(this, ProgramState);
    return devices.map((_, index) => logs[index]?.trim() ?? '');
  }

  get binaryType() {
    if (stateOf(this, ProgramState).result.kernelNames.length > 0) return 'executable';
    return (
      builtInfo(this, C.CL_PROGRAM_BINARY_TYPE, oneOf(BINARY_TYPES), true) ??
      (this.buildStatus === 'success' ? 'executable' : 'none')
    );
  }

  get globalVariableTotalSize() {
    return builtInfo(this, C.CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, number, true);
  }

  get scopeGlobalCtorsPresent() {
    return builtInfo(this, C.CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT, flag, false);
  }

  get scopeGlobalDtorsPresent() {
    return builtInfo(this, C.CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, flag, false);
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

    const { kernelNames } = state.result;
    const index = Math.max(
      state.sourceNames.indexOf(checkText(name, 'name')),
      kernelNames.indexOf(name),
    );
    const program = state.built('clCreateKernel');
    if (index < 0) {
      const linked = this.binaryType === 'executable';
      throw driverError(
        linked ? C.CL_INVALID_KERNEL_NAME : C.CL_INVALID_PROGRAM_EXECUTABLE,
        'clCreateKernel',
        {
          detail: linked
            ? `there is no kernel '${name}'${state.label && ` in${quoted(state.label)}`}. The program's kernels are: ${this.kernelNames.join(', ') || 'none'}`
            : 'the program is compiled but not linked. Build or link it first',
        },
      );
    }
    const handle = native.createKernel(words(program, index));
    try {
      const description = describeKernel(
        state.result,
        handle,
        kernelNames[index],
        state.signatures.get(name),
      );
      if (description.attributes) native.restoreAttributes(handle, description.attributes);
      const kernelState = new KernelState(handle, this, name, description);
      kernelState.afterLaunch = state.result.watchKernel?.();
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
      const { handle, input, result } = state;
      const known = handle ? result.stored?.map(({ binary }) => binary) : input.binaries;
      const binaries =
        known?.map((bytes) => new Uint8Array(bytes)) ??
        (await exportBinaries(state.built('clGetProgramInfo')));
      return binaries.map(({ buffer }) => buffer);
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
  const { result, devices, signatures } = state;
  return {
    ...{ devices: devices.map(forBuilds), result, linked: program.binaryType === 'executable' },
    description: describeKernels(result, signatures),
    binaries: result.stored ? [] : await exportBinaries(result.handle),
  };
}

/** @param {readonly Program[]} programs */
export function checkLinkInputs(programs) {
  const inputs = listOf(programs).map((program) => stateOf(program, ProgramState, 'programs'));
  if (inputs.length === 0) throw rangeError('at least one Program', 'programs', programs);
  if (
    inputs.some(({ handle, input, result }) =>
      handle ? result.kernelNames.length > 0 : !input.binaries,
    )
  ) {
    throw new TypeError(
      'Only compiled programs, libraries and their binaries can be linked. Call compile() first',
    );
  }
  return inputs;
}
