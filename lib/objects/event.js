import { checkSize } from '../backend/checks.js';
import { CLError, driverError, Status } from '../backend/errors.js';
import { native } from '../backend/native.js';
import { Resource, stateOf } from '../backend/resource.js';
import { ignore, Task, watch } from '../backend/tasks.js';

/**
 * @import { Context } from './context.js'
 * @import { CommandQueue } from './queue.js'
 *
 * @typedef {{ queued: bigint, submit: bigint, start: bigint, end: bigint }} Times
 * @typedef {Times & { duration: number }} Profile The device's clock and the run time, in
 *   nanoseconds.
 * @typedef {'run' | 'read' | 'write' | 'copy' | 'fill' | 'map' | 'unmap' | 'migrate' | 'marker' |
 *   'barrier' | 'acquire-gl' | 'release-gl' | 'user'} CommandType
 */
/** @template T @typedef {Promise<T> & { event: Event }} Enqueued */

/** A command, or a user event. */
export class EventState extends Task {
  /** @type {Times | undefined} */
  times = undefined;
  /**
   * The failure that this one follows from, if it is not its own.
   * @type {EventState | undefined}
   */
  origin = undefined;
  /** The call and status of its own failure. All that waited for one hidden command share them. */
  fault = '';
  /** Commands that wait for it, until it ends. @type {EventState[] | undefined} */
  waiters = undefined;

  /**
   * @param {number} handle
   * @param {CommandType} type
   * @param {Context} context
   * @param {CommandQueue | null} queue
   */
  constructor(handle, type, context, queue) {
    super(handle, queue ? 'Event' : 'UserEvent');
    this.type = type;
    this.context = context;
    this.queue = queue;
  }

  shown() {
    return ['commandType', 'status', 'profile'];
  }

  /** @param {EventState} waiter */
  addWaiter(waiter) {
    if (this.status === 'failed') this.promise.catch(ignore);
    else if (this.status === 'pending') (this.waiters ??= []).push(waiter);
  }

  // The handle closes when the command ends, whatever becomes of the Event.
  attach() {}

  release() {
    this.released = true;
  }
}

/** A user event's state, which the package also uses on its own to hold a queue. */
export class Gate extends EventState {
  static expected = 'UserEvent';

  /** @type {'complete' | 'failed' | undefined} */
  setTo = undefined;

  /** @param {number} ownerHandle Of a context or a queue. @param {Context} context */
  constructor(ownerHandle, context) {
    super(native.createUserEvent(ownerHandle), 'user', context, null);
  }

  /** @param {'complete' | 'failed'} status @param {unknown} [error] */
  set(status, error) {
    if (this.setTo) return;
    this.setTo = status;
    this.error = error;
    unset.delete(this);
    native.setUserEvent(this.handle, status === 'complete');
    watch();
  }

  /** @param {string} what @param {unknown} [cause] */
  abandon(what, cause) {
    if (this.setTo) return;
    this.set(
      'failed',
      new CLError(`The user event ${what}`, { code: 'OPENCL_USER_EVENT_FAILED', cause }),
    );
  }

  addWaiter() {}

  // Whoever set it knows.
  isCarried() {
    return true;
  }

  errorOf() {
    return this.error;
  }

  release() {
    super.release();
    this.abandon('was released before it was set');
  }
}

const TIME_QUERIES = /** @type {const} */ (['queued', 'submit', 'start', 'end']);

export class Event extends Resource {
  /** @returns {Context} */
  get context() {
    return stateOf(this, EventState).context;
  }

  /**
   * Null for a user event.
   * @returns {CommandQueue | null}
   */
  get queue() {
    return stateOf(this, EventState).queue;
  }

  get commandType() {
    return stateOf(this, EventState).type;
  }

  get status() {
    const state = stateOf(this, EventState);
    return (state instanceof Gate && state.setTo) || state.status;
  }

  /**
   * Once the command is done, on a profiling queue.
   * @returns {Profile | undefined}
   */
  get profile() {
    const { times } = stateOf(this, EventState);
    return times && { ...times, duration: Number(times.end - times.start) };
  }

  /**
   * Settles as the command does.
   * @returns {Promise<void>}
   */
  wait() {
    return stateOf(this, EventState).promise.then(ignore);
  }

  /**
   * Answers the status and profiling queries. The driver's event goes when its command ends.
   * @param {number} code
   */
  getInfo(code) {
    const time = stateOf(this, EventState).times?.[TIME_QUERIES[checkSize(code, 'code') - 0x1280]];
    if (time !== undefined) return BigUint64Array.of(time).buffer;
    if (code !== 0x11d3) throw driverError(Status.INVALID_VALUE, 'clGetEventInfo');
    return Int32Array.of({ pending: 3, complete: 0, failed: Status.DEPENDENCY_FAILED }[this.status])
      .buffer;
  }
}

/** @type {Set<Gate>} */
const unset = new Set();
/** @type {FinalizationRegistry<Gate> | undefined} */
let collected;

/** An event that commands can wait for, and that the program sets. */
export class UserEvent extends Event {
  complete() {
    this.#unset().set('complete');
  }

  /**
   * Rejects everything that waits for it.
   * @param {unknown} [reason] Becomes the errors' cause.
   */
  fail(reason) {
    this.#unset().abandon('was failed', reason);
  }

  #unset() {
    const gate = stateOf(this, Gate);
    if (gate.setTo) throw new TypeError(`The UserEvent is already ${gate.setTo}`);
    collected?.unregister(this);
    return gate;
  }
}

/** @param {Context} context @param {number} contextHandle */
export function createUserEvent(context, contextHandle) {
  if (!collected) {
    collected = new FinalizationRegistry((gate) => gate.abandon('was collected before it was set'));
    process.on('beforeExit', () => {
      for (const gate of unset)
        gate.abandon('was never set, and nothing is left that could set it');
    });
  }
  const gate = new Gate(contextHandle, context);
  const event = new UserEvent(gate);
  unset.add(gate);
  collected.register(event, gate, event);
  return event;
}
