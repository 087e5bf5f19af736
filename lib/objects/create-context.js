import { checkFlag, checkOptions, listOf } from '../backend/checks.js';
import { withCallerStack } from '../backend/errors.js';
import { native, words } from '../backend/native.js';
import { stateOf } from '../backend/resource.js';
import { cacheDir } from '../backend/settings.js';
import { finishOf } from '../backend/tasks.js';
import { ContextState } from '../state/context.js';
import { Context } from './context.js';
import { DeviceState, forBuilds } from './device.js';
import { chooseDevice, loadDrivers } from './drivers.js';
import { glPropertyWords } from './gl.js';
import { watchDevices } from './lost-devices.js';

/**
 * @import { DeviceFilter } from './drivers.js'
 * @import { Device } from './device.js'
 * @import { GLContext } from './gl.js'
 * @typedef {{ device?: Device | readonly Device[] | DeviceFilter, gl?: GLContext, profiling?: boolean }} ContextOptions
 */

/**
 * A context on the given devices, or on the best one that a filter allows.
 * @param {ContextOptions} [options]
 * @returns {Promise<Context>}
 */
export function createContext(options) {
  return withCallerStack(async () => {
    const { device, gl, profiling } = checkOptions(options, ['device', 'gl', 'profiling']);
    const profiles = checkFlag(profiling, 'profiling');
    const starting = start(device, glPropertyWords(gl));
    const made = starting.then(({ making }) => making);
    // The code of builds and the cache loads while the driver works.
    const help = async () => {
      const { helpStart } = await import('../cache/start.js');
      if (!cacheDir()) return;
      const chosen = starting.then(({ devices }) => forBuilds(devices[0]));
      await helpStart(chosen, made);
    };
    const [state] = await Promise.all([made, help()]);
    return new Context(Object.assign(state, { profiling: profiles }));
  });
}

/**
 * Resolves as soon as the driver has begun to make the context.
 * @param {ContextOptions['device']} device @param {number[]} properties
 */
async function start(device, properties) {
  await loadDrivers();
  const devices =
    device === undefined || typeof device === 'string' ? [chooseDevice(device)] : listOf(device);
  const handles = devices.map((one) => stateOf(one, DeviceState, 'device').handle);
  const memory = Math.min(process.constrainedMemory?.() || Infinity, Number.MAX_SAFE_INTEGER);
  const request = words(memory, handles.length, ...handles, ...properties);
  const making = finishOf(native.createContext(request)).then(
    (handle) => new ContextState(handle, devices),
  );
  watchDevices(devices, making);
  return { devices, making };
}
