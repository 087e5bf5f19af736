// A command's promise. The addon decides how it ends, and which others fail or are cancelled with it.
import { describe, isError, quoted } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { arrayGoneError, CLError, driverError } from '../backend/errors.js';
import { native } from '../backend/native.js';
import { peekState } from '../backend/resource.js';
import { SignalWatch } from '../backend/signals.js';
import { ignore, pollSoon, tasks } from '../backend/tasks.js';
import { isTracing } from '../backend/trace.js';
import { EventState } from '../state/event.js';
import { traceCommand } from './tracing.js';

/**
 * @import { Outcome } from '../backend/native.js'
 * @import { CommandType } from '../objects/event.js'
 * @import { ContextState } from '../state/context.js'
 * @import { Cancellation } from '../state/event.js'
 * @import { QueueState } from '../state/queue.js'
 */

/** @param {string} message @param {unknown} cause */
function abandonedError(message, cause) {
  return new CLError(`${message}: ${isError(cause) ? cause.message : describe(cause)}`, {
    code: 'CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST',
    errno: C.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    routine: cause instanceof CLError ? cause.routine : undefined,
    cause,
  });
}

/**
 * Rejects commands with the reason, and those that depend on them with an error that names it.
 * @param {Command[]} aborted Oldest first. @param {unknown} reason
 * @param {Command[]} [dependents] Known to depend on a cancelled one.
 */
export function cancel(aborted, reason, dependents = []) {
  const given = [...aborted, ...dependents].map((one) => one.handle);
  const handles = native.cancel(Float64Array.from([aborted.length, ...given]));
  /** @type {Cancellation} */
  const cancellation = { reason, latecomers: [] };
  for (const command of aborted) command.cancel(cancellation, reason);
  // One error for all, since there may be thousands and each stack takes microseconds.
  let error;
  for (const handle of handles) {
    const command = /** @type {Command} */ (tasks.get(handle));
    if (command.status !== 'pending') continue;
    error ??= abandonedError(
      'The command was abandoned because one that it needs was cancelled',
      reason,
    );
    command.cancel(cancellation, error);
  }
  pollSoon();
}

const signals = new SignalWatch(cancel);

export class Command extends EventState {
  /** What the promise resolves to. @type {unknown} */
  value = undefined;
  /**
   * Optional: gets the addon's result after a success, and may set `value`.
   * @type {((result?: any) => void) | undefined}
   */
  onSuccess = undefined;
  /** Its kernel's name, or its memory's label. */
  subject = '';
  /** Only for the trace. */
  calledAt = 0;

  /**
   * @param {number} handle @param {CommandType} type @param {QueueState} owner
   * @param {AbortSignal | undefined} signal
   */
  constructor(handle, type, owner, signal) {
    super(handle, type, owner.context, owner.queue);
    this.owner = owner;
    this.signal = signal;
    if (signal) signals.add(signal, this);
    owner.pending++;
    pollSoon(owner.traits.isOnGpu);
  }

  /** @param {Outcome | undefined} outcome */
  end(outcome) {
    if (isTracing) traceCommand(this, outcome);
    if (outcome?.status) return this.#endInFailure(outcome);
    if (this.cancellation) return;
    if (this.owner.traits.profiling) this.times = outcome?.value.profile;
    try {
      this.onSuccess?.(outcome?.value);
    } catch (error) {
      return this.#fail(() => error, false);
    }
    const { value } = this;
    this.settle('complete');
    this.resolve(value);
  }

  /** @param {'complete' | 'failed'} status */
  settle(status) {
    super.settle(status);
    if (this.signal) signals.delete(this.signal, this);
    this.owner.commandSettled();
    this.signal = this.onSuccess = this.value = undefined;
  }

  /**
   * Whoever aborted it knows, so nobody has to handle it.
   * @param {Cancellation} cancellation @param {unknown} error
   */
  cancel(cancellation, error) {
    if (this.status !== 'pending') return;
    this.cancellation = cancellation;
    this.settle('failed');
    this.promise.catch(ignore);
    this.reject(error);
  }

  /** @param {Outcome} outcome */
  #endInFailure(outcome) {
    const makeError = () => this.#errorOf(outcome);
    if (outcome.value?.isLost && outcome.routine) {
      /** @type {ContextState} */ (peekState(this.context)).lose(makeError());
    }
    if (outcome.value?.followsFailure) this.cause = this.owner.lastCause;
    this.owner.lastCause = this.cause ?? (this.cancellation ? { error: makeError() } : this);
    this.passOn(outcome, this.owner.lastCause);
    if (!this.cancellation) this.#fail(makeError, outcome.value?.isPassedOn);
  }

  /**
   * The error is made inside a promise chain that ends in this command's promise, so V8 gives it
   * the stack of the caller who awaits. Capturing a stack at each enqueue would cost more than a
   * launch.
   * @param {() => unknown} makeError @param {boolean} isPassedOn
   */
  #fail(makeError, isPassedOn) {
    this.settle('failed');
    const chainIsLinked = Promise.resolve().then(ignore);
    this.resolve(
      chainIsLinked.then(() => {
        this.error = makeError();
        if (isPassedOn) this.promise.catch(ignore);
        throw this.error;
      }),
    );
  }

  /** @param {Outcome} outcome */
  #errorOf({ status, routine, reason }) {
    if (status === C.STATUS_ARRAY_GONE) return arrayGoneError();
    const { type, label, subject, owner } = this;
    const what = `${type}${quoted(label)}${subject && ` of ${subject}`}${owner.label && ` on queue${quoted(owner.label)}`}`;
    if (this.cause && !routine) {
      return abandonedError(
        `The ${what} was abandoned because something before it failed`,
        this.cause.error,
      );
    }
    const detail = `during the ${what}${reason ? `, ${reason}` : ''}`;
    return driverError(status, routine || 'A command', { detail });
  }
}
