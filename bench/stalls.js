// The most that a 2 ms timer is late during each kind of work, at ten times its usual size.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import * as cl from 'opencl-napi';

const MiB = 2 ** 20;
const stalls = {};

async function measure(title, work) {
  let last = performance.now();
  let worst = 0;
  const tick = () => {
    worst = Math.max(worst, performance.now() - last - 2);
    last = performance.now();
  };
  const timer = setInterval(tick, 2);
  const result = await work();
  tick();
  clearInterval(timer);
  stalls[title] = worst;
  return result;
}

const context = await measure('loading drivers and making a context', cl.createContext);
const { queue } = context;
const KERNELS = `
  kernel void add(global int *x, int n) { x[0] += n; }
  kernel void spin(global float *x, uint rounds) { float v = *x; while (rounds--) v = v * 0.999f + 1; *x = v; }`;
const table = '  0x12345678, 0x9abcdef0, 0x12345678, 0x9abcdef0,\n'.repeat(400_000);
const large = Buffer.from(`#if 0\n${table}#include "unused.h"\n#endif\n${KERNELS}`).toString();
await measure('a build of 20 MB of source', () => context.build(large));
const program = await context.build(KERNELS, { cache: false });
await measure('an export', () => program.getBinaries());
await cl.cache.flush();

const x = context.createBuffer(4);
const run = (name, args, options) =>
  queue.run(program.kernel(name), { global: 1, args, ...options });
await Promise.all([run('spin', [x, 1]), run('add', [x, 1])]);
const start = performance.now();
await run('spin', [x, 1e7]);
const rounds = Math.min(Math.round((1e7 * 400) / (performance.now() - start)), 2 ** 32 - 1);
const duringKernel = (title, work) =>
  measure(`${title}, behind a long kernel`, () =>
    Promise.all([run('spin', [x, rounds]), sleep(20).then(work)]),
  );

const buffers = Array.from({ length: 16 }, () => context.createBuffer(16 * MiB));
await Promise.all(buffers.map((buffer) => run('add', [buffer, 1])));
await duringKernel('releasing 256 MiB', () => buffers.forEach((buffer) => buffer.release()));

async function enqueueMany(count, options) {
  for (let i = 1; i <= count; i++) {
    run('add', [x, 1], options);
    if (i % 250 === 0) await sleep(0);
  }
}
await duringKernel('50,000 launches, 250 at each turn', async () => {
  await enqueueMany(50_000);
  await queue.finish();
});

const [gate, controller] = [context.createUserEvent(), new AbortController()];
await enqueueMany(10_000, { waitFor: gate, signal: controller.signal });
await measure('aborting 10,000 commands', () => (controller.abort(), queue.finish()));
gate.release();

const data = new Uint8Array(256 * MiB).fill(7);
const buffer = context.createBuffer(data.length);
await measure('a 256 MiB write', () => queue.write(buffer, data));
assert.equal((await measure('a 256 MiB read', () => queue.read(buffer))).at(-1), 7);
const queues = Array.from({ length: 32 }, () => context.createQueue());
await measure('32 reads of 16 MiB at once', () =>
  Promise.all(queues.map((one) => one.read(buffer, { byteLength: 16 * MiB }))),
);
console.log(JSON.stringify(stalls));
