// NVIDIA compiles kernels of its own as a context is made, so the cache keeps those too.
import { restoreDriverFiles, withNewFiles } from '../build/driver-files.js';
import { quirksOf } from '../objects/quirks.js';
import { EntryWriter } from './entry-writer.js';
import { identityOf, keyOf } from './identity.js';
import { saveSoon } from './saver.js';
import { markUsed, readEntry } from './store.js';

/** @type {Set<string>} */
const contextKeys = new Set();

/** @param {import('../objects/device.js').Device} device @param {() => Promise<number>} create */
export async function createThroughCache(device, create) {
  const key = quirksOf(device).compilesForContexts && keyOf(device, 'context');
  if (!key || contextKeys.has(key)) return create();
  contextKeys.add(key);
  const entry = await readEntry(key);
  if (!('reason' in entry)) {
    markUsed(key);
    await restoreDriverFiles(device, entry.targets[0].driverFiles);
  }
  const [handle, names] = await withNewFiles(device, create);
  const target = {
    device: identityOf(device),
    binary: new Uint8Array(),
    log: '',
    signatures: {},
    driverFiles: [],
  };
  const createEntry = async () => [
    { name: 'context', options: [], linked: true, targets: [target] },
  ];
  const slots = [{ key, device, seen: new Set() }];
  if (names.length > 0) {
    saveSoon(new EntryWriter('context', slots, names, 'reason' in entry ? createEntry : undefined));
  }
  return handle;
}
