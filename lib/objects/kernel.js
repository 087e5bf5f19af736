import { checkOptions, checkSize, checkSizes } from '../backend/checks.js';
import { ifKnown, number, queryBytes, sizes } from '../backend/info.js';
import { Resource, State, stateOf } from '../backend/resource.js';
import { native } from '../backend/native.js';
import { deviceHandle, DeviceState, rootOf } from './device.js';

/**
 * @import { Parameter } from '../compile/signatures.js'
 * @import { Binder } from '../commands/arguments.js'
 * @import { Sizes } from '../commands/places.js'
 * @import { Context } from './context.js'
 * @import { Device } from './device.js'
 * @import { Program } from './program.js'
 */

export class KernelState extends State {
  /** @type {Binder[] | undefined} */
  binders = undefined;
  /**
   * Tells the cache when a launch has asked for code of its own.
   * @type {import('../compile/native-build.js').Result['afterLaunch']}
   */
  afterLaunch = undefined;

  /**
   * @param {number} handle
   * @param {Program} program
   * @param {string} name
   * @param {{ parameterCount: number, parameters: readonly Parameter[] | null, attributes?: string
   *   }} description
   */
  constructor(handle, program, name, { parameterCount, parameters, attributes }) {
    super('Kernel', handle);
    this.program = program;
    this.context = program.context;
    this.devices = program.devices;
    this.name = name;
    this.parameters = parameters;
    this.attributes = attributes;
    this.parameterCount = parameterCount;
  }

  shown() {
    return ['name', 'parameters'];
  }

  /** @param {Device | undefined} device The program's first, unless given. */
  deviceHandle(device) {
    return device === undefined
      ? deviceHandle(this.devices[0])
      : stateOf(device, DeviceState, 'device').handle;
  }
}

/** One function of a program. It holds no arguments, so any number of requests can share it. */
export class Kernel extends Resource {
  get name() {
    return stateOf(this, KernelState).name;
  }

  /** @returns {Program} */
  get program() {
    return stateOf(this, KernelState).program;
  }

  /** @returns {Context} */
  get context() {
    return stateOf(this, KernelState).context;
  }

  /** Its signature, or null where neither the driver nor the caller has given one. */
  get parameters() {
    return stateOf(this, KernelState).parameters;
  }

  get numArgs() {
    return stateOf(this, KernelState).parameterCount;
  }

  get attributes() {
    return stateOf(this, KernelState).attributes;
  }

  /**
   * The raw bytes of a query: of the kernel or, with a device, of its work-groups there.
   * @param {number} code @param {Device} [device]
   */
  getInfo(code, device) {
    if (device === undefined) return super.getInfo(code);
    const state = stateOf(this, KernelState);
    return queryBytes(state.handle, checkSize(code, 'code', 0, 0xffffffff), {
      device: state.deviceHandle(device),
    });
  }

  /** @param {Device} [device] */
  workGroupInfo(device) {
    const state = stateOf(this, KernelState);
    /** @param {number} code */
    const ask = (code) => queryBytes(state.handle, code, { device: state.deviceHandle(device) });
    return {
      workGroupSize: number(ask(0x11b0)),
      compileWorkGroupSize: sizes(ask(0x11b1)),
      localMemSize: number(ask(0x11b2)),
      // For a binary, PoCL 7.1 answers 0.
      preferredWorkGroupSizeMultiple:
        number(ask(0x11b3)) ||
        (rootOf(device ?? state.devices[0]).preferredWorkGroupSizeMultiple ?? 1),
      privateMemSize: number(ask(0x11b4)),
      /** Only built-in kernels and custom devices have one. */
      globalWorkSize: ifKnown(() => sizes(ask(0x11b5))),
    };
  }

  /**
   * @param {{ device?: Device, local?: Sizes, subGroupCount?: number }} [options]
   * `local` adds how such a work-group is divided, and `subGroupCount` the work-group that has so
   * many.
   */
  subGroupInfo(options) {
    const { device, local, subGroupCount } = checkOptions(options, [
      'device',
      'local',
      'subGroupCount',
    ]);
    const state = stateOf(this, KernelState);
    const about = state.deviceHandle(device);
    native.require(about, 'clGetKernelSubGroupInfo');
    /** @param {number} code @param {number[]} [input] @param {number} [size] */
    const ask = (code, input, size = 8) =>
      queryBytes(state.handle, code, { device: about, input, size });
    const group = local === undefined ? undefined : checkSizes(local, 'local', 1);
    const count =
      subGroupCount === undefined ? undefined : [checkSize(subGroupCount, 'subGroupCount', 1)];
    return {
      maxNumSubGroups: number(ask(0x11b9)),
      compileNumSubGroups: number(ask(0x11ba)),
      maxSubGroupSize: group && number(ask(0x2033, group)),
      subGroupCount: group && number(ask(0x2034, group)),
      localSize: count && sizes(ask(0x11b8, count, 24)),
    };
  }
}
