// The one path of every enqueue: its wait list, its promise, and who reports its failure.
import { rootOf } from '../objects/device.js';
import { Event, EventState } from '../objects/event.js';
import { listOf, typeError } from '../backend/checks.js';
import { CLError, driverError, Status } from '../backend/errors.js';
import { native } from '../backend/native.js';
import { peekState, State, stateOf } from '../backend/resource.js';
import { watch } from '../backend/tasks.js';
import { Packet, Role } from './packet.js';

/**
 * @import { Outcome } from '../backend/native.js'
 * @import { Context } from '../objects/context.js'
 * @import { Device } from '../objects/device.js'
 * @import { CommandType, Enqueued } from '../objects/event.js'
 * @import { CommandQueue } from '../objects/queue.js'
 *
 * @typedef {Event | { event: Event }} Waitable
 * @typedef {{ waitFor?: Waitable | readonly Waitable[] }} WaitOptions
 * @typedef {{ outOfOrder: boolean, profiling: boolean, onDevice: boolean, highWaterMark: number }}
 *   QueueTraits
 */

/** @type {readonly EventState[]} */
const NO_WAITS = [];

export class QueueState extends State {
  static expected = 'CommandQueue';

  /** @type {CommandQueue} Set by `attach`. */
  queue = /** @type {any} */ (undefined);
  enqueued = 0;
  pending = 0;
  /**
   * In order: the last failure, and the number of the last command that it takes with it.
   * @type {Command | undefined}
   */
  failure = undefined;
  doomedUntil = 0;
  /**
   * Out of order: what a marker must wait for, and what everything must.
   * @type {Set<EventState>}
   */
  unmarked = new Set();
  /** @type {EventState | undefined} */
  barrier = undefined;
  /** @type {{ promise: Promise<void>, resolve: () => void } | undefined} */
  room = undefined;

  /**
   * @param {number} handle
   * @param {Context} context
   * @param {Device} device
   * @param {QueueTraits} traits
   */
  constructor(handle, context, device, traits) {
    super('CommandQueue', handle);
    this.context = context;
    this.device = device;
    this.traits = traits;
    this.sharesHostMemory = rootOf(device).hostUnifiedMemory ?? false;
  }

  shown() {
    return ['device', 'outOfOrder', 'profiling', 'pending'];
  }

  /** @param {any} owner */
  attach(owner) {
    super.attach(owner);
    this.queue = owner;
  }
}

/** A command that JS has a promise for. */
export class Command extends EventState {
  /** What the promise resolves to. @type {unknown} */
  value = undefined;
  /**
   * Optional: runs as it ends, with the addon's result if it succeeded.
   * @type {((result?: any) => void) | undefined}
   */
  onEnd = undefined;
  /** A later command of its in-order queue fails with it. */
  hasFollower = false;
  /** Names the command in an error. */
  label = '';

  /**
   * @param {number} handle
   * @param {CommandType} type
   * @param {QueueState} owner
   * @param {readonly EventState[]} waits
   */
  constructor(handle, type, owner, waits) {
    super(handle, type, owner.context, owner.queue);
    this.owner = owner;
    this.waits = waits;
    this.number = ++owner.enqueued;
    owner.pending++;
    watch();
    if (owner.traits.outOfOrder) owner.unmarked.add(this);
    for (const other of waits) other.addWaiter(this);
  }

  /** @param {Outcome | undefined} outcome */
  settle(outcome) {
    this.#leaveQueue();
    if (outcome?.status) {
      // A lost array is found only now, when those that followed the command have gone ahead.
      if (outcome.status === Status.HOST_MEMORY_GONE) this.waiters = undefined;
      else this.#placeFailure(outcome);
      this.fail(() => this.errorOf(outcome));
      this.onEnd?.();
    } else {
      this.waiters = undefined;
      this.times = outcome?.value.profile;
      this.#conclude(outcome?.value ?? null);
    }
    this.waits = NO_WAITS;
    this.onEnd = this.value = undefined;
  }

  /** @param {unknown} result */
  #conclude(result) {
    try {
      this.onEnd?.(result);
      this.succeed(this.value);
    } catch (error) {
      this.fail(() => error);
    }
  }

  #leaveQueue() {
    const { owner } = this;
    if (owner.traits.outOfOrder) owner.unmarked.delete(this);
    if (owner.barrier === this) owner.barrier = undefined;
    if (--owner.pending <= owner.traits.highWaterMark / 2 && owner.room) {
      owner.room.resolve();
      owner.room = undefined;
    }
  }

  /**
   * Mirrors the epochs of src/schedule/lane.c.
   * @param {Outcome} outcome
   */
  #placeFailure({ status, routine }) {
    const { owner } = this;
    const behindFailure = this.number <= owner.doomedUntil;
    if (routine) this.fault = `${routine} ${status}`;
    if (status === Status.DEPENDENCY_FAILED && !routine) {
      const cause = behindFailure
        ? owner.failure
        : this.waits.find((other) => other.status === 'failed');
      this.origin = cause?.origin ?? cause;
    }
    if (owner.traits.outOfOrder) {
      // It no longer stands for the commands that it has outrun.
      for (const other of this.waits) {
        if (other.status === 'pending' && other.queue === this.queue) owner.unmarked.add(other);
      }
      return;
    }
    if (!behindFailure) {
      owner.failure = this;
      owner.doomedUntil = owner.enqueued;
    }
    if (this.number < owner.doomedUntil) this.hasFollower = true;
  }

  /** @returns {boolean} */
  isCarried() {
    const { waiters = [] } = this;
    const origin = this.origin ?? this;
    this.waiters = undefined;
    /** @param {EventState} waiter */
    const carries = (waiter) =>
      waiter.status === 'pending' ||
      waiter.origin === origin ||
      (origin.fault !== '' && (waiter.origin ?? waiter).fault === origin.fault);
    return this.hasFollower || waiters.some(carries);
  }

  /** @param {Outcome} outcome @returns {unknown} */
  errorOf(outcome) {
    const { status, routine } = outcome;
    if (status === Status.HOST_MEMORY_GONE) return super.errorOf(outcome);
    const what = `${this.type}${this.label && ` of ${this.label}`}`;
    if (!this.origin) {
      return driverError(status, routine || 'A command', { detail: `during the ${what}` });
    }
    const cause = this.origin.error;
    const reason = cause instanceof Error ? cause.message : String(cause);
    return new CLError(`The ${what} was abandoned because something before it failed: ${reason}`, {
      code: 'CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST',
      errno: status,
      routine: cause instanceof CLError ? cause.routine : undefined,
      cause,
    });
  }

  /**
   * The promise that the caller gets.
   * @returns {Enqueued<any>}
   */
  expose() {
    const promise = /** @type {Enqueued<any>} */ (this.promise);
    promise.event = new Event(this);
    return promise;
  }
}

/** @param {QueueState} queue @param {any} item */
function checkWaitable(queue, item) {
  const event = peekState(item) ? item : item?.event;
  if (!(peekState(event) instanceof EventState)) {
    throw typeError('Events, or the promises that enqueues give,', 'waitFor', item);
  }
  const state = stateOf(event, EventState);
  if (state.context !== queue.context)
    throw new TypeError('The Event in waitFor belongs to another context');
  return state;
}

/**
 * What a command must wait for: the caller's list, and the barrier of an out-of-order queue.
 * @param {QueueState} queue @param {WaitOptions['waitFor']} waitFor
 * @returns {readonly EventState[]}
 */
export function checkWaits(queue, waitFor) {
  if (waitFor === undefined) return queue.barrier ? [queue.barrier] : NO_WAITS;
  const waits = listOf(waitFor).map((item) => checkWaitable(queue, item));
  if (queue.barrier) waits.push(queue.barrier);
  return waits;
}

/** @param {number} queueHandle @param {readonly EventState[]} waits */
export function beginCommand(queueHandle, waits) {
  if (waits.length === 0) return Packet.begin(queueHandle, Role.ORDINARY, waits);
  const doomed = waits.some(({ status }) => status === 'failed');
  const unsettled = waits.filter(({ status }) => status === 'pending');
  return Packet.begin(queueHandle, doomed ? Role.DOOMED : Role.ORDINARY, unsettled);
}

/**
 * A command that ends when `waits` have, or with none given, when everything before it has.
 * @param {QueueState} queue @param {CommandType} type
 * @param {readonly EventState[]} waits @param {boolean} followsAll
 */
export function enqueueMarker(queue, type, waits, followsAll) {
  const all = followsAll ? [...waits, ...queue.unmarked] : waits;
  const handle = native.marker(beginCommand(queue.handle, all).add(+followsAll).end());
  // From now on it stands for all of them, which keeps a marker's cost flat.
  if (followsAll) queue.unmarked.clear();
  return new Command(handle, type, queue, all);
}
