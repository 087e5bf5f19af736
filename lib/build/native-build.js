// Runs one create, compile, link or build in the addon.
import { deviceHandle, isPocl, rootOf, supports } from '../objects/device.js';
import { driverError } from '../runtime/errors.js';
import { native, words } from '../runtime/native.js';
import { Task } from '../runtime/tasks.js';
import { noteNewFiles } from './driver-files.js';

/**
 * @import { Device } from '../objects/device.js'
 * @import { Outcome } from '../runtime/native.js'
 *
 * @typedef {object} Order
 * @property {number} context A handle.
 * @property {readonly Device[]} devices
 * @property {number} form
 * @property {number} step
 * @property {readonly string[]} flags
 * @property {readonly (string | Uint8Array)[]} [parts]
 * @property {readonly number[]} [programs] Handles of the programs to link.
 * @property {(log: string) => string} [mendLog]
 *
 * @typedef {{ handle: number, logs: string[], kernelNames: string[], newDriverFiles: string[] }} Built
 */

// As in src/objects/build.c.
export const Form = { SOURCE: 0, BINARY: 1, IL: 2, BUILT_IN: 3, PROGRAMS: 4 };
export const Step = { CREATE: 0, COMPILE: 1, BUILD: 2 };

const ARGUMENT_INFO = '-cl-kernel-arg-info';

/** One text for all devices, which names them only where their logs differ. @param {readonly Device[]} devices @param {string[]} logs */
export function combineLogs(devices, logs) {
  const trimmed = logs.map((log) => log.trim());
  if (new Set(trimmed).size <= 1) return trimmed[0] ?? '';
  return trimmed.map((log, i) => `${rootOf(devices[i]).name}:\n${log}`).join('\n');
}

class Build extends Task {
  /** @param {number} handle @param {Order} order */
  constructor(handle, { devices, mendLog = String }) {
    super(handle);
    this.devices = devices;
    this.mendLog = mendLog;
  }

  /** @param {Outcome | undefined} outcome */
  settle(outcome) {
    if (outcome) outcome.value.logs = outcome.value.logs.map(this.mendLog);
    super.settle(outcome);
  }

  /** @param {Outcome} outcome */
  errorOf({ status, routine, value }) {
    return driverError(status, routine, { log: combineLogs(this.devices, value.logs) });
  }
}

/** @param {Order} order */
function asksForArgumentInfo({ devices, form, flags }) {
  if (form === Form.BUILT_IN || flags.includes(ARGUMENT_INFO)) return false;
  // It is no linker option, but PoCL forgets the info without it.
  if (form === Form.PROGRAMS) return isPocl(devices[0]);
  return devices.every(
    (device) =>
      supports(device, 'clGetKernelArgInfo') && supports(device, 'clCreateProgramWithSource'),
  );
}

/** @param {Order} order @returns {Promise<Built>} */
export async function nativeBuild(order) {
  const { context, devices, form, step, flags, programs = [] } = order;
  const parts = (order.parts ?? []).map((part) =>
    typeof part === 'string' ? Buffer.from(part) : part,
  );
  const request = words(
    ...[context, devices.length, ...devices.map(deviceHandle), form, step],
    ...[parts.length, ...parts.map((part) => part.length), programs.length, ...programs],
  );
  const options = [...flags, ...(asksForArgumentInfo(order) ? [ARGUMENT_INFO] : [])].join(' ');
  const bytes = parts.length === 1 ? parts[0] : Buffer.concat(parts);
  const newFiles = noteNewFiles(devices[0]);
  const built = await new Build(native.startBuild(request, bytes, options), order).promise;
  return { ...built, newDriverFiles: newFiles() };
}
