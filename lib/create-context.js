import { chooseDevice, loadDrivers } from './drivers.js';
import { Context, ContextState } from './objects/context.js';
import { DeviceState, forBuilds } from './objects/device.js';
import { glPropertyWords } from './objects/gl.js';
import { checkOptions, listOf } from './runtime/checks.js';
import { withCallerStack } from './runtime/errors.js';
import { native, words } from './runtime/native.js';
import { stateOf } from './runtime/resource.js';
import { cacheDir } from './runtime/settings.js';
import { finishOf } from './runtime/tasks.js';

/**
 * @import { DeviceFilter } from './drivers.js'
 * @import { Device } from './objects/device.js'
 * @import { GLContext } from './objects/gl.js'
 * @typedef {{ device?: Device | readonly Device[] | DeviceFilter, gl?: GLContext }} ContextOptions
 */

/**
 * A context on the given devices, or on the best one that a filter allows.
 * @param {ContextOptions} [options]
 * @returns {Promise<Context>}
 */
export function createContext(options) {
  let isStarting = true;
  return withCallerStack(async () => {
    try {
      return await create(options, () => isStarting);
    } finally {
      isStarting = false;
    }
  });
}

/** @param {ContextOptions | undefined} options @param {() => boolean} isStarting */
async function create(options, isStarting) {
  const { device, gl } = checkOptions(options, ['device', 'gl']);
  const properties = glPropertyWords(gl);
  const loadCache = async () => {
    const cache = await import('./cache/start.js');
    if (cacheDir()) cache.whileDriversStart(isStarting);
    return cache;
  };
  // The code of builds and the cache loads while the drivers do.
  const [, cache] = await Promise.all([loadDrivers(), loadCache()]);
  const devices =
    device === undefined || typeof device === 'string' ? [chooseDevice(device)] : listOf(device);
  const handles = devices.map((one) => stateOf(one, DeviceState, 'device').handle);
  const createHandle = () =>
    finishOf(native.createContext(words(handles.length, ...handles, ...properties)));
  const handle = await (cacheDir() && devices.length
    ? cache.createThroughCache(forBuilds(devices[0]), createHandle)
    : createHandle());
  return new Context(new ContextState(handle, devices));
}
