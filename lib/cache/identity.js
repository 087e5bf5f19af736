// What decides whether a binary fits a device, and what a cache entry's key covers.
import { rootOf } from '../objects/device.js';
import { builtin } from '../runtime/builtins.js';

/**
 * @import { Device } from '../objects/device.js'
 * @typedef {Record<'platform' | 'platformVersion' | 'name' | 'vendor' | 'version' |
 *   'driverVersion', string>} Identity
 */

// Whole families count unless known to be harmless, so that a new variable is a miss and not stale.
const DRIVER_VARIABLES =
  /^(POCL_|OCLGRIND_|CUDA_(FORCE|DISABLE)_|_*NV(VM|_NVVM|_OPENCL)|AMD_(OCL|COMGR)_|HSA_OVERRIDE_|IGC_|NEO|CL_CONFIG_|Override|RUSTICL_|CLOVER_|CLVK_)/;
const HARMLESS_VARIABLES =
  /^POCL_(CACHE_DIR|KERNEL_CACHE|DEVICES|DEBUG|AFFINITY|TRACING.*|SIG.*|MEMORY_LIMIT|BINARY_SPECIALIZE_WG|MAX_PTHREAD_COUNT|PTHREAD_MIN_THREADS|CPU_M.._CU_COUNT|MAX_COMPUTE_UNITS)$/;
// Flags that bring in files by other ways than -I.
const READS_FILES =
  /(^|\s)"?(@|-I|--?i[a-z]|-Xclang|-Wp,|--sysroot|-f[\w-]*(module|profile|plugin)|-D\S*__has_)/;

/** @param {Device} device @returns {Identity} */
export function identityOf(device) {
  const { platform, name, vendor, version, driverVersion } = rootOf(device);
  return {
    platform: platform.name,
    platformVersion: platform.version,
    name,
    vendor,
    version,
    driverVersion,
  };
}

/** @param {Identity} identity @param {Identity} other */
export const isSameDevice = (identity, other) =>
  Object.entries(identity).every(([field, value]) => Reflect.get(other, field) === value);

/** @param {Identity} identity */
export const describeDevice = ({ name, platform, platformVersion, driverVersion }) =>
  `${name} (driver ${driverVersion}; ${platform}, ${platformVersion})`;

const readVariables = () =>
  Object.keys(process.env)
    .filter((name) => DRIVER_VARIABLES.test(name) && !HARMLESS_VARIABLES.test(name))
    .sort()
    .map((name) => `${name}= ${process.env[name]}`);

// This module loads with the drivers.
const variablesAtLoad = readVariables();

/**
 * Why the flags or the environment make a key unreliable, if they do.
 * @param {readonly string[]} flags
 */
export function doubtAbout(flags) {
  if (String(readVariables()) !== String(variablesAtLoad))
    return "a driver's variable changed after it was loaded";
  const reader = [...flags, ...variablesAtLoad].find((text) => READS_FILES.test(text));
  return reader && `${reader} may read files that cannot be followed`;
}

/** @param {unknown[]} parts */
export const digestOf = (...parts) =>
  builtin('node:crypto').createHash('sha256').update(JSON.stringify(parts)).digest('hex');

/** @param {Device} device @param {string} subject A digest of what is built for it. */
export const keyOf = (device, subject) =>
  digestOf(identityOf(device), [...rootOf(device).extensions], variablesAtLoad, subject);
