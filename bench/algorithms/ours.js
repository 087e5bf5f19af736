// Prints the seconds that each algorithm takes, from its call until its promise resolves.
// Usage: ours.js LENGTH even|skewed
import assert from 'node:assert/strict';
import * as cl from 'opencl-napi';
import * as algorithms from 'opencl-napi/algorithms';

const [length, spread] = [Number(process.argv[2]), process.argv[3]];
const context = await cl.createContext();
const { queue } = context;
const type = 'float';
const [map, sum, dot, scan, filter, sort, random, topK, histogram, skew] = await Promise.all([
  algorithms.buildMap(context, {
    parameters: 'global float *y, global const float *x, float a',
    body: 'y[i] += a * x[i];',
  }),
  algorithms.buildReduce(context, { type }),
  algorithms.buildReduce(context, {
    type,
    parameters: 'global const float *x, global const float *y',
    value: 'x[i] * y[i]',
  }),
  algorithms.buildScan(context, { type }),
  algorithms.buildFilter(context, { type, predicate: 'x < 0.5f' }),
  algorithms.buildSort(context, { type }),
  algorithms.buildRandom(context, { type }),
  algorithms.buildTopK(context, { type }),
  algorithms.buildHistogram(context, { type }),
  algorithms.buildMap(context, {
    parameters: 'global float *x',
    body: 'if (x[i] < 0.9f) x[i] = 0;',
  }),
]);

const [x, y] = [0, 1].map(() => context.createBuffer({ type: Float32Array, length }));
random(queue, { output: x, seed: Date.now() });
if (spread === 'skewed') skew(queue, { args: [x] });
const array = await queue.read(x);
const isNear = (value, exact) => Math.abs(value / exact - 1) < 1e-4;
const total = array.reduce((a, b) => a + b);
const sortStart = performance.now();
const sorted = array.slice().sort();
const seconds = { 'TypedArray sort': (performance.now() - sortStart) / 1000 };
const read = () => queue.read(y);

// Each starts with y as a copy of x, and has a check of its result.
const ROWS = {
  copy: [() => queue.copy(x, y), async () => (await read()).at(-1) === array.at(-1)],
  map: [
    () => map(queue, { args: [y, x, 1] }),
    async () => (await read()).every((one, at) => one === 2 * array[at]),
  ],
  sum: [() => sum(queue, { input: x }), (value) => isNear(value, total)],
  dot: [
    () => dot(queue, { args: [x, y] }),
    (value) =>
      isNear(
        value,
        array.reduce((a, b) => a + b * b, 0),
      ),
  ],
  scan: [
    () => scan(queue, { input: x, output: y }),
    async () => isNear((await read()).at(-1), total),
  ],
  filter: [
    () => filter(queue, { input: x, output: y }),
    (count) => sorted[count - 1] < 0.5 && sorted[count] >= 0.5,
  ],
  sort: [
    () => sort(queue, { keys: y }),
    async () => (await read()).every((one, at) => one === sorted[at]),
  ],
  random: [
    () => random(queue, { output: y, seed: 1 }),
    async () => Math.abs((await read()).reduce((a, b) => a + b) / length - 0.5) < 0.02,
  ],
  'top-100': [
    () => topK(queue, { input: x, k: 100 }),
    ({ values }) => values.every((one, at) => one === sorted.at(-1 - at)),
  ],
  '256 bins': [
    () => histogram(queue, { input: x, bins: 256, min: 0, max: 1 }),
    ([count]) => sorted[count - 1] < 1 / 256 && sorted[count] >= 1 / 256,
  ],
};

for (const [name, [run, check]] of Object.entries(ROWS)) {
  const times = [];
  // PoCL compiles in the first, and V8 in the next.
  for (
    let spent = 0;
    times.length < 9 || spent < 0.4;
    spent += times.length > 1 ? times.at(-1) : 0
  ) {
    if (times.length === 0 || name === 'sort') await queue.copy(x, y);
    const start = performance.now();
    const result = await run();
    times.push((performance.now() - start) / 1000);
    if (times.length === 1) assert.ok(await check(result), `${name} is wrong`);
  }
  seconds[name] = times.sort((a, b) => a - b)[times.length >> 1];
}
console.log(JSON.stringify(seconds));
