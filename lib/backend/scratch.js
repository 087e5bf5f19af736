// The process's private folder, which goes at exit. It holds the headers that a compiler is given,
// and the saver's requests. Drivers keep caches of their own, which they trust and must be able to
// write, so where the package has a cache, or the usual place is not writable, those go here too.
import { builtin } from './builtins.js';
import { codeOf } from './files.js';
import { native } from './native.js';
import { cacheDir } from './settings.js';
import { currentVariables, variablesAtLoad } from './variables.js';

const fs = builtin('node:fs');
const path = builtin('node:path');

const PREFIX = 'opencl-napi-scratch-';
// Younger folders may be about to be claimed.
const ABANDONED_AFTER_MS = 60_000;

/** Whether a path can stand in compiler options, which drivers split and unquote differently. */
export const isPlainPath = (/** @type {string} */ text) => /^[\w./\\:+~@=-]+$/.test(text);

/**
 * Whether the folder can be written, or created.
 * @param {string} folder
 * @returns {boolean}
 */
function canWrite(folder) {
  try {
    fs.accessSync(folder, fs.constants.W_OK | fs.constants.X_OK);
    return fs.statSync(folder).isDirectory();
  } catch (error) {
    const parent = path.dirname(folder);
    return codeOf(error) === 'ENOENT' && parent !== folder && canWrite(parent);
  }
}

/** @param {import('./variables.js').Variables} variables */
function userCacheFolder(variables) {
  const home = variables.get('HOME');
  return variables.get('XDG_CACHE_HOME') || (home === undefined ? '/tmp' : `${home}/.cache`);
}

/**
 * Makes a folder that only this user can enter. Drivers load libraries from it, so a mount that
 * allows code comes first.
 */
export function makePrivateFolder() {
  const variables = currentVariables();
  const bases = [
    ...[builtin('node:os').tmpdir(), '/tmp', '/var/tmp', userCacheFolder(variables)],
    ...[variables.get('HOME') ?? '', '/dev/shm', cacheDir() ?? ''],
  ].filter((base) => path.isAbsolute(base));
  /** @param {string} base */
  const merit = (base) => Number(native.folderAllowsCode(base)) * 2 + Number(isPlainPath(base));
  const ranked = bases.map((base) => ({ base, rank: merit(base) })).sort((a, b) => b.rank - a.rank);
  for (const { base } of ranked) {
    try {
      // It goes into #include lines and options, where a backslash may be taken for an escape.
      return fs.mkdtempSync(path.join(base, PREFIX)).replaceAll(path.sep, '/');
    } catch {
      // Try the next place.
    }
  }
  return undefined;
}

/**
 * Removes what killed processes left behind.
 * @param {string} base
 */
async function removeAbandoned(base) {
  const { lstat, readdir, rm } = builtin('node:fs/promises');
  for (const name of await readdir(base)) {
    if (!name.startsWith(PREFIX)) continue;
    const folder = path.join(base, name);
    const { uid, mtimeMs } = await lstat(folder);
    const old = Date.now() - mtimeMs > ABANDONED_AFTER_MS;
    if (old && uid === (process.getuid?.() ?? uid) && !native.folderIsHeld(folder)) {
      await rm(folder, { recursive: true, force: true });
    }
  }
}

/** Undefined if there is no place for one. */
function claimScratch() {
  const known = native.claimScratch('');
  const made = known ? undefined : makePrivateFolder();
  if (!made) return known;
  const claimed = native.claimScratch(made);
  // Another process may be removing the same folders, and none of it is urgent.
  if (claimed === made) queueMicrotask(() => removeAbandoned(path.dirname(made)).catch(() => {}));
  else fs.rmdirSync(made);
  return claimed;
}

/** It is made at first use, and again if a cleaner has removed it. */
export function scratchFolder() {
  const folder = claimScratch();
  if (folder) return folder;
  throw new Error('No temporary folder can be written. Set TMPDIR to one that can');
}

/**
 * Decides where drivers keep their caches, unless another thread has.
 * @param {boolean} wanted Whether the package will read and write what the drivers cache.
 * @param {{ cacheVariable?: string, neededCacheFolder?: string }[]} vendors
 */
export function redirectDriverCaches(wanted, vendors) {
  if (variablesAtLoad()) return;
  const variables = currentVariables();
  // A parent that was loading its drivers passes its own scratch folder down.
  const free = vendors.filter(
    ({ cacheVariable }) =>
      cacheVariable && (variables.get(cacheVariable)?.includes(PREFIX) ?? true),
  );
  const needsFolder = free.some(
    ({ cacheVariable = '', neededCacheFolder }) =>
      wanted ||
      variables.has(cacheVariable) ||
      (neededCacheFolder && !canWrite(`${userCacheFolder(variables)}/${neededCacheFolder}`)),
  );
  const folder = needsFolder && claimScratch();
  const names = folder ? free.map(({ cacheVariable }) => cacheVariable) : [];
  for (const name of names) fs.mkdirSync(`${folder}/${name}`, { recursive: true });
  native.redirectVariables(names.map((name) => `${name} `).join(''));
}

/**
 * A driver's cache folder, if it is in the scratch folder.
 * @param {{ cacheVariable?: string }} vendor
 */
export function driverFolder({ cacheVariable }) {
  if (!cacheVariable || !variablesAtLoad()?.redirected.includes(cacheVariable)) return undefined;
  const folder = `${scratchFolder()}/${cacheVariable}`;
  fs.mkdirSync(folder, { recursive: true });
  return folder;
}

/**
 * Where a driver that cannot do without a cache folder has it.
 * @param {{ cacheVariable?: string, neededCacheFolder?: string }} vendor
 */
export function neededFolder(vendor) {
  const own = driverFolder(vendor);
  const variables = variablesAtLoad()?.variables;
  const { cacheVariable = '', neededCacheFolder } = vendor;
  if (!neededCacheFolder || !variables) return '';
  return (
    own ?? variables.get(cacheVariable) ?? `${userCacheFolder(variables)}/${neededCacheFolder}`
  );
}
