// When the daemon of a remote device ends, the driver ends none of the commands and calls that were
// waiting for it. So they stay in the driver, with all the memory that it might still write, and
// only their promises are settled.
import * as C from '../backend/constants.js';
import { driverError } from '../backend/errors.js';
import { native } from '../backend/native.js';
import { pollSoon, setTimeout, tasks } from '../backend/tasks.js';
import { cancel, Command } from '../commands/command.js';
import { EventState } from '../state/event.js';

/**
 * @import { ContextState } from '../state/context.js'
 * @import { Device } from './device.js'
 */

const WATCH_MS = 100;

/** @type {Set<Device>} */
const devices = new Set();
/** @type {Set<WeakRef<ContextState>>} */
const contexts = new Set();
let hasLostOne = false;

function settleStranded() {
  const error = driverError(C.CL_DEVICE_NOT_AVAILABLE, 'clGetDeviceInfo', {
    detail: 'the connection to the remote device was lost',
  });
  for (const context of Array.from(contexts, (reference) => reference.deref())) {
    if (context && native.isStranded(context.handle)) context.lose(error);
  }
  const stranded = [...tasks.values()].filter(
    ({ status, handle }) => status === 'pending' && native.isStranded(handle),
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
  hasLostOne ||= [...devices].some((device) => !device.available);
  if (hasLostOne) settleStranded();
  setTimeout(look, WATCH_MS).unref();
}

/** @param {readonly Device[]} remote @param {Promise<ContextState>} made A context on them. */
export function watchDevices(remote, made) {
  if (remote.length === 0) return;
  if (devices.size === 0) setTimeout(look, WATCH_MS).unref();
  for (const device of remote) devices.add(device);
  made.then(
    (context) => contexts.add(new WeakRef(context)),
    () => {},
  );
}
