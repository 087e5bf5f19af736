// One job of the saver's: exports a program and writes its entry, or compiles one kernel for some
// shapes of launch. It has a process of its own, since a driver may stall or abort on either.
import { builtin } from '../backend/builtins.js';
import * as C from '../backend/constants.js';
import { restoreFiles } from '../backend/files.js';
import { stateOf } from '../backend/resource.js';
import { driverFolder } from '../backend/scratch.js';
import { ignore } from '../backend/tasks.js';
import { MOST_DRIVER_FILES, unseal } from '../cache/format.js';
import { isSameDevice } from '../cache/key.js';
import { readRequest } from '../cache/requests.js';
import { readEntry, writeEntry } from '../cache/store.js';
import { entryOf } from '../cache/targets.js';
import { exportBinaries, nativeBuild } from '../compile/native-build.js';
import { createContext } from '../objects/create-context.js';
import { forBuilds } from '../objects/device.js';
import { devices, loadDrivers, prepareDrivers } from '../objects/drivers.js';
import { ContextState } from '../state/context.js';
import { vendorOf } from '../vendors/index.js';

/**
 * @import { Order } from '../cache/requests.js'
 * @import { SlowExport } from '../vendors/pocl.js'
 * @typedef {object} Outcome
 * @property {number} [byteLength] Of the entry, if one was written.
 * @property {string} [error]
 * @property {boolean} [couldNotRun] The process that asked may do better by itself.
 */

class NoDevice extends Error {}

/** @param {Order} order */
const slowExportFor = ({ device }) => /** @type {SlowExport} */ (vendorOf(device).slowExport);

/**
 * @param {Order} order @param {number} form @param {Uint8Array} input
 * @param {readonly string[]} flags
 */
async function buildAndExport(order, form, input, flags) {
  await loadDrivers();
  const device = devices().find((one) => isSameDevice(forBuilds(one).identity, order.device));
  if (!device) throw new NoDevice(`Another process cannot open ${order.device.name}`);
  const context = await createContext({ device });
  const { handle } = await nativeBuild({
    ...{ context: stateOf(context, ContextState).handle, devices: [forBuilds(device)] },
    ...{ form, step: C.BUILD_STEP_BUILD, flags, parts: [input] },
  });
  const [binary] = await exportBinaries(handle);
  context.release();
  return { device: forBuilds(device), binary };
}

/** @param {Required<Order>} order @param {Uint8Array} bytes */
async function saveEntry(order, bytes) {
  const {
    entry: { volume, key },
    build,
    driverFolder: theirs,
  } = order;
  // Another thread or process may have saved it meanwhile.
  if (!build.replaces && 'targets' in (await readEntry(volume, key))) return 0;
  prepareDrivers(true);
  const own = driverFolder(vendorOf(order.device));
  if (own && theirs)
    await slowExportFor(order).reuseBuild(theirs, own, build.builtAt).catch(ignore);
  const { device, binary } = await buildAndExport(order, C.FORM_SOURCE, bytes, build.draft.options);
  return writeEntry(volume, await entryOf(build.draft, device, binary));
}

/**
 * @param {Required<Order>} order @param {Uint8Array} bytes
 * @param {string[][]} requests The kernel's index and a shape.
 */
async function addFunctions(order, bytes, requests) {
  const { entry, kernelNames, driverFolder: theirs, changesVolume } = order;
  const slowExport = slowExportFor(order);
  const read = () => (entry ? readEntry(entry.volume, entry.key) : unseal(bytes, order.name));
  const contents = await read();
  if ('reason' in contents) return 0;
  const target = contents.targets.find(({ device }) => isSameDevice(device, order.device));
  if (!target) return 0;

  Object.assign(process.env, slowExport.variablesFor(requests.map(([, shape]) => shape)));
  prepareDrivers(true);
  const single = slowExport.onlyKernel(target, kernelNames[Number(requests[0][0])]);
  const { binary } = await buildAndExport(order, C.FORM_BINARY, single, contents.options);
  const { kept, late } = await slowExport.newFunctions(
    target,
    binary,
    String(driverFolder(vendorOf(order.device))),
  );
  await restoreFiles(theirs, late).catch(ignore);

  // Other processes add to the entry too, or replace it with another compile's.
  const current = changesVolume ? await read() : undefined;
  if (!current || 'reason' in current || current.targets[0].digest !== target.digest) return 0;
  const { driverFiles } = current.targets[0];
  const added = kept
    .filter(({ name }) => !driverFiles.some((file) => file.name === name))
    .slice(0, Math.max(MOST_DRIVER_FILES - driverFiles.length, 0));
  driverFiles.push(...added);
  return added.length > 0 ? writeEntry(entry.volume, current) : 0;
}

/** @param {string[]} paths Of its requests. */
export async function runJob(paths) {
  const { order, bytes } = readRequest(paths[0]);
  const full = /** @type {Required<Order>} */ (order);
  const requests = paths.map((path) => builtin('node:path').basename(path).split('.').slice(1));
  /** @type {Outcome} */
  const outcome = await (
    order.build ? saveEntry(full, bytes) : addFunctions(full, bytes, requests)
  ).then(
    (byteLength) => ({ byteLength }),
    (error) => ({ error: error.message.split('\n')[0], couldNotRun: error instanceof NoDevice }),
  );
  process.send?.(outcome, () => process.exit());
}
