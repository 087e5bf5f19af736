// Runs one create, compile, link or build in the addon.
import * as C from '../backend/constants.js';
import { driverError } from '../backend/errors.js';
import { ifKnown } from '../backend/info.js';
import { native, packParts, words } from '../backend/native.js';
import { neededFolder } from '../backend/scratch.js';
import { whileWatching } from '../backend/signals.js';
import { finishOf, Task } from '../backend/tasks.js';
import { withoutProbeLines } from './type-probe.js';

/**
 * @import { Outcome } from '../backend/native.js'
 * @import { BuildDevice } from '../vendors/index.js'
 * @import { Description } from './signatures.js'
 *
 * @typedef {object} Order
 * @property {number} context A handle that stays open.
 * @property {readonly BuildDevice[]} devices
 * @property {number} form
 * @property {number} step
 * @property {readonly string[]} flags
 * @property {readonly (string | Uint8Array)[]} [parts]
 * @property {readonly number[]} [programs] Handles of the programs to link.
 * @property {(log: string) => string} [mendLog]
 * @property {AbortSignal} [signal] Stops it only while the driver does not have it.
 * @property {number} [key] Equal for builds that the driver's own cache takes for one.
 * @property {boolean} [isFinal] The driver can compile no more from these parts.
 *
 * @typedef {object} Built
 * @property {number} handle
 * @property {string[]} logs
 * @property {string[]} kernelNames
 *
 * @typedef {object} Extras
 * @property {readonly string[]} flags The caller's.
 * @property {import('./type-probe.js').Answers[]} [answers] About its types, once they are read.
 * @property {Description} [description] As stored, since drivers say less of a binary.
 * @property {import('../vendors/index.js').Stored[]} [stored] What each device's code came from.
 * @property {boolean} [isFromCache]
 * @property {() => AfterLaunch} [watchKernel] By which the cache hears of one kernel's launches.
 * @typedef {(result?: { askedSaver?: boolean }) => void} AfterLaunch
 * @typedef {Built & Extras} Result
 */

const ARGUMENT_INFO = '-cl-kernel-arg-info';
const LINKER_FLAG =
  /^-cl-(denorms-are-zero|no-signed-zeroe?s|unsafe-math-optimizations|finite-math-only|fast-relaxed-math|no-subgroup-ifp)$/;

/**
 * One text for all devices, which names them only where their logs differ.
 * @param {readonly BuildDevice[]} devices
 * @param {string[]} logs
 */
export function combineLogs(devices, logs) {
  const trimmed = logs.map((log) => log.trim());
  if (new Set(trimmed).size <= 1) return trimmed[0] ?? '';
  return trimmed.map((log, i) => `${devices[i].identity.name}:\n${log}`).join('\n');
}

/** @param {number} program A handle. */
export async function exportBinaries(program) {
  /** @type {ArrayBuffer[]} */
  const binaries = await finishOf(native.exportBinaries(program));
  return binaries.map((binary) => new Uint8Array(binary));
}

/**
 * Whether the device can take an entry point of src/process/entries.h.
 * @param {BuildDevice} device @param {string} name
 */
const supports = (device, name) => ifKnown(() => (native.require(device.handle, name), true));

/** @param {Order} order */
function asksForArgumentInfo({ devices, form, flags }) {
  if (form === C.FORM_BUILT_IN || flags.includes(ARGUMENT_INFO)) return false;
  return devices.every(
    (device) =>
      supports(device, 'clGetKernelArgInfo') && supports(device, 'clCreateProgramWithSource'),
  );
}

/**
 * A binary may turn out to need linking, and a linker may refuse a compiler's options.
 * @param {Order} order
 */
function linkFlagsOf({ devices, form, flags }) {
  const own = form === C.FORM_PROGRAMS ? flags : flags.filter((flag) => LINKER_FLAG.test(flag));
  const asks = devices[0].vendor.linkDropsArgumentInfo && !own.includes(ARGUMENT_INFO);
  return asks ? [...own, ARGUMENT_INFO] : own;
}

/** @param {Order} order */
function refuseWhatWouldCrash({ devices: [{ vendor, identity }], form, flags, parts = [] }) {
  const crashing = vendor.crashingFlagIn?.(flags);
  if (crashing) {
    throw driverError(C.CL_INVALID_BUILD_OPTIONS, 'clBuildProgram', {
      detail: `${crashing} is not an option`,
    });
  }
  const binaries = form === C.FORM_BINARY ? /** @type {Uint8Array[]} */ (parts) : [];
  if (binaries.some((bytes) => vendor.ownsBinary?.(bytes) === false)) {
    throw driverError(C.CL_INVALID_BINARY, 'clCreateProgramWithBinary', {
      detail: `it is not a binary of ${identity.platform}`,
    });
  }
}

/** @param {Order} order @returns {Promise<Built>} */
export async function nativeBuild(order) {
  const { context, devices, form, step, flags, programs = [], signal } = order;
  const [{ vendor }] = devices;
  signal?.throwIfAborted();
  refuseWhatWouldCrash(order);
  const { sizes, bytes } = packParts(order.parts ?? []);
  const request = words(
    ...[context, devices.length, ...devices.map(({ handle }) => handle), form, step],
    ...[order.key ?? 0, Number(!order.isFinal)],
    ...[...sizes, programs.length, ...programs],
  );
  const options = [...flags, ...(asksForArgumentInfo(order) ? [ARGUMENT_INFO] : [])].join(' ');

  const linkOptions = linkFlagsOf(order).join(' ');
  const job = new Task(
    native.startBuild(request, bytes, options, linkOptions, neededFolder(vendor)),
  );
  /** @type {Outcome} */
  const outcome = await whileWatching(signal, job.promise, () =>
    native.cancel(words(1, job.handle)),
  );
  if (outcome.status === C.STATUS_CANCELLED) throw signal?.reason;
  /** @param {string} log */
  const mend = (log) => (order.mendLog ?? String)(log.replace(vendor.secretInLog ?? '', ''));
  /** @type {Built} */
  const built = { ...outcome.value, logs: outcome.value.logs.map(mend) };
  if (outcome.status === 0) return { ...built, logs: built.logs.map(withoutProbeLines) };
  try {
    const log = combineLogs(devices, built.logs);
    const refusal = built.handle && form !== C.FORM_BINARY ? vendor.selfRefusal : undefined;
    if (!refusal?.failure.test(log))
      throw driverError(outcome.status, outcome.routine, { log, detail: outcome.reason });
    const mended = await nativeBuild({
      ...{
        context,
        devices,
        step,
        form: C.FORM_BINARY,
        flags: form === C.FORM_SOURCE ? flags : [],
      },
      parts: (await exportBinaries(built.handle)).map(refusal.mend),
    });
    return { ...mended, logs: built.logs.map((one) => one.replace(refusal.failure, '')) };
  } finally {
    native.release(built.handle ?? 0);
  }
}
