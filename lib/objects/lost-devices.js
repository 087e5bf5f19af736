// When one daemon ends, the others stop serving this process too, and the driver ends none of the
// commands and calls that were waiting. So they stay in the driver, with all the memory that it
// might still write, and only their promises are settled.
import * as C from '../backend/constants.js';
import { driverError } from '../backend/errors.js';
import { native } from '../backend/native.js';
import { ignore, pollSoon, setTimeout, tasks } from '../backend/tasks.js';
import { cancel, Command } from '../commands/command.js';
import { EventState } from '../state/event.js';
import { lostDevices } from './device-info.js';
import { isRemote } from './device.js';

/**
 * @import { ContextState } from '../state/context.js'
 * @import { Device } from './device.js'
 */

const WATCH_MS = 100;

/** @type {Set<Device>} */
const devices = new Set();
/** @type {Set<WeakRef<ContextState>>} */
const contexts = new Set();

function settleStranded() {
  const error = driverError(C.CL_DEVICE_NOT_AVAILABLE, 'clGetDeviceInfo', {
    detail: 'the connection to a remote device was lost',
  });
  for (const reference of contexts) reference.deref()?.lose(error);
  const stranded = [...tasks.values()].filter(
    ({ status, handle }) => status === 'pending' && native.needsDaemons(handle),
  );
  if (stranded.length === 0) return;
  cancel(
    stranded.filter((task) => task instanceof Command),
    error,
  );
  for (const job of stranded.filter((task) => !(task instanceof EventState))) job.giveUp(error);
  pollSoon();
}

function look() {
  for (const reference of contexts) {
    if (reference.deref()?.released !== false) contexts.delete(reference);
  }
  if ([...devices].some((device) => !device.available)) {
    for (const device of devices) lostDevices.add(device);
    settleStranded();
  }
  setTimeout(look, WATCH_MS).unref();
}

/** @param {readonly Device[]} used @param {Promise<ContextState>} made A context on them. */
export function watchDevices(used, made) {
  if (!used.some(isRemote)) return;
  if (devices.size === 0) setTimeout(look, WATCH_MS).unref();
  for (const device of used[0].platform.devices) {
    if (!device.available || isRemote(device)) devices.add(device);
  }
  made.then((context) => contexts.add(new WeakRef(context)), ignore);
}
