// Runs one create, compile, link or build in the addon.
import { deviceHandle, rootOf, supports } from '../objects/device.js';
import { quirksOf } from '../objects/quirks.js';
import { driverError } from '../runtime/errors.js';
import { native, words } from '../runtime/native.js';
import { finishOf, Task } from '../runtime/tasks.js';
import { withNewFiles } from './driver-files.js';

/**
 * @import { Device } from '../objects/device.js'
 * @import { Outcome } from '../runtime/native.js'
 *
 * @typedef {object} Order
 * @property {number} context A handle that stays open.
 * @property {readonly Device[]} devices
 * @property {number} form
 * @property {number} step
 * @property {readonly string[]} flags
 * @property {readonly (string | Uint8Array)[]} [parts]
 * @property {readonly number[]} [programs] Handles of the programs to link.
 * @property {(log: string) => string} [mendLog]
 *
 * @typedef {object} Built
 * @property {number} handle
 * @property {string[]} logs
 * @property {string[]} kernelNames
 * @property {string[]} newDriverFiles
 * @property {Map<string, number>} [valueSizes] See value-sizes.js.
 */

// As in src/objects/build.c.
export const Form = { SOURCE: 0, BINARY: 1, IL: 2, BUILT_IN: 3, PROGRAMS: 4 };
export const Step = { CREATE: 0, COMPILE: 1, BUILD: 2 };

const ARGUMENT_INFO = '-cl-kernel-arg-info';

/**
 * One text for all devices, which names them only where their logs differ.
 * @param {readonly Device[]} devices
 * @param {string[]} logs
 */
export function combineLogs(devices, logs) {
  const trimmed = logs.map((log) => log.trim());
  if (new Set(trimmed).size <= 1) return trimmed[0] ?? '';
  return trimmed.map((log, i) => `${rootOf(devices[i]).name}:\n${log}`).join('\n');
}

/** Resolves also after a failure, whose log and program are still of use. */
class Build extends Task {
  /** @param {Outcome | undefined} outcome */
  settle(outcome) {
    this.succeed(outcome);
  }
}

const EMPTY_ARGUMENT_INFO =
  /\.metadata \d+ \{\s*"cl_kernel_arg_(?:\w+"|info",\s*"\w+",\s*\.b32 0,[^}]*)\s*\}/g;

/**
 * For a kernel without parameters, NVIDIA writes empty argument info, which its own assembler
 * refuses. Without those items it builds, and the other kernels keep theirs.
 * @param {Order} order @param {Built} failed
 * @returns {Promise<Built>}
 */
async function assembleMendedPtx(order, failed) {
  /** @type {ArrayBuffer[]} */
  const binaries = await finishOf(native.exportBinaries(failed.handle));
  const parts = binaries.map((ptx) => Buffer.from(ptx).toString().replace(EMPTY_ARGUMENT_INFO, ''));
  const flags = order.form === Form.SOURCE ? order.flags : [];
  const built = await nativeBuild({ ...order, form: Form.BINARY, flags, parts, programs: [] });
  return { ...built, logs: failed.logs.map((log) => log.replace(/^ptxas .*fatal.*\n?/gm, '')) };
}

/** @param {Order} order */
function asksForArgumentInfo({ devices, form, flags }) {
  if (form === Form.BUILT_IN || flags.includes(ARGUMENT_INFO)) return false;
  // It is no linker option, so other drivers may refuse it.
  if (form === Form.PROGRAMS) return quirksOf(devices[0]).linkDropsArgumentInfo;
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

  /** @returns {Promise<Outcome>} */
  const build = () => new Build(native.startBuild(request, bytes, options)).promise;
  const [{ status, routine, value }, newDriverFiles] = await withNewFiles(devices[0], build);
  const built = { ...value, logs: value.logs.map(order.mendLog ?? String) };
  if (status === 0) return { ...built, newDriverFiles };
  try {
    const log = combineLogs(devices, built.logs);
    const mendable =
      built.handle && form !== Form.BINARY && /^ptxas .*Parsing error near '\}'/m.test(log);
    if (!mendable) throw driverError(status, routine, { log });
    return await assembleMendedPtx(order, built);
  } finally {
    native.release(built.handle ?? 0);
  }
}
