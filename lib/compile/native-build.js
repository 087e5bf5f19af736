// Runs one create, compile, link or build in the addon.
import { driverError } from '../backend/errors.js';
import { ifKnown } from '../backend/info.js';
import { native, packParts, words } from '../backend/native.js';
import { driverFolder } from '../backend/scratch.js';
import { finishOf, Task } from '../backend/tasks.js';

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
 *
 * @typedef {object} Built
 * @property {number} handle
 * @property {string[]} logs
 * @property {string[]} kernelNames
 *
 * @typedef {object} Extras
 * @property {readonly string[]} flags The caller's.
 * @property {Map<string, number>} [valueSizes] See value-sizes.js.
 * @property {Description} [description] As stored, since drivers say less of a binary.
 * @property {import('../vendors/index.js').Stored[]} [stored] What each device's code came from.
 * @property {boolean} [isFromCache]
 * @property {(result?: { askedSaver?: boolean }) => void} [afterLaunch]
 * @typedef {Built & Extras} Result
 */

// As in src/objects/build.c.
export const Form = { SOURCE: 0, BINARY: 1, IL: 2, BUILT_IN: 3, PROGRAMS: 4 };
export const Step = { CREATE: 0, COMPILE: 1, BUILD: 2 };

const ARGUMENT_INFO = '-cl-kernel-arg-info';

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

/** Resolves also after a failure, whose log and program are still of use. */
class Build extends Task {
  /** @param {Outcome | undefined} outcome */
  settle(outcome) {
    this.succeed(outcome);
  }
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
  if (form === Form.BUILT_IN || flags.includes(ARGUMENT_INFO)) return false;
  // It is no linker option, so other drivers may refuse it.
  if (form === Form.PROGRAMS) return devices[0].vendor.linkDropsArgumentInfo;
  return devices.every(
    (device) =>
      supports(device, 'clGetKernelArgInfo') && supports(device, 'clCreateProgramWithSource'),
  );
}

/** @param {Order} order @returns {Promise<Built>} */
export async function nativeBuild(order) {
  const { context, devices, form, step, flags, programs = [] } = order;
  const [{ vendor }] = devices;
  // Makes the folder again if a cleaner has removed it.
  driverFolder(vendor);
  const { sizes, bytes } = packParts(order.parts ?? []);
  const request = words(
    ...[context, devices.length, ...devices.map(({ handle }) => handle), form, step],
    ...[...sizes, programs.length, ...programs],
  );
  const options = [...flags, ...(asksForArgumentInfo(order) ? [ARGUMENT_INFO] : [])].join(' ');

  /** @type {Outcome} */
  const outcome = await new Build(native.startBuild(request, bytes, options)).promise;
  /** @param {string} log */
  const mend = (log) => (order.mendLog ?? String)(log.replace(vendor.secretInLog ?? '', ''));
  /** @type {Built} */
  const built = { ...outcome.value, logs: outcome.value.logs.map(mend) };
  if (outcome.status === 0) return built;
  try {
    const log = combineLogs(devices, built.logs);
    const refusal = built.handle && form !== Form.BINARY ? vendor.selfRefusal : undefined;
    if (!refusal?.failure.test(log)) throw driverError(outcome.status, outcome.routine, { log });
    const mended = await nativeBuild({
      ...{ context, devices, step, form: Form.BINARY, flags: form === Form.SOURCE ? flags : [] },
      parts: (await exportBinaries(built.handle)).map(refusal.mend),
    });
    return { ...mended, logs: built.logs.map((one) => one.replace(refusal.failure, '')) };
  } finally {
    native.release(built.handle ?? 0);
  }
}
