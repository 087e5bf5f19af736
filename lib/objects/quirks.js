// What particular drivers need of builds and of the cache. src/runtime/scope.h has the addon's.
import { rootOf } from './device.js';

/**
 * @typedef {object} Quirks
 * @property {string} [cacheVariable] Names the folder where it keeps what it compiles.
 * @property {boolean} [anonymousCacheFiles] Their names say nothing of the program.
 * @property {boolean} [compilesForContexts] It compiles kernels of its own as a context is made.
 * @property {boolean} [exportStallsLaunches] It exports under a lock that each launch needs.
 * @property {boolean} [linkDropsArgumentInfo] Unless it is asked for again.
 * @property {boolean} [takesValuesOfAnySize] For a struct, or in PoCL 3.1 for a typedef.
 */

/** @type {Map<string, Quirks>} */
const BY_PLATFORM = new Map([
  [
    'Portable Computing Language',
    {
      cacheVariable: 'POCL_CACHE_DIR',
      exportStallsLaunches: true,
      linkDropsArgumentInfo: true,
      takesValuesOfAnySize: true,
    },
  ],
  [
    'NVIDIA CUDA',
    { cacheVariable: 'CUDA_CACHE_PATH', anonymousCacheFiles: true, compilesForContexts: true },
  ],
]);

/** @param {import('./device.js').Device} device */
export const quirksOf = (device) => BY_PLATFORM.get(rootOf(device).platform.name) ?? {};
