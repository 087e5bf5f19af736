// Saves a build. By the time that the caller has the program, its entry is on the volume or in the
// saver's hands, so nothing that the caller's thread does afterwards can lose it. If no saver can
// run, this thread exports later, and `flush` waits for that.
import { driverFolder } from '../backend/scratch.js';
import { ignore } from '../backend/tasks.js';
import { exportBinaries } from '../compile/native-build.js';
import { describeKernels } from '../compile/signatures.js';
import { reportSave } from './diagnostics.js';
import { includeInFlush, requestBuild } from './requests.js';
import { checkWritable, keepToSize, readEntry, writeEntry } from './store.js';
import { entryOf, lookAfterFunctions, storedOf } from './targets.js';

/**
 * @import { Result } from '../compile/native-build.js'
 * @import { Compiled } from '../compile/source-build.js'
 * @import { BuildDevice } from '../vendors/index.js'
 * @import { Attempt } from './cached-build.js'
 * @import { Contents } from './format.js'
 * @import { Volume } from './store.js'
 * @import { Draft } from './targets.js'
 */

/**
 * Reports how it went, and never rejects.
 * @param {Volume} volume @param {string} name @param {boolean} matters See SaveResult.
 * @param {() => Promise<Contents | undefined>} make
 */
export async function saveHere(volume, name, matters, make) {
  const start = process.uptime();
  /** @param {{ key?: string, error?: string }} outcome */
  const report = (outcome) =>
    reportSave({ ...outcome, name, matters, durationMs: (process.uptime() - start) * 1000 });
  try {
    const entry = await make();
    if (!entry) return;
    await checkWritable(volume);
    await keepToSize(volume, await writeEntry(volume, entry));
    report({ key: entry.key });
  } catch (error) {
    report({ error: /** @type {Error} */ (error).message });
  }
}

/**
 * The entry with what the driver has compiled from its binary since, if there is any.
 * @param {Contents} entry @param {BuildDevice} device
 */
async function withNewFiles(entry, device) {
  const [target] = entry.targets;
  const held = new Set(target.driverFiles.map(({ name }) => name));
  const { driverFiles } = await storedOf(device, target.binary, target);
  const added = driverFiles.filter(({ name }) => !held.has(name));
  if (added.length === 0) return undefined;
  return { ...entry, targets: [{ ...target, driverFiles: [...target.driverFiles, ...added] }] };
}

/**
 * For an entry that was saved where the driver's cache folder was off, or was the user's own.
 * @param {Volume} volume @param {readonly BuildDevice[]} devices @param {Contents[]} entries
 */
export async function addMissingFiles(volume, devices, entries) {
  for (const [index, entry] of entries.entries()) {
    const { vendor } = devices[index];
    if (!vendor.filesOf || vendor.slowExport || entry.targets[0].driverFiles.length > 0) continue;
    await saveHere(volume, entry.name, false, () => withNewFiles(entry, devices[index]));
  }
}

/**
 * Has the first launch of each kernel add what the driver compiled for it to the entries.
 * @param {Result} result @param {Volume} volume @param {readonly BuildDevice[]} devices
 * @param {string[]} keys @param {string} name
 */
export function saveAfterLaunches(result, volume, devices, keys, name) {
  const [{ vendor }] = devices;
  if (!vendor.compilesAtFirstLaunch || !driverFolder(vendor)) return;
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  let isWaiting = false;
  async function save() {
    isWaiting = false;
    for (const [index, key] of keys.entries()) {
      await saveHere(volume, name, false, async () => {
        const entry = await readEntry(volume, key);
        return 'reason' in entry ? undefined : withNewFiles(entry, devices[index]);
      });
    }
  }
  result.watchKernel = () => {
    let hasRun = false;
    return () => {
      if (hasRun) return;
      hasRun = true;
      if (!isWaiting) last = includeInFlush(last.then(save));
      isWaiting = true;
    };
  };
}

/**
 * @param {Attempt} attempt @param {Compiled} compiled
 * @param {number} held A handle of the program, which stays open until `saved` resolves.
 * @param {boolean} replaces Whether the entry that is there must go, although it looks sound.
 * @returns {Promise<{ saved: Promise<unknown> }>}
 */
export async function saveBuild({ build, volume, inputs, keys }, compiled, held, replaces) {
  const { devices, source, request } = build;
  const { name } = source;
  const { result, text, builtAt } = compiled;
  // The caller gets these too, so that it sees what a hit will.
  const description = (result.description = describeKernels(result));
  const problem = await checkWritable(volume).catch((error) => error);

  /** @param {BuildDevice} device @param {number} index */
  async function saveFor(device, index) {
    const key = keys[index];
    const home = { name, entry: { volume, key }, changesVolume: true };
    const folder = driverFolder(device.vendor);
    const usesSaver = device.vendor.slowExport && !problem;
    if (usesSaver && folder && device.isHost)
      lookAfterFunctions(result, devices, index, { ...home, id: key });
    if (keys.indexOf(key) !== index) return undefined;

    /** @type {Draft} */
    const draft = {
      ...{ key, name, options: request.flags, linked: true, inputs: inputs[index] },
      ...{ log: result.logs[index], description },
    };
    const exportHere = () =>
      saveHere(volume, name, true, async () => {
        if (problem) throw problem;
        return entryOf(draft, device, (await exportBinaries(held))[index]);
      });
    if (!usesSaver) return void (await exportHere());
    const order = {
      ...home,
      device: device.identity,
      driverFolder: folder,
      build: { draft, builtAt, replaces },
    };
    /** @type {(value: unknown) => void} */
    let resolve = ignore;
    const saved = new Promise((settle) => (resolve = settle));
    await requestBuild(key, order, text, (wasHandled) =>
      resolve(wasHandled || includeInFlush(exportHere())),
    );
    return { saved };
  }

  const saves = await Promise.all(devices.map(saveFor));
  if (!problem) saveAfterLaunches(result, volume, devices, keys, name);
  return { saved: Promise.all(saves.map((one) => one?.saved)) };
}
