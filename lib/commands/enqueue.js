// The last step of every command: adds what it waits for, and hands its packet to the addon.
import { checkOptions, listOf, typeError } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { checkLabel } from '../backend/labels.js';
import { native } from '../backend/native.js';
import { peekState, stateOf } from '../backend/resource.js';
import { checkSignal } from '../backend/signals.js';
import { ignore } from '../backend/tasks.js';
import { isTracing, traceTime } from '../backend/trace.js';
import { EventState } from '../state/event.js';
import { cancel, Command } from './command.js';
import { Packet } from './packet.js';

/**
 * @import { SignalOptions } from '../backend/signals.js'
 * @import { Event } from '../objects/event.js'
 * @import { QueueState } from '../state/queue.js'
 *
 * @typedef {Event | { event: Event }} Waitable
 * @typedef {{ waitFor?: Waitable | readonly Waitable[] , label?: string } & SignalOptions} WaitOptions
 */

export const WAIT_OPTIONS = ['waitFor', 'signal', 'label'];

export const COMMAND_TYPES = {
  run: C.COMMAND_RUN,
  read: C.COMMAND_READ,
  write: C.COMMAND_WRITE,
  copy: C.COMMAND_COPY,
  fill: C.COMMAND_FILL,
  map: C.COMMAND_MAP,
  unmap: C.COMMAND_UNMAP,
  migrate: C.COMMAND_MIGRATE,
  'acquire-gl': C.COMMAND_ACQUIRE_GL,
  'release-gl': C.COMMAND_RELEASE_GL,
  marker: C.COMMAND_MARKER,
  barrier: C.COMMAND_BARRIER,
  'suggest-local-size': C.COMMAND_SUGGEST,
};

/** @type {readonly EventState[]} */
const NO_WAITS = [];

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

/** @param {Packet} packet @param {readonly EventState[]} waits */
function addWaits(packet, waits) {
  for (const { status, handle, cancellation } of waits) {
    if (status === 'pending') packet.add(handle);
    else if (status === 'failed') packet.add(cancellation ? C.ENDED_CANCELLED : C.ENDED_FAILED);
  }
}

/**
 * The addon no longer knows of a command that has settled.
 * @param {Command} command @param {EventState} failed
 */
function inheritFailure(command, failed) {
  failed.promise.catch(ignore);
  const { cancellation } = failed;
  if (!cancellation) command.cause ??= failed.cause ?? failed;
  // Not at once: what the caller enqueues next may need its result, and must be cancelled with it.
  else if (cancellation.latecomers.push(command) === 1) {
    queueMicrotask(() => cancel([], cancellation.reason, cancellation.latecomers.splice(0)));
  }
}

/**
 * @param {QueueState} queue @param {keyof typeof COMMAND_TYPES} type @param {Packet} packet
 * @param {WaitOptions} options @param {Uint8Array} [bytes]
 */
export function enqueue(queue, type, packet, { waitFor, signal, label }, bytes = packet.bytes) {
  if (label !== undefined) checkLabel(label);
  const calledAt = isTracing ? traceTime() : 0;
  const waits =
    waitFor === undefined ? NO_WAITS : listOf(waitFor).map((one) => checkWaitable(queue, one));
  const isAborted = checkSignal(signal)?.aborted;
  const waitsAt = packet.wordCount;
  if (isAborted) packet.words[C.PACKET_FLAGS] |= C.FLAG_ABORTED;
  if (signal) packet.words[C.PACKET_FLAGS] |= C.FLAG_HAS_SIGNAL;
  addWaits(packet, waits);
  packet.set(C.PACKET_WAIT_COUNT, packet.wordCount - waitsAt);
  packet.set(C.PACKET_TYPE, COMMAND_TYPES[type]).set(C.PACKET_QUEUE, queue.handle);

  const command = new Command(native.enqueue(packet.end(), bytes), type, queue, signal);
  command.label = label ?? '';
  command.calledAt = calledAt;
  for (const other of waits) if (other.status === 'failed') inheritFailure(command, other);
  if (isAborted) cancel([command], signal?.reason);
  return command;
}

/** @param {QueueState} queue @param {'marker' | 'barrier'} type @param {WaitOptions} [options] */
export function mark(queue, type, options) {
  const given = { ...checkOptions(options, WAIT_OPTIONS) };
  const { waitFor } = given;
  const followsAll = waitFor === undefined || (Array.isArray(waitFor) && waitFor.length === 0);
  return enqueue(queue, type, Packet.begin(followsAll ? C.FLAG_FOLLOWS_ALL : 0), given);
}
