import { checkOptions, checkSize, checkSizes } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { ifKnown, number, queryBytes, sizes } from '../backend/info.js';
import { native } from '../backend/native.js';
import { Resource, stateOf } from '../backend/resource.js';
import { KernelState } from '../state/kernel.js';
import { deviceHandle, DeviceState, rootOf } from './device.js';

/**
 * @import { Sizes } from '../commands/places.js'
 * @import { Context } from './context.js'
 * @import { Device } from './device.js'
 * @import { Program } from './program.js'
 */

/**
 * @param {KernelState} kernel
 * @param {Device | undefined} device The program's first, unless given.
 */
const handleFor = ({ devices }, device) =>
  device === undefined ? deviceHandle(devices[0]) : stateOf(device, DeviceState, 'device').handle;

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
      device: handleFor(state, device),
    });
  }

  /** @param {Device} [device] */
  workGroupInfo(device) {
    const state = stateOf(this, KernelState);
    /** @param {number} code */
    const ask = (code) => queryBytes(state.handle, code, { device: handleFor(state, device) });
    return {
      workGroupSize: number(ask(C.CL_KERNEL_WORK_GROUP_SIZE)),
      compileWorkGroupSize: sizes(ask(C.CL_KERNEL_COMPILE_WORK_GROUP_SIZE)),
      localMemSize: number(ask(C.CL_KERNEL_LOCAL_MEM_SIZE)),
      // PoCL answers 0 for a remote device, and in 7.1 for a binary.
      preferredWorkGroupSizeMultiple:
        number(ask(C.CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)) ||
        rootOf(device ?? state.devices[0]).preferredWorkGroupSizeMultiple ||
        1,
      privateMemSize: number(ask(C.CL_KERNEL_PRIVATE_MEM_SIZE)),
      /** Only built-in kernels and custom devices have one. */
      globalWorkSize: ifKnown(() => sizes(ask(C.CL_KERNEL_GLOBAL_WORK_SIZE))),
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
    const about = handleFor(state, device);
    native.require(about, 'clGetKernelSubGroupInfo');
    /** @param {number} code @param {number[]} [input] @param {number} [size] */
    const ask = (code, input, size = 8) =>
      queryBytes(state.handle, code, { device: about, input, size });
    const group = local === undefined ? undefined : checkSizes(local, 'local', 1);
    const count =
      subGroupCount === undefined ? undefined : [checkSize(subGroupCount, 'subGroupCount', 1)];
    return {
      maxNumSubGroups: number(ask(C.CL_KERNEL_MAX_NUM_SUB_GROUPS)),
      compileNumSubGroups: number(ask(C.CL_KERNEL_COMPILE_NUM_SUB_GROUPS)),
      maxSubGroupSize: group && number(ask(C.CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, group)),
      subGroupCount: group && number(ask(C.CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, group)),
      localSize: count && sizes(ask(C.CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, count, 24)),
    };
  }
}
