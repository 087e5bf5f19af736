// The cache's folder: one sealed file for each entry, named by its key. Readers take no lock.
import { builtin } from '../backend/builtins.js';
import { CLError } from '../backend/errors.js';
import { codeOf, writeAtomically } from '../backend/files.js';
import { cacheDir, cacheMaxBytes } from '../backend/settings.js';
import { realTime, setImmediate } from '../backend/tasks.js';
import { FORMAT_VERSION, invalidFile, readSealedBytes, seal, unseal } from './format.js';

const fs = builtin('node:fs/promises');
const { join } = builtin('node:path');

/**
 * @import { Contents } from './format.js'
 * @typedef {{ folder: string, maxBytes: number }} Volume
 * @typedef {{ key: string, path: string, byteLength: number, lastUsed: Date }} StoredFile
 * @typedef {{ reason: 'absent' | 'damaged' | 'unreadable', detail?: string }} Miss
 */

const ENTRY_NAME = /^([0-9a-f]{64})\.clprogram(\.[0-9a-f]{12}\.tmp)?$/;
// No write takes this long, so an older temporary file is a killed writer's.
const ABANDONED_AFTER_MS = 10 * 60_000;
const RECOUNT_AFTER_MS = 60_000;
// Pruning a little further than needed spares the next saves a scan.
const PRUNE_TO = 0.9;

/** @returns {Volume} */
export function currentVolume() {
  const root = cacheDir();
  if (!root)
    throw new TypeError('There is no cache: set NODE_OPENCL_CACHE_DIR, or configure({ cacheDir })');
  return { folder: join(root, `opencl-napi-v${FORMAT_VERSION}`), maxBytes: cacheMaxBytes() };
}

/** @param {Volume} volume @param {string} key */
const pathOf = ({ folder }, key) => join(folder, `${key}.clprogram`);

/** @param {Volume} volume @param {string} key @returns {Promise<Contents | Miss>} */
export async function readEntry(volume, key) {
  const path = pathOf(volume, key);
  try {
    const contents = await unseal(await readSealedBytes(path), path);
    if (contents.key !== key) throw invalidFile(path, 'holds another entry');
    return contents;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(codeOf(error))) return { reason: 'absent' };
    return {
      reason: error instanceof CLError ? 'damaged' : 'unreadable',
      detail: /** @type {Error} */ (error).message,
    };
  }
}

/**
 * Nobody waits for it, so it lets the caller's own work go first.
 * @param {Volume} volume @param {string} key
 */
export function markUsed(volume, key) {
  const now = realTime() / 1000;
  setImmediate(() => fs.utimes(pathOf(volume, key), now, now).catch(() => {}));
}

/**
 * Throws if no entry could be written, before the long work of making one.
 * @param {Volume} volume
 */
export async function checkWritable({ folder }) {
  await fs.mkdir(folder, { recursive: true });
  await fs.access(folder, fs.constants.W_OK);
}

/** @type {Map<string, Promise<boolean>>} */
const writable = new Map();

/**
 * Of a volume that has entries. A mount does not change, so it is asked once.
 * @param {Volume} volume
 */
export function isWritable({ folder }) {
  const answer =
    writable.get(folder) ??
    fs.access(folder, fs.constants.W_OK).then(
      () => true,
      () => false,
    );
  writable.set(folder, answer);
  return answer;
}

/**
 * The files that the cache wrote, least recently used first.
 * @param {Volume} volume @param {(key: string) => boolean} [isWanted]
 */
export async function listEntries({ folder }, isWanted = () => true) {
  const names = await fs.readdir(folder).catch((error) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    return [];
  });
  /** @type {{ entries: StoredFile[], temporaries: StoredFile[] }} */
  const found = { entries: [], temporaries: [] };
  for (const name of names) {
    const [, key, temporary] = ENTRY_NAME.exec(name) ?? [];
    const path = join(folder, name);
    // Another process may remove it at any time.
    const status = key && isWanted(key) ? await fs.lstat(path).catch(() => undefined) : undefined;
    if (!status?.isFile()) continue;
    (temporary ? found.temporaries : found.entries).push({
      key,
      path,
      byteLength: status.size,
      lastUsed: status.mtime,
    });
  }
  found.entries.sort((a, b) => a.lastUsed.getTime() - b.lastUsed.getTime());
  return found;
}

/** @param {StoredFile[]} files */
export const totalBytes = (files) => files.reduce((sum, { byteLength }) => sum + byteLength, 0);

/**
 * Above the volume's size, entries go until `goal` is reached.
 * @param {Volume} volume @param {number} goal
 */
export async function removeOldest(volume, goal) {
  const { maxBytes } = volume;
  const { entries, temporaries } = await listEntries(volume);
  const removed = temporaries.filter(
    ({ lastUsed }) => realTime() - lastUsed.getTime() > ABANDONED_AFTER_MS,
  );
  let keptBytes = totalBytes(entries);
  for (const [index, entry] of keptBytes > maxBytes ? entries.entries() : []) {
    const isNewest = index === entries.length - 1;
    if (keptBytes <= (isNewest ? maxBytes : goal)) break;
    removed.push(entry);
    keptBytes -= entry.byteLength;
  }
  for (const { path } of removed) await fs.rm(path, { force: true });
  return { removed, keptBytes };
}

/**
 * Gives its size, for `keepToSize`. It fails if the folder has been removed, so that a saver which
 * outlives its process does not bring the folder back.
 * @param {Volume} volume @param {Contents} contents
 */
export async function writeEntry(volume, contents) {
  const bytes = await seal(contents);
  await writeAtomically(pathOf(volume, String(contents.key)), bytes);
  return bytes.length;
}

/** @type {Map<string, { bytes: number, countedAt: number }>} */
const estimates = new Map();

/** @param {Volume} volume @param {number} addedBytes */
export async function keepToSize(volume, addedBytes) {
  const estimate = estimates.get(volume.folder) ?? { bytes: 0, countedAt: -Infinity };
  estimates.set(volume.folder, estimate);
  estimate.bytes += addedBytes;
  if (estimate.bytes <= volume.maxBytes && realTime() - estimate.countedAt < RECOUNT_AFTER_MS)
    return;
  // Set first, so that saves which come together share one count.
  Object.assign(estimate, { bytes: 0, countedAt: realTime() });
  const { keptBytes } = await removeOldest(volume, volume.maxBytes * PRUNE_TO);
  estimate.bytes += keptBytes;
}
