// Looks over the cache's folder. None of this opens a driver.
import { builtin } from '../backend/builtins.js';
import { cacheMaxBytes } from '../backend/settings.js';
import { isProbe } from '../compile/type-probe.js';
import { sourceNamesOf, vendorOf } from '../vendors/index.js';
import { currentVolume, listEntries, readEntry, removeOldest, totalBytes } from './store.js';

/**
 * @import { Identity } from '../vendors/index.js'
 * @import { StoredFile } from './store.js'
 *
 * @typedef {object} Description
 * @property {string} [name] The source file's name, 'source', or 'context'.
 * @property {Identity} [device]
 * @property {string[]} [kernelNames]
 * @property {string} [problem] Why it cannot be used, in place of the above.
 * @typedef {StoredFile & Description} CacheEntry
 */

/** @returns {Promise<{ entry: CacheEntry, damaged: boolean }[]>} */
async function examine() {
  const volume = currentVolume();
  const examined = [];
  for (const file of (await listEntries(volume)).entries.reverse()) {
    const contents = await readEntry(volume, file.key);
    if (!('reason' in contents)) {
      const [{ device, signatures }] = contents.targets;
      examined.push({
        entry: {
          ...file,
          name: contents.name,
          device,
          kernelNames: sourceNamesOf(vendorOf(device), Object.keys(signatures)).filter(
            (one) => !isProbe(one),
          ),
        },
        damaged: false,
      });
    } else if (contents.reason !== 'absent') {
      examined.push({
        entry: { ...file, problem: contents.detail },
        damaged: contents.reason === 'damaged',
      });
    }
  }
  return examined;
}

export const list = async () => (await examine()).map(({ entry }) => entry);

export async function verify() {
  const entries = await list();
  const damaged = entries.filter(({ problem }) => problem);
  return { ok: damaged.length === 0, checked: entries.length, damaged };
}

export async function prune(maxBytes = cacheMaxBytes()) {
  const damaged = (await examine()).filter((one) => one.damaged).map(({ entry }) => entry);
  for (const { path } of damaged) await builtin('node:fs/promises').rm(path, { force: true });
  const { removed, keptBytes } = await removeOldest({ ...currentVolume(), maxBytes }, maxBytes);
  return {
    removed: damaged.length + removed.length,
    removedBytes: totalBytes([...damaged, ...removed]),
    keptBytes,
  };
}
