// Turns the addon's finished tasks into settled promises. Just after an enqueue it polls, which
// answers a short command soonest; then it sleeps until the addon wakes it.
import { builtin } from './builtins.js';
import { arrayGoneError, createError, driverError, Status } from './errors.js';
import { moveBuffer, transfer } from './move-buffer.js';
import { native } from './native.js';
import { State } from './resource.js';

// Not the global ones, which fake timers replace.
export const { setImmediate, setTimeout } = builtin('node:timers');
export const { now: realTime } = Date;

const POLL_SECONDS = 150e-6;
// With more than this in flight, the caller is after throughput, and polling only takes a core.
const MOST_POLLED = 8;
const LONG_TURN_SECONDS = 8e-3;

export const ignore = () => {};

/** @import { Outcome } from './native.js' */

/** Work that ends on another thread. */
export class Task extends State {
  /** @type {'pending' | 'complete' | 'failed'} */
  status = 'pending';

  /** @type {unknown} */
  error = undefined;
  /** @type {(value: any) => void} */
  resolve = ignore;

  /** @param {number} handle @param {string} [kind] */
  constructor(handle, kind = 'Task') {
    super(kind, handle);
    /** @type {Promise<any>} */
    this.promise = new Promise((resolve) => (this.resolve = resolve));
    pending.set(handle, this);
    schedule();
  }

  /** @param {Outcome | undefined} outcome Undefined after a plain success. */
  settle(outcome) {
    if (outcome?.status) this.fail(() => this.errorOf(outcome));
    else this.succeed(outcome?.value);
  }

  /** @param {unknown} value */
  succeed(value) {
    this.status = 'complete';
    this.resolve(value);
  }

  /** @param {Outcome} outcome @returns {unknown} */
  errorOf({ status, routine }) {
    return status === Status.HOST_MEMORY_GONE ? arrayGoneError() : driverError(status, routine);
  }

  /**
   * The error is made inside a promise chain that ends in this task's promise, so V8 gives it the
   * stack of the caller who awaits. Capturing a stack at each enqueue would cost more than a
   * launch.
   * @param {() => unknown} makeError
   */
  fail(makeError) {
    this.status = 'failed';
    const chainIsLinked = Promise.resolve().then(ignore);
    this.resolve(
      chainIsLinked.then(() => {
        this.error = makeError();
        if (this.isCarried()) this.promise.catch(ignore);
        throw this.error;
      }),
    );
  }

  /** Whether another promise will report its failure, so that its own need not be handled. */
  isCarried() {
    return false;
  }
}

/** @type {Map<number, Task>} */
const pending = new Map();
const finished = new Float64Array(1024);
let scheduled = false;
let sleeping = false;
let restartClock = false;
let pollUntil = 0;

/** Polls for a moment, for something that may end very soon. */
export function watch() {
  restartClock = true;
  schedule();
}

function schedule() {
  if (scheduled) return;
  scheduled = true;
  setImmediate(() => {
    scheduled = false;
    poll();
  });
}

/** @param {boolean} linger */
function deliver(linger) {
  const count = native.collect(finished, linger);
  for (let i = 0; i < count; i++) {
    const handle = Math.abs(finished[i]);
    const outcome = finished[i] < 0 ? native.result(handle) : undefined;
    const task = pending.get(handle);
    pending.delete(handle);
    task?.settle(outcome);
  }
}

function poll() {
  const now = process.uptime();
  if (restartClock) pollUntil = now + POLL_SECONDS;
  restartClock = false;
  const polling = now < pollUntil && pending.size <= MOST_POLLED;
  deliver(polling && pending.size > 0);
  if (pending.size === 0) {
    if (sleeping) native.sleep(false);
    sleeping = false;
    return;
  }
  if (polling) schedule();
  else if (native.sleep(true)) sleeping = true;
  else schedule();
}

native.initialize(createError, poll, moveBuffer, transfer);

/**
 * The value of a job that the addon has started.
 * @param {number} handle
 */
export const finishOf = (handle) => new Task(handle).promise;

/**
 * Lets timers and I/O run.
 * @returns {Promise<void>}
 */
export const nextTurn = () => new Promise((resolve) => setImmediate(resolve));

let turnBegan = 0;

/** Whether work that comes in small steps has held the event loop long enough, and should wait. */
export function turnIsLong() {
  const now = process.uptime();
  if (turnBegan === 0) {
    turnBegan = now;
    setImmediate(() => (turnBegan = 0));
  }
  return now - turnBegan > LONG_TURN_SECONDS;
}
