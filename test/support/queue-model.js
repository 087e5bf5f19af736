// The rules of docs/api.md for order, failure and cancelling, in plain JS, beside the real thing.
// Two in-order queues each have buffers and arrays of their own, and a third is out of order.
import { ABANDONED, assert } from './tools.js';

/** Each gives the call, the memory that it reads and writes, and the value that it leaves. */
export const ACTIONS = {
  add: ({ add }, { buffer, value }) => ({
    enqueue: (queue, options) =>
      queue.run(add, { global: 1, args: [buffer.real, value], ...options }),
    target: buffer,
    result: () => buffer.value + value,
  }),
  accumulate: ({ accumulate }, { buffer, other }) => ({
    enqueue: (queue, options) =>
      queue.run(accumulate, { global: 1, args: [other.real, buffer.real], ...options }),
    source: other,
    target: buffer,
    result: () => buffer.value + other.value,
  }),
  fill: (_, { buffer, value }) => ({
    enqueue: (queue, options) => queue.fill(buffer.real, value, options),
    target: buffer,
    result: () => value,
  }),
  read: (_, { buffer, array }) => ({
    enqueue: (queue, options) => queue.read(buffer.real, { into: array.real, ...options }),
    source: buffer,
    target: array,
    result: () => buffer.value,
  }),
  write: (_, { buffer, array }) => ({
    enqueue: (queue, options) => queue.write(buffer.real, array.real, options),
    source: array,
    target: buffer,
    result: () => array.value,
  }),
};

const NEVER_ENQUEUED = { outcome: 'aborted', isBarrier: false, followsAll: false };

function cancel(commands, isDirect, outcome) {
  const now = new Set();
  const written = new Set();
  for (const command of commands.filter((one) => !one.outcome)) {
    const { waits, source, target } = command;
    const follows = waits.some((one) => now.has(one)) || written.has(source) || written.has(target);
    if (!isDirect(command) && !follows) continue;
    command.outcome = isDirect(command) ? outcome : 'cancelled';
    now.add(command);
    if (target) written.add(target);
  }
}

/** Settles the rest in the order of their enqueueing, which suits every wait. */
function run(commands, isHeld) {
  for (const [index, command] of commands.entries()) {
    const before = commands.slice(0, index).filter(({ queue }) => queue === command.queue);
    const needed =
      command.isInOrder || command.followsAll
        ? before
        : before.filter((one) => one.isBarrier).slice(-1);
    const queueFailed = needed.some((one) => one.passesFailure);
    if (command.outcome) {
      // A cancelled barrier or marker still orders its queue.
      const keepsWaits = command.isBarrier && command.outcome === 'cancelled';
      const orders = command.isBarrier || (command.followsAll && !command.isInOrder);
      command.passesFailure =
        (orders && queueFailed) ||
        (keepsWaits && command.liveWaits.some((one) => one.passesFailure));
      if (!isHeld && command.target) command.target.value = NaN;
      continue;
    }
    command.passesFailure = queueFailed || command.waits.some((one) => one.passesFailure);
    command.outcome = command.passesFailure ? 'failed' : 'done';
    if (!command.passesFailure && command.target) command.target.value = command.result();
  }
}

function outcomeOf({ status, reason }) {
  if (status === 'fulfilled') return 'done';
  if (reason.name === 'AbortError') return 'aborted';
  assert.equal(reason.code, ABANDONED, reason);
  if (reason.cause.name === 'AbortError') return 'cancelled';
  assert.equal(reason.cause.code, 'OPENCL_USER_EVENT_FAILED');
  return 'failed';
}

/**
 * With `isHeld`, nothing starts before the last step. Otherwise what is cancelled may have run, and
 * what it writes is not known. Gives each command's outcome.
 */
export async function compareWithModel(shared, steps, isHeld) {
  const { context } = shared;
  const slots = [];
  const slot = (real) => slots[slots.push({ real, value: 0 }) - 1];
  const newBuffer = () => slot(context.createBuffer({ type: Int32Array, length: 1 }));
  const outOfOrder = context.device.queueProperties.has('out-of-order');
  const queues = [false, false, outOfOrder].map((option) => ({
    real: context.createQueue({ outOfOrder: option }),
    buffers: [newBuffer(), newBuffer(), newBuffer()],
    arrays: [new Int32Array(1), new Int32Array(1), context.createHostArray(Int32Array, 1)].map(
      slot,
    ),
  }));
  const [start, good, bad] = [false, false, true].map((passesFailure) => ({
    real: context.createUserEvent(),
    passesFailure,
  }));
  if (isHeld) for (const { real } of queues) real.barrier({ waitFor: start.real });
  const controllers = Array.from({ length: 3 }, () => new AbortController());

  const commands = [];
  for (const step of steps) {
    const controller = controllers[step.signal];
    if (step.action === 'abort') {
      controller?.abort();
      if (controller) cancel(commands, (one) => one.controller === controller, 'aborted');
      continue;
    }
    const { real: queue, buffers, arrays } = queues[step.queue];
    const operands = queue.outOfOrder
      ? { buffer: newBuffer(), other: newBuffer(), array: slot(new Int32Array(1)) }
      : { buffer: buffers[step.a], other: buffers[step.b], array: arrays[step.b] };
    const described = ACTIONS[step.action]?.(shared, { ...operands, value: step.value });
    const earlier = commands.length ? step.waits.map((at) => commands[at % commands.length]) : [];
    const waits = [...earlier, ...[good, good, good, bad].slice(step.gate, step.gate + 1)];
    const options = { waitFor: waits.map(({ real }) => real), signal: controller?.signal };
    const real = described?.enqueue(queue, options) ?? queue[step.action](options);
    const command = {
      ...{ ...described, real, queue, waits, controller, isInOrder: !queue.outOfOrder },
      ...{ followsAll: !described && waits.length === 0, isBarrier: step.action === 'barrier' },
    };
    commands.push(command);
    command.liveWaits = waits.filter(({ outcome }) => !outcome);
    if (controller?.signal.aborted) Object.assign(command, NEVER_ENQUEUED);
    else if (waits.some(({ outcome }) => outcome)) command.outcome = 'cancelled';
    await null;
  }

  const settling = Promise.allSettled(commands.map(({ real }) => real));
  bad.real.fail();
  good.real.complete();
  start.real.complete();
  run(commands, isHeld);
  const outcomes = (await settling).map(outcomeOf);
  assert.deepEqual(
    outcomes,
    commands.map(({ outcome }) => outcome),
  );

  // The first may still fail with a cancelled command that JS has not heard the end of.
  for (const { real } of queues) await real.finish().catch(() => real.finish());
  for (const { real, value } of slots.filter((one) => !Number.isNaN(one.value))) {
    assert.equal((ArrayBuffer.isView(real) ? real : await context.queue.read(real))[0], value);
  }
  for (const { real } of [...queues, ...slots]) real.release?.();
  return outcomes;
}
