// Some drivers compile kernels of their own as a context is made, so the cache keeps those too.
import { digestOf, restoreFiles } from '../backend/files.js';
import { driverFolder } from '../backend/scratch.js';
import { ignore } from '../backend/tasks.js';
import { contextKeyOf } from './key.js';
import { firstKeyOf } from './legacy-keys.js';
import { takeEntry } from './read-ahead.js';
import { saveHere } from './save.js';
import { currentVolume, markUsed } from './store.js';

/** @import { BuildDevice } from '../vendors/index.js' */

/** @type {Set<string>} */
const contextKeys = new Set();

/** @param {BuildDevice} device @param {string} key */
async function readContextFiles(device, key) {
  const volume = currentVolume();
  for (const candidate of [key, firstKeyOf(device, 'context')]) {
    const entry = candidate && (await takeEntry(volume, candidate));
    if (!entry || 'reason' in entry) continue;
    markUsed(volume, candidate);
    return entry.targets[0].driverFiles;
  }
  return undefined;
}

/**
 * The driver is making the context already, and looks for these files only towards the end. If they
 * come too late, it compiles them again.
 * @param {BuildDevice} device @param {Promise<unknown>} made
 */
export async function keepContextFiles(device, made) {
  const { contextFilesIn } = device.vendor;
  const folder = contextFilesIn && driverFolder(device.vendor);
  const key = folder && contextKeyOf(device);
  if (!contextFilesIn || !folder || !key || contextKeys.has(key)) return;
  contextKeys.add(key);
  const stored = await readContextFiles(device, key);
  if (stored) return restoreFiles(folder, stored).catch(ignore);

  await made;
  await saveHere(currentVolume(), 'context', false, async () => {
    const driverFiles = await contextFilesIn(folder);
    if (driverFiles.length === 0) return undefined;
    const noProgram = {
      binary: new Uint8Array(),
      digest: digestOf(''),
      log: '',
      signatures: {},
      attributes: {},
    };
    const targets = [{ device: device.identity, ...noProgram, driverFiles }];
    return { key, name: 'context', options: [], linked: true, targets };
  });
}
