// Some drivers compile kernels of their own as a context is made, so the cache keeps those too.
import { digestOf, readFiles, restoreFiles } from '../runtime/files.js';
import { driverFolder } from '../runtime/scratch.js';
import { ignore } from '../runtime/tasks.js';
import { firstKeyOf } from './first-keys.js';
import { contextKeyOf } from './key.js';
import { saveHere } from './save.js';
import { currentVolume, markUsed, readEntry } from './store.js';

/** @import { BuildDevice } from '../vendors/index.js' */

/** @type {Set<string>} */
const contextKeys = new Set();

/** The first hash loads OpenSSL, which is best done while a driver is starting. */
export const warmUp = () => void digestOf('');

/** @param {BuildDevice} device @param {string} key */
async function readContextFiles(device, key) {
  const volume = currentVolume();
  for (const keyOf of [() => key, () => firstKeyOf(device, 'context')]) {
    const candidate = keyOf();
    const entry = candidate && (await readEntry(volume, candidate));
    if (!entry || 'reason' in entry) continue;
    markUsed(volume, candidate);
    return entry.targets[0].driverFiles;
  }
  return undefined;
}

/** @param {BuildDevice} device @param {() => Promise<number>} create */
export async function createThroughCache(device, create) {
  const { listContextFiles } = device.vendor;
  const folder = listContextFiles && driverFolder(device.vendor);
  const key = folder && contextKeyOf(device);
  if (!listContextFiles || !folder || !key || contextKeys.has(key)) return create();
  contextKeys.add(key);
  const stored = await readContextFiles(device, key);
  if (stored) {
    await restoreFiles(folder, stored).catch(ignore);
    return create();
  }

  // The driver checks what each of these was compiled from, so a stray one can do no harm.
  const before = new Set(await listContextFiles(folder));
  const handle = await create();
  await saveHere(currentVolume(), 'context', false, async () => {
    const names = (await listContextFiles(folder)).filter((name) => !before.has(name));
    const driverFiles = await readFiles(folder, names);
    const nothing = {
      binary: new Uint8Array(),
      digest: digestOf(''),
      log: '',
      signatures: {},
      attributes: {},
    };
    const targets = [{ device: device.identity, ...nothing, driverFiles }];
    return names.length > 0
      ? { key, name: 'context', options: [], linked: true, targets }
      : undefined;
  });
  return handle;
}
