// The cache's folder: one sealed file for each entry, named by its key. Readers take no lock.
import { builtin } from '../runtime/builtins.js';
import { CLError } from '../runtime/errors.js';
import { codeOf, writeAtomically } from '../runtime/files.js';
import { cacheDir, cacheMaxBytes } from '../runtime/settings.js';
import { FORMAT_VERSION, invalidFile, readSealed, seal } from './format.js';

const fs = builtin('node:fs/promises');
const { join } = builtin('node:path');

/**
 * @import { Contents } from './format.js'
 * @typedef {{ key: string, path: string, byteLength: number, lastUsed: Date }} StoredFile
 * @typedef {{ reason: 'absent' | 'damaged' | 'unreadable', detail?: string }} Miss
 */

const ENTRY_NAME = /^([0-9a-f]{64})\.clprogram(\.[0-9a-f]{12}\.tmp)?$/;
// No write takes this long, so an older temporary file is a killed writer's.
const ABANDONED_AFTER_MS = 10 * 60_000;
const RECOUNT_AFTER_MS = 60_000;
// Pruning a little further than needed spares the next saves a scan.
const PRUNE_TO = 0.9;

function folder() {
  const root = cacheDir();
  if (!root)
    throw new TypeError('There is no cache: set NODE_OPENCL_CACHE_DIR, or configure({ cacheDir })');
  return join(root, `opencl-napi-v${FORMAT_VERSION}`);
}

/** @param {string} key */
const pathOf = (key) => join(folder(), `${key}.clprogram`);

/** @param {string} key @returns {Promise<Contents | Miss>} */
export async function readEntry(key) {
  const path = pathOf(key);
  try {
    const contents = await readSealed(path);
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
 * On a read-only volume this fails, and nothing is pruned there anyway.
 * @param {string} key
 */
export function markUsed(key) {
  const now = new Date();
  fs.utimes(pathOf(key), now, now).catch(() => {});
}

/** Throws if no entry could be written, before the long work of making one. */
export async function checkWritable() {
  await fs.mkdir(folder(), { recursive: true });
  await fs.access(folder(), fs.constants.W_OK);
}

/** The files that the cache wrote, least recently used first. */
export async function listFiles() {
  const names = await fs.readdir(folder()).catch((error) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    return [];
  });
  /** @type {{ entries: StoredFile[], temporaries: StoredFile[] }} */
  const found = { entries: [], temporaries: [] };
  for (const name of names) {
    const [, key, temporary] = ENTRY_NAME.exec(name) ?? [];
    const path = join(folder(), name);
    // Another process may remove it at any time.
    const status = key ? await fs.lstat(path).catch(() => undefined) : undefined;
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
 * @param {number} maxBytes Above this, entries go until `goal` is reached.
 * @param {number} goal
 */
export async function removeOldest(maxBytes, goal) {
  const { entries, temporaries } = await listFiles();
  const removed = temporaries.filter(
    ({ lastUsed }) => Date.now() - lastUsed.getTime() > ABANDONED_AFTER_MS,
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

const estimate = { bytes: Infinity, countedAt: 0 };

/** @param {Contents & { key: string }} contents */
export async function writeEntry(contents) {
  const bytes = await seal(contents);
  await fs.mkdir(folder(), { recursive: true });
  await writeAtomically(pathOf(contents.key), bytes);
  estimate.bytes += bytes.length;
  if (estimate.bytes > cacheMaxBytes() || Date.now() - estimate.countedAt > RECOUNT_AFTER_MS) {
    estimate.bytes = (await removeOldest(cacheMaxBytes(), cacheMaxBytes() * PRUNE_TO)).keptBytes;
    estimate.countedAt = Date.now();
  }
}
