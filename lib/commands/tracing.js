// Puts each command on its queue's track.
import { Track, traceTime } from '../backend/trace.js';

/**
 * @import { Outcome } from '../backend/native.js'
 * @import { Times } from '../objects/event.js'
 * @import { QueueState } from '../state/queue.js'
 * @import { Command } from './command.js'
 */

// Loading code that is already compiled takes less.
const SHORTEST_COMPILE_MICROSECONDS = 2000;

/** For each device, the host's time at a time of its own. @type {WeakMap<object, { zero: bigint, offset: number }>} */
const clocks = new WeakMap();
/** @type {WeakMap<QueueState, Track>} */
const tracks = new WeakMap();
let queueCount = 0;

/** @param {QueueState} queue */
function trackOf(queue) {
  const name = () => queue.label || `queue ${++queueCount}`;
  const track =
    tracks.get(queue) ?? (queue.traits.outOfOrder ? new Track(name) : new Track(name, 1));
  tracks.set(queue, track);
  return track;
}

/**
 * Few drivers can compare their clock with the host's. But a command is queued after its call and ends
 * before its report, and the offset moves only as far as that demands.
 * @param {object} device @param {Times} times @param {number} calledAt @param {number} now
 */
function onHostClock(device, { queued, submit, start, end }, calledAt, now) {
  const clock = clocks.get(device) ?? { zero: end, offset: now };
  clocks.set(device, clock);
  const since = [queued, submit, start, end].map((time) => Number(time - clock.zero) / 1000);
  clock.offset = Math.min(Math.max(clock.offset, calledAt - since[0]), now - since[3]);
  return since.map((time) => time + clock.offset);
}

/** @param {Command} command @param {Outcome | undefined} outcome */
export function traceCommand(command, outcome) {
  const { owner, type, label, subject, calledAt } = command;
  const track = trackOf(owner);
  const free = owner.traits.outOfOrder ? -Infinity : track.end;
  const now = traceTime();
  const times = outcome?.status ? undefined : outcome?.value.profile;
  const isTimed = times?.end > 0n && times.end >= times.start;
  // Without times, a marker or a failure is an instant. On a device that never has any, a command
  // is taken to run from the end of the one before until it is reported.
  const earliest = Math.min(Math.max(calledAt, free), now);
  const [, submit, start, end] = isTimed
    ? onHostClock(owner.device, times, calledAt, now)
    : [0, 0, earliest, owner.traits.isTimed ? earliest : now];
  const compileStart = Math.max(submit, free, calledAt);
  if (
    isTimed &&
    outcome?.value.mayHaveCompiled &&
    start - compileStart > SHORTEST_COMPILE_MICROSECONDS
  )
    track.add({ name: `compile ${subject}`, category: 'compile', start: compileStart, end: start });

  track.add({
    name: label || (type === 'run' ? subject : `${type} ${subject}`.trim()),
    category: type,
    start,
    end,
    details: {
      [type === 'run' ? 'kernel' : 'memory']: subject || undefined,
      ...(isTimed
        ? { waitedUs: Math.round(start - calledAt), reportedAfterUs: Math.round(now - end) }
        : { clock: 'host', waitedUs: Math.round(now - calledAt) }),
      status: command.cancellation ? 'cancelled' : outcome?.status ? 'failed' : undefined,
    },
  });
}
