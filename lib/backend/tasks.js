// Turns the ends of the addon's tasks into settled promises. Just after an enqueue it polls, which
// answers a short command soonest. Then it sleeps until the addon wakes it.
import { builtin } from './builtins.js';
import * as C from './constants.js';
import { createError, driverError } from './errors.js';
import { moveBuffer, transfer } from './move-buffer.js';
import { native } from './native.js';
import { State } from './resource.js';
import { isBun, isDeno } from './runtime.js';

// Not the global ones, which fake timers replace.
export const { setImmediate, setTimeout } = builtin('node:timers');
export const { now: realTime } = Date;

// With more than this in flight, the caller is after throughput, and polling only takes a core.
const MOST_POLLED = 8;
const LONG_TURN_SECONDS = 8e-3;

export const ignore = () => {};

/** @import { Outcome } from './native.js' */

/**
 * Those that have not ended, by handle. A cancelled one stays here after its promise has settled.
 * @type {Map<number, Task>}
 */
export const tasks = new Map();
const ended = new Float64Array(1024);
let unsettledCount = 0;
let isScheduled = false;
let isListening = false;
let immediatesRun = false;
// How long to poll from the next turn on, or 0.
let pollSeconds = 0;
let pollUntil = 0;

/** Work that ends on another thread. */
export class Task extends State {
  /** @type {'pending' | 'complete' | 'failed'} */
  status = 'pending';
  /** @type {(value: any) => void} */
  resolve = ignore;
  /** @type {(reason: unknown) => void} */
  reject = ignore;

  /** @param {number} handle @param {string} [kind] */
  constructor(handle, kind = 'Task') {
    super(kind, handle);
    /** @type {Promise<any>} */
    this.promise = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    tasks.set(handle, this);
    unsettledCount++;
    schedule();
  }

  /**
   * The one place where JS hears that a task has ended.
   * @param {Outcome | undefined} outcome Undefined after a success with no value.
   */
  end(outcome) {
    if (this.status !== 'pending') return;
    this.settle('complete');
    this.resolve(outcome);
  }

  /**
   * For a job that may never end.
   * @param {unknown} error
   */
  giveUp(error) {
    this.settle('failed');
    this.reject(error);
  }

  /** @param {'complete' | 'failed'} status */
  settle(status) {
    this.status = status;
    unsettledCount--;
  }
}

/** Polls for a moment, for something that may end very soon. */
export function pollSoon(isOnGpu = false) {
  pollSeconds = (isOnGpu ? C.GPU_POLL_MICROSECONDS : C.POLL_MICROSECONDS) / 1e6;
  schedule();
}

function sleep() {
  const listens = tasks.size > 0;
  if (listens || isListening) native.sleep(listens, unsettledCount > 0);
  isListening = listens;
}

function schedule() {
  // Even the module's own setImmediate may have been a fake when the package was loaded.
  if (!immediatesRun) sleep();
  if (isScheduled) return;
  isScheduled = true;
  setImmediate(poll);
}

/** @param {boolean} spins Whether to wait some microseconds for an end. */
function deliver(spins) {
  const count = native.collect(ended, spins);
  for (let i = 0; i < count; i++) {
    const handle = Math.abs(ended[i]);
    const outcome = ended[i] < 0 ? native.result(handle) : undefined;
    const task = tasks.get(handle);
    tasks.delete(handle);
    task?.end(outcome);
  }
}

function poll() {
  isScheduled = false;
  immediatesRun = true;
  const now = process.uptime();
  if (pollSeconds) pollUntil = now + pollSeconds;
  pollSeconds = 0;
  const polls = now < pollUntil && tasks.size <= MOST_POLLED;
  deliver(polls && tasks.size > 0);
  if (polls && tasks.size > 0) schedule();
  else sleep();
}

// Node runs wake-ups back to back, so sleeping again at once could keep timers from running.
function wake() {
  deliver(false);
  if (tasks.size > 0) schedule();
  else sleep();
}

native.initialize(createError, wake, moveBuffer, transfer, isBun || isDeno);

/**
 * The value of a job that the addon has started.
 * @param {number} handle
 */
export async function finishOf(handle) {
  /** @type {Outcome | undefined} */
  const outcome = await new Task(handle).promise;
  if (!outcome?.status) return outcome?.value;
  throw driverError(outcome.status, outcome.routine, { detail: outcome.reason });
}

/** Waits a moment, whatever a test runner has done to timers. */
export const pause = () => finishOf(native.pause());

/** Lets timers and I/O run. */
export const nextTurn = () => new Task(native.nextTurn()).promise;

let turnBegan = 0;

/** Whether work that comes in small steps has held the event loop long enough, and should wait. */
function turnIsLong() {
  const now = process.uptime();
  if (turnBegan === 0) {
    turnBegan = now;
    nextTurn().then(() => (turnBegan = 0));
  }
  return now - turnBegan > LONG_TURN_SECONDS;
}

/** Lets the event loop turn, if it has been held for long. */
export async function shareLoop() {
  while (turnIsLong()) await nextTurn();
}
