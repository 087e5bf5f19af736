// Turns a built program into what is stored for a device, and that into a program again.
import * as C from '../backend/constants.js';
import { digestOf, restoreFiles } from '../backend/files.js';
import { native, packParts, words } from '../backend/native.js';
import { driverFolder } from '../backend/scratch.js';
import { ignore } from '../backend/tasks.js';
import { refuseDamaged } from '../compile/inputs.js';
import { nativeBuild } from '../compile/native-build.js';
import { invalidFile } from './format.js';
import { describeDevice } from './key.js';
import { makeRequest, watchSaver } from './requests.js';

/**
 * @import { AfterLaunch, Result } from '../compile/native-build.js'
 * @import { Description } from '../compile/signatures.js'
 * @import { BuildDevice, Opened } from '../vendors/index.js'
 * @import { Functions } from '../vendors/pocl.js'
 * @import { Contents, Target } from './format.js'
 * @import { Order } from './requests.js'
 *
 * @typedef {Omit<Contents, 'targets'> & { key: string, log: string, description: Description }}
 *   Draft An entry that lacks only its code.
 * @typedef {Pick<Order, 'name' | 'entry' | 'changesVolume'> & { id: string, sealed?: Uint8Array }} Home
 *   Where the saver finds a program's binary.
 */

/**
 * With what the driver has compiled from that binary.
 * @param {BuildDevice} device @param {Uint8Array} binary @param {Description} description
 */
export async function storedOf({ identity, vendor }, binary, { signatures }) {
  if (binary.length === 0)
    throw invalidFile(describeDevice(identity), 'gives no binary for this program');
  refuseDamaged(binary);
  const folder = driverFolder(vendor);
  const driverFiles =
    (folder && (await vendor.filesOf?.(folder, binary, Object.keys(signatures)))) || [];
  return { binary, digest: digestOf(binary), driverFiles };
}

/** @param {Draft} draft @param {BuildDevice} device @param {Uint8Array} binary */
export async function entryOf({ log, description, ...rest }, device, binary) {
  const target = {
    device: device.identity,
    log,
    ...description,
    ...(await storedOf(device, binary, description)),
  };
  return { ...rest, targets: [target] };
}

/** @type {AfterLaunch} */
const afterLaunch = (result) => {
  if (result?.askedSaver) watchSaver();
};

/**
 * Has the addon put each function in place as a launch needs it, and ask for those that are
 * missing.
 * @param {Result} result @param {readonly BuildDevice[]} devices @param {number} index
 * @param {Home} home @param {Functions} [functions] None for a program that was compiled here.
 */
export function lookAfterFunctions(result, devices, index, { id, sealed, ...home }, functions) {
  const { identity: device, vendor } = devices[index];
  const order = {
    ...home,
    device,
    driverFolder: driverFolder(vendor),
    kernelNames: result.kernelNames,
  };
  const { name, line } = makeRequest(id, order);
  const late = devices.length === 1 ? functions?.late : undefined;
  const { sizes, bytes } = packParts([
    ...[functions?.folder, late?.folder].map((folder) => `${vendor.cacheVariable}/${folder}`),
    ...[
      late?.binary ?? '',
      result.flags.join(' '),
      name,
      sealed ? Buffer.concat([line, sealed]) : line,
    ],
    ...(functions?.files ?? []).flatMap(({ kernel, path, bytes }) => [kernel, ...path, bytes]),
  ]);
  native.lookAfterFunctions(words(result.handle, index, ...sizes), bytes);
  result.watchKernel = () => afterLaunch;
}

/** @type {WeakMap<Target, { isHost: boolean, opened: Opened }>} */
const openedTargets = new WeakMap();

/**
 * All of loading a target that needs no driver.
 * @param {Target} target @param {Pick<BuildDevice, 'identity' | 'vendor' | 'isHost'>} device
 * @param {readonly string[]} flags
 */
export async function openTarget(target, device, flags) {
  const known = openedTargets.get(target);
  if (known && (known.isHost === device.isHost || !known.opened.functions)) return known.opened;
  const folder = driverFolder(device.vendor);
  /** @type {Opened} */
  const opened = device.vendor.open?.(target, device, flags, folder !== undefined) ?? {
    binary: target.binary,
    files: [],
  };
  // If this fails, the driver compiles them again.
  if (folder) await restoreFiles(folder, opened.files).catch(ignore);
  openedTargets.set(target, { isHost: device.isHost, opened });
  return opened;
}

/**
 * Builds checked targets, one for each device.
 * @param {number} context @param {readonly BuildDevice[]} devices @param {Target[]} targets
 * @param {readonly string[]} flags @param {Home[]} homes @param {AbortSignal} [signal]
 */
export async function loadTargets(context, devices, targets, flags, homes, signal) {
  const opened = await Promise.all(
    targets.map((one, index) => openTarget(one, devices[index], flags)),
  );
  const parts = opened.map(({ binary }) => binary);
  const built = await nativeBuild({
    context,
    devices,
    form: C.FORM_BINARY,
    step: C.BUILD_STEP_BUILD,
    flags,
    parts,
    signal,
    isFinal: opened.every(({ isFinal }) => isFinal),
  });
  /** @type {Result} */
  const result = {
    ...built,
    flags,
    logs: targets.map(({ log }) => log),
    description: targets[0],
    stored: targets,
  };
  for (const [index, { functions }] of opened.entries()) {
    if (functions) lookAfterFunctions(result, devices, index, homes[index], functions);
  }
  return result;
}
