import { Task, tasks } from '../backend/tasks.js';

/**
 * @import { Outcome } from '../backend/native.js'
 * @import { Context } from '../objects/context.js'
 * @import { CommandType, Times } from '../objects/event.js'
 * @import { CommandQueue } from '../objects/queue.js'
 *
 * @typedef {object} Cancellation
 * @property {unknown} reason
 * @property {any[]} latecomers Commands that were just told to wait for one that it cancelled.
 */

/** A command, or a user event. */
export class EventState extends Task {
  static shown = ['commandType', 'status', 'profile'];

  /** @type {Times | undefined} */
  times = undefined;
  /** @type {unknown} */
  error = undefined;
  /**
   * What failed first, if this fails because of that.
   * @type {{ error: unknown } | undefined}
   */
  cause = undefined;
  /** Set if it was cancelled. @type {Cancellation | undefined} */
  cancellation = undefined;

  /**
   * @param {number} handle @param {CommandType} type @param {Context} context
   * @param {CommandQueue | null} queue
   */
  constructor(handle, type, context, queue) {
    super(handle, queue ? 'Event' : 'UserEvent');
    this.type = type;
    this.context = context;
    this.queue = queue;
  }

  // The handle closes when the command ends, whatever becomes of the Event.
  attach() {}

  release() {
    this.released = true;
  }

  /**
   * Gives a cause to the commands that the addon says fail with this one.
   * @param {Outcome} outcome @param {{ error: unknown }} cause
   */
  passOn({ value }, cause) {
    for (const handle of value?.dependents ?? []) {
      /** @type {EventState} */ (tasks.get(handle)).cause = cause;
    }
  }
}
