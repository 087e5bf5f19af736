import { checkOptions, checkPath, checkSize } from './checks.js';

/** @type {{ cacheDir?: string | null, cacheMaxBytes: number }} */
const settings = { cacheMaxBytes: 2 ** 30 };
let fixed = false;

/**
 * Changes settings. Call it before the first use of a driver.
 * @param {{ cacheDir?: string | URL | null, cacheMaxBytes?: number }} options
 */
export function configure(options) {
  const given = checkOptions(options, ['cacheDir', 'cacheMaxBytes']);
  const { cacheDir: folder, cacheMaxBytes: limit = settings.cacheMaxBytes } = given;
  checkSize(limit, 'cacheMaxBytes');
  if (folder !== undefined) {
    const path = folder === null ? null : checkPath(folder, 'cacheDir');
    if (fixed && path !== cacheDir()) {
      throw new TypeError(
        'cacheDir cannot change once a driver is in use, since drivers choose their own cache ' +
          'folders as they load. Call configure() first',
      );
    }
    settings.cacheDir = path;
  }
  settings.cacheMaxBytes = limit;
}

/** The cache's folder, or null if nothing is to be saved. */
export function cacheDir() {
  if (settings.cacheDir !== undefined) return settings.cacheDir;
  const variable = process.env.NODE_OPENCL_CACHE_DIR;
  return variable ? checkPath(variable, 'NODE_OPENCL_CACHE_DIR') : null;
}

export const cacheMaxBytes = () => settings.cacheMaxBytes;

/** For the moment when drivers load. */
export function fixSettings() {
  settings.cacheDir = cacheDir();
  fixed = true;
}
