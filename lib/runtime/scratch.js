// Drivers keep caches of their own, which they trust and must be able to write. Where the package
// has a cache, or the usual place is not writable, they get a private folder that goes at exit.
import { builtin } from './builtins.js';
import { codeOf } from './files.js';
import { native } from './native.js';

const fs = builtin('node:fs');
const path = builtin('node:path');

const PREFIX = 'opencl-napi-scratch-';
const VARIABLES = /** @type {const} */ (['POCL_CACHE_DIR', 'CUDA_CACHE_PATH']);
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

function userCacheFolder() {
  const { XDG_CACHE_HOME, HOME } = process.env;
  return XDG_CACHE_HOME || (HOME === undefined ? '/tmp' : `${HOME}/.cache`);
}

/**
 * Makes a folder that only this user can enter. PoCL loads libraries from it, so a mount that
 * allows code comes first.
 * @param {string[]} [lastResorts]
 */
export function makePrivateFolder(lastResorts = []) {
  const { HOME = '' } = process.env;
  const usual = [
    builtin('node:os').tmpdir(),
    '/tmp',
    '/var/tmp',
    userCacheFolder(),
    HOME,
    '/dev/shm',
  ];
  /** @param {string} base */
  const merit = (base) => Number(native.folderAllowsCode(base)) * 2 + Number(isPlainPath(base));
  const bases = [...usual, ...lastResorts].filter((base) => path.isAbsolute(base));
  for (const base of bases.sort((a, b) => merit(b) - merit(a))) {
    try {
      return fs.mkdtempSync(path.join(base, PREFIX));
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

/**
 * A parent that was loading its drivers passes its own scratch folder down.
 * @param {string} name
 */
const isSetByUser = (name) =>
  process.env[name] !== undefined && !process.env[name].includes(PREFIX);

/**
 * Decides where drivers keep their caches, unless another thread has.
 * @param {boolean} wanted Whether the package will read and write what the drivers cache.
 * @param {string | null} cacheDir
 */
export function prepareScratch(wanted, cacheDir) {
  if (native.getScratch()) return;
  const variables = VARIABLES.filter((name) => !isSetByUser(name));
  // PoCL reports no devices if it cannot write.
  const homeless =
    variables.includes('POCL_CACHE_DIR') && !canWrite(`${userCacheFolder()}/pocl/kcache`);
  const inherited = variables.some((name) => process.env[name]);
  const needed = wanted || homeless || inherited;
  const folder = needed ? makePrivateFolder(cacheDir ? [cacheDir] : []) : undefined;
  if (!folder) {
    native.claimScratch('', '');
    return;
  }
  for (const name of variables) fs.mkdirSync(path.join(folder, name));
  if (native.claimScratch(folder, variables.map((name) => `${name} `).join('')).folder === folder) {
    // Another process may be removing the same folders, and none of it is urgent.
    queueMicrotask(() => removeAbandoned(path.dirname(folder)).catch(() => {}));
  } else {
    fs.rmSync(folder, { recursive: true });
  }
}

export const scratchFolder = () => native.getScratch()?.folder || undefined;

/**
 * The folder that a driver was given through `variable`, if any.
 * @param {string} variable
 */
export function driverFolder(variable) {
  const scratch = native.getScratch();
  const given = scratch?.variables.split(' ').includes(variable);
  return scratch && given ? `${scratch.folder}/${variable}` : undefined;
}
