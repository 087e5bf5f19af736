import { checkSize } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { CLError, driverError } from '../backend/errors.js';
import { native } from '../backend/native.js';
import { Resource, stateOf } from '../backend/resource.js';
import { ignore, pollSoon } from '../backend/tasks.js';
import { EventState } from '../state/event.js';

/**
 * @import { Context } from './context.js'
 * @import { CommandQueue } from './queue.js'
 *
 * @typedef {{ queued: bigint, submit: bigint, start: bigint, end: bigint }} Times
 * @typedef {Times & { duration: number }} Profile The device's clock and the run time, in
 *   nanoseconds.
 * @typedef {keyof typeof import('../commands/enqueue.js').COMMAND_TYPES | 'user'} CommandType
 */
/** @template T @typedef {Promise<T> & { event: Event }} Enqueued */

class UserEventState extends EventState {
  static expected = 'UserEvent';

  /** @type {'complete' | 'failed' | undefined} */
  setTo = undefined;

  /** @param {'complete' | 'failed'} status @param {unknown} [error] */
  set(status, error) {
    this.setTo = status;
    this.error = error;
    unset.delete(this);
    native.setUserEvent(this.handle, status === 'complete');
    pollSoon();
  }

  /** @param {string} what @param {unknown} [cause] */
  abandon(what, cause) {
    if (this.setTo) return;
    const message = `The user event ${what}`;
    this.set('failed', new CLError(message, { code: 'OPENCL_USER_EVENT_FAILED', cause }));
  }

  /** @param {import('../backend/native.js').Outcome | undefined} outcome */
  end(outcome) {
    if (!outcome?.status) return super.end(undefined);
    this.passOn(outcome, this);
    this.settle('failed');
    // Whoever set it knows.
    this.promise.catch(ignore);
    this.reject(this.error);
  }

  release() {
    super.release();
    this.abandon('was released before it was set');
  }
}

/**
 * The promise that the caller gets.
 * @param {EventState} command
 * @returns {Enqueued<any>}
 */
export function withEvent(command) {
  const promise = /** @type {Enqueued<any>} */ (command.promise);
  promise.event = new Event(command);
  return promise;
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
    return (state instanceof UserEventState && state.setTo) || state.status;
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
    const time = stateOf(this, EventState).times?.[
      TIME_QUERIES[checkSize(code, 'code') - C.CL_PROFILING_COMMAND_QUEUED]
    ];
    if (time !== undefined) return BigUint64Array.of(time).buffer;
    if (code !== C.CL_EVENT_COMMAND_EXECUTION_STATUS)
      throw driverError(C.CL_INVALID_VALUE, 'clGetEventInfo');
    return Int32Array.of(
      {
        pending: C.CL_QUEUED,
        complete: C.CL_COMPLETE,
        failed: C.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
      }[this.status],
    ).buffer;
  }
}

/** @type {Set<UserEventState>} */
const unset = new Set();
/** @type {FinalizationRegistry<UserEventState> | undefined} */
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
    const state = stateOf(this, UserEventState);
    if (state.setTo) throw new TypeError(`The UserEvent is already ${state.setTo}`);
    collected?.unregister(this);
    return state;
  }
}

/** @param {Context} context @param {number} contextHandle */
export function createUserEvent(context, contextHandle) {
  if (!collected) {
    collected = new FinalizationRegistry((state) =>
      state.abandon('was collected before it was set'),
    );
    process.on('beforeExit', () => {
      for (const state of unset)
        state.abandon('was never set, and nothing is left that could set it');
    });
  }
  const state = new UserEventState(native.createUserEvent(contextHandle), 'user', context, null);
  const event = new UserEvent(state);
  unset.add(state);
  collected.register(event, state, event);
  return event;
}
