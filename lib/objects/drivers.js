// Loads the drivers on first use, and chooses among their devices.
import { checkText } from '../backend/checks.js';
import { CLError } from '../backend/errors.js';
import { watchExit } from '../backend/exit.js';
import { native } from '../backend/native.js';
import { redirectDriverCaches } from '../backend/scratch.js';
import { cacheDir, fixSettings } from '../backend/settings.js';
import { finishOf } from '../backend/tasks.js';
import { VENDORS } from '../vendors/index.js';
import { brokenDrivers, describeBroken } from './broken-drivers.js';
import { Device, DeviceState } from './device.js';
import { Platform, PlatformState } from './platform.js';

/** @typedef {'gpu' | 'cpu' | 'accelerator' | 'custom' | (string & {})} DeviceFilter */

const TYPES_BEST_FIRST = ['gpu', 'accelerator', 'cpu', 'custom'];
// They claim many compute units, or to be a GPU, and are far slower than a CPU driver.
const SOFTWARE = /llvmpipe|softpipe|lavapipe|SwiftShader|Basic Render Driver|Oclgrind/i;
const INSTALL_DRIVER =
  "Install your GPU maker's OpenCL driver, or PoCL for the CPU (Debian and Ubuntu: " +
  '`apt-get install pocl-opencl-icd`). In a container, /etc/OpenCL/vendors needs an .icd file ' +
  'that names the driver.';

/** @type {string | undefined} */
let library;
/** @type {{ failure: string, platforms: Platform[] } | undefined} */
let found;

/** @param {boolean} [keepsDriverWork] */
export function prepareDrivers(keepsDriverWork = false) {
  if (library === undefined) {
    fixSettings();
    redirectDriverCaches(keepsDriverWork || cacheDir() !== null, VENDORS);
    watchExit();
    library = process.env.NODE_OPENCL_LIBRARY ?? '';
  }
  return library;
}

function list() {
  if (found) return found;
  const { failure, platforms: listed } = native.listPlatforms(prepareDrivers());
  const wrapped = listed.map(({ handle, devices: handles }) => {
    const state = new PlatformState(handle);
    const platform = new Platform(state);
    state.devices = handles.map((device) => new Device(new DeviceState(device, platform, null)));
    return platform;
  });
  return (found = { failure, platforms: wrapped });
}

/** Loads the drivers off the JS thread. */
export async function loadDrivers() {
  if (!found) await finishOf(native.startLoading(prepareDrivers()));
  list();
}

/** Every installed platform. The first use of a driver blocks while it loads. */
export const platforms = () => [...list().platforms];

/**
 * A remote device that has gone does not.
 * @param {Device} device
 */
function answers(device) {
  try {
    return typeof device.name === 'string';
  } catch {
    return false;
  }
}

/**
 * Every device, or those that a filter names.
 * @param {DeviceFilter} [filter]
 * @returns {Device[]}
 */
export function devices(filter) {
  const wanted = filter === undefined ? '' : checkText(filter, 'filter').trim().toLowerCase();
  const all = platforms()
    .flatMap((platform) => platform.devices)
    .filter(answers);
  if (TYPES_BEST_FIRST.includes(wanted)) return all.filter((device) => device.type === wanted);
  const [, platform, device] = /^(\d+):(\d+)$/.exec(wanted) ?? [];
  if (platform) return platforms()[+platform]?.devices.slice(+device, +device + 1) ?? [];
  return all.filter((one) =>
    [one.name, one.platform.name].some((name) => name.toLowerCase().includes(wanted)),
  );
}

/** @param {Device} a @param {Device} b */
const betterFirst = (a, b) =>
  Number(SOFTWARE.test(a.name)) - Number(SOFTWARE.test(b.name)) ||
  TYPES_BEST_FIRST.indexOf(a.type) - TYPES_BEST_FIRST.indexOf(b.type) ||
  // A GPU with memory of its own is a discrete one.
  (a.type === 'gpu' ? Number(a.hostUnifiedMemory) - Number(b.hostUnifiedMemory) : 0) ||
  (a.type === 'cpu' ? b.maxComputeUnits - a.maxComputeUnits : 0);

/** @param {Device} device */
const describe = (device) =>
  answers(device)
    ? `${device.name} (${device.type}${device.available ? '' : ', not available'})`
    : '(it has gone)';

/** @param {string} request */
function nothingToChoose(request) {
  const { failure } = list();
  if (failure) {
    const remedy = library
      ? 'Correct NODE_OPENCL_LIBRARY, or unset it.'
      : 'Install an OpenCL ICD loader and a driver (Debian and Ubuntu: ' +
        '`apt-get install ocl-icd-libopencl1 pocl-opencl-icd`).';
    return new CLError(`No OpenCL loader was found (${failure}). ${remedy}`, {
      code: 'OPENCL_NO_LOADER',
    });
  }
  const advice = [INSTALL_DRIVER, ...brokenDrivers().map(describeBroken)].join('\n');
  if (platforms().length === 0) {
    return new CLError(`The OpenCL loader found no platform. ${advice}`, {
      code: 'OPENCL_NO_PLATFORM',
    });
  }
  const lines = platforms().flatMap((platform, p) => [
    `  platform ${p}: ${platform.name}${platform.devices.length ? '' : ' (no devices)'}`,
    ...platform.devices.map((device, d) => `    ${p}:${d} ${describe(device)}`),
  ]);
  return new CLError(`No OpenCL device ${request}. Found:\n${lines.join('\n')}\n${advice}`, {
    code: 'OPENCL_NO_DEVICE',
  });
}

/**
 * The best device that the filter, or else NODE_OPENCL_DEVICE, allows.
 * @param {string} [filter]
 */
export function chooseDevice(filter) {
  const wanted = filter ?? process.env.NODE_OPENCL_DEVICE;
  const [best] = devices(wanted)
    .filter((device) => device.available)
    .sort(betterFirst);
  if (best) return best;
  const from = filter === undefined ? ' (from NODE_OPENCL_DEVICE)' : '';
  throw nothingToChoose(wanted ? `matches '${wanted}'${from}` : 'is available');
}
