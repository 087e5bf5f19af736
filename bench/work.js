// The work of reference.c and reference.py, through this package. Prints seconds for each unit.
import assert from 'node:assert/strict';
import * as cl from 'opencl-napi';

const [LAUNCHES, WAITS, REQUESTS, REQUEST_INTS, LARGE_INTS] = [20000, 5000, 5120, 16384, 64 << 20];

const context = await cl.createContext();
const { queue } = context;
const program = await context.build(
  'kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }',
);
const add = program.kernel('add');

const counter = context.createBuffer(new Int32Array(64));
let launched = 0;
const launch = () => (launched++, queue.run(add, { global: 64, args: [counter, 1] }));

const input = Int32Array.from({ length: REQUEST_INTS }, (_, i) => i);
const outputs = Array.from({ length: 64 }, () => new Int32Array(REQUEST_INTS));
async function request(into, n) {
  const buffer = context.createBuffer(input);
  queue.run(add, { global: REQUEST_INTS, args: [buffer, n] });
  await queue.read(buffer, { into });
  buffer.release();
  assert.equal(into[9], 9 + n);
}
const requests = (width) => async () => {
  for (let done = 0; done < REQUESTS; done += width) {
    await Promise.all(outputs.slice(0, width).map((into, i) => request(into, done + i)));
  }
};

const seconds = {};
/** The first run warms up, and the median of the next three counts. */
async function measure(name, units, work) {
  const times = [];
  for (let run = 0; run < 4; run++) {
    const start = performance.now();
    await work();
    times.push((performance.now() - start) / 1000 / units);
  }
  seconds[name] = times.slice(1).sort((a, b) => a - b)[1];
}

await measure('launches', LAUNCHES, async () => {
  for (let i = 1; i < LAUNCHES; i++) launch();
  await launch();
});
await measure('awaited', WAITS, async () => {
  for (let i = 0; i < WAITS; i++) await launch();
});
assert.equal((await queue.read(counter))[63], launched);
await measure('request1', REQUESTS, requests(1));
await measure('request64', REQUESTS, requests(64));

const large = context.createBuffer(LARGE_INTS * 4, { uninitialized: true });
for (const [kind, array] of [
  ['pinned', context.createHostArray(Int32Array, LARGE_INTS)],
  ['ordinary', new Int32Array(LARGE_INTS)],
]) {
  array.fill(kind.length);
  await measure(`${kind}Write`, 1, () => queue.write(large, array));
  array.fill(0);
  await measure(`${kind}Read`, 1, () => queue.read(large, { into: array }));
  for (let i = 0; i < LARGE_INTS; i += 1021) assert.equal(array[i], kind.length);
}
console.log(JSON.stringify(seconds));
