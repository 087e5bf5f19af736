// What tests use, both in mocha's process and in child processes.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as cl from 'opencl-napi';

export { assert, cl, sleep };

export const MiB = 2 ** 20;
export const range = (length, Type = Int32Array) => Type.from({ length }, (_, index) => index);

/**
 * A context with the shared kernels, loaded from the binary that the suite made at its start. A
 * driver that claims to be another needs them `fromSource`.
 */
export async function setUp({ fromSource } = {}) {
  const context = await cl.createContext();
  const program = await (fromSource
    ? context.buildFile(new URL('kernels.cl', import.meta.url))
    : context.loadProgram(process.env.TEST_KERNELS));
  const kernels = Object.fromEntries(
    program.kernelNames.map((name) => [name, program.kernel(name)]),
  );
  return { context, queue: context.queue, program, ...kernels };
}

/** Checks an error's kind, which is a class or a CLError's code, and its message. */
const matches = (kind, message) => (error) => {
  if (typeof kind === 'string') {
    assert.ok(error instanceof cl.CLError, error);
    assert.equal(error.code, kind, error);
  } else {
    assert.ok(error.constructor === kind, error);
  }
  assert.match(error.message, message);
  return true;
};
export const throws = (action, kind, message) => assert.throws(action, matches(kind, message));
export const rejects = (promise, kind, message) => assert.rejects(promise, matches(kind, message));
export const ABANDONED = 'CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST';

/** Unlike deepEqual, it does not try to print millions of differences. */
export function assertSameBytes(actual, expected) {
  const [a, b] = [actual, expected].map((view) =>
    Buffer.from(view.buffer, view.byteOffset, view.byteLength),
  );
  assert.ok(a.equals(b), 'the bytes differ');
}

/** Bytes in which a misplaced piece shows. */
export function noise(byteLength) {
  const block = Buffer.from(
    Uint8Array.from({ length: 4099 }, (_, i) => (i * 131 + (i >> 8)) % 251),
  );
  return new Uint8Array(Buffer.alloc(byteLength, block).buffer);
}

export const detach = (array) => structuredClone(array.buffer, { transfer: [array.buffer] });

export async function collectGarbage() {
  for (let round = 0; round < 3; round++) {
    globalThis.gc();
    await sleep(5);
  }
}

/** A function that starts a kernel which runs for about `ms`. */
export async function longKernel({ context, queue, spin }, ms) {
  const x = context.createBuffer({ type: Float32Array, length: 1 });
  const start = (rounds, on = queue) => on.run(spin, { global: 1, args: [x, rounds] });
  await start(1);
  for (let rounds = 1000; ; rounds *= 4) {
    const before = performance.now();
    await start(rounds);
    const took = performance.now() - before;
    if (took > 25)
      return (on) => start(Math.min(Math.round((rounds * ms) / took), 2 ** 32 - 1), on);
  }
}

/** Starts a kernel, waits until it runs, and gives a function that ends it. */
export async function holdQueue({ context, hold }, queue, options) {
  const flags = context.createSVMBuffer({ type: Int32Array, length: 2, fineGrained: true });
  const held = queue.run(hold, { global: 1, args: [flags], ...options });
  while (!flags.data[0]) await sleep(1);
  return () => ((flags.data[1] = 1), held);
}

/**
 * The shapes of the work-group functions that PoCL has loaded for a kernel. 0-0-0 is the generic
 * one.
 */
export function loadedFunctions(kernel) {
  const maps = readFileSync('/proc/self/maps', 'utf8');
  const shapes = maps.matchAll(new RegExp(`/${kernel}/([\\w-]+)/${kernel}\\.so`, 'g'));
  return [...new Set(Array.from(shapes, ([, shape]) => shape))].sort();
}

/** The first ints that a kernel writes. */
export async function intsFrom(program, name, length = 1, global = 1) {
  const { context } = program;
  const x = context.createBuffer(new Int32Array(length));
  context.queue.run(program.kernel(name), { global, args: [x] });
  return [...(await context.queue.read(x))];
}
