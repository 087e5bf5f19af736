// Does the rows of plan.js through this package. Prints the seconds of each row's step.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import * as cl from 'opencl-napi';
import { median } from '../statistics.js';

const [ITEMS, WAYS, WORKER_LAUNCHES, PATTERN] = [64, 8, 500, 0x07070707];
const [SAMPLE_MS, MOST_IN_A_BATCH] = [40, 20_000];

const context = await cl.createContext();
const { queue } = context;
const program = await context.buildFile(new URL('kernels.cl', import.meta.url));
const [add, subtract, vectors, use] = ['add', 'subtract', 'vectors', 'use'].map((name) =>
  program.kernel(name),
);
const ints = (length) => ({ type: Int32Array, length });
const launch = (x, on = queue, waitFor) => on.run(add, { global: ITEMS, args: [x, 1], waitFor });

// Each gives the step of its rows. `row` has their memory.
const STEPS = {
  launch: (row) => () => launch(row.x),
  mixed:
    ({ x }) =>
    (i) =>
      i % 2
        ? queue.run(add, { global: ITEMS + 16 * (i % 3), args: [x, 1] })
        : queue.run(subtract, { global: ITEMS + 16 * (i % 3), args: [x, i, i + 1] }),
  keyed:
    ({ x }) =>
    (i) =>
      queue.run(vectors, { global: ITEMS, args: { x, a: [i, 0, 0, 3], b: [0.5, -2] } }),
  chain: (row) => chain(row, [queue, row.own(context.createQueue())]),
  chainUnordered: (row) => chain(row, [row.own(context.createQueue({ outOfOrder: true }))]),
  queues(row) {
    row.parts = Array.from({ length: WAYS }, () => row.own(context.createBuffer(ints(ITEMS))));
    row.queues = row.parts.map(() => row.own(context.createQueue()));
    return (i) => launch(row.parts[i % WAYS], row.queues[i % WAYS]);
  },
  workers(row) {
    row.workers = Array.from({ length: WAYS }, () => new Worker(new URL(import.meta.url)));
    return () => ask(row.workers, 'launch');
  },
  request: (row) => () => request(row),
  requests: (row) => () => Promise.all(Array.from({ length: 64 }, () => request(row))),
  temporary: (row) => () => useOnce(row, context.createBuffer(ints(row.length))),
  refill:
    ({ x, y, length }) =>
    () => {
      queue.fill(y, 0);
      return queue.run(use, { global: ITEMS, args: [x, y, length] });
    },
  write: (row) => () => queue.write(row.x, row.source),
  read: (row) => () => queue.read(row.y, { into: row.target }),
  writePinned(row) {
    row.pinned.set(row.source);
    return () => queue.write(row.x, row.pinned);
  },
  readPinned: (row) => () => queue.read(row.y, { into: row.pinned }),
  writeRect:
    ({ x, source, region, pitch }) =>
    () =>
      queue.write(x, source, { region, rowPitch: pitch, hostRowPitch: pitch }),
  readRect:
    ({ y, target, region, pitch }) =>
    () =>
      queue.read(y, { into: target, region, rowPitch: pitch, hostRowPitch: pitch }),
  copy: (row) => () => queue.copy(row.y, row.x),
  copyRect:
    ({ x, y, region, pitch }) =>
    () =>
      queue.copy(y, x, { region, sourceRowPitch: pitch, targetRowPitch: pitch }),
  fill: (row) => () => queue.fill(row.x, PATTERN),
  map: (row) => () => countInMapping(row.x),
  writeImage: (row) => () => queue.write(row.image, row.source),
  readImage: (row) => () => queue.read(row.sourceImage, { into: row.target }),
  copyImage: (row) => () => queue.copy(row.sourceImage, row.image),
  fillImage: (row) => () => queue.fill(row.image, [7, 7, 7, 7]),
  newImage(row) {
    const sample = program.kernel('sample');
    return async () => {
      const [image, sampler] = [row.createImage(row.source), context.createSampler()];
      await queue.run(sample, { global: ITEMS, args: [row.x, image, sampler] });
      image.release();
      sampler.release();
    };
  },
  launchSvm: (row) => () => launch(row.svm),
  mapSvm: (row) => () => countInMapping(row.svm),
  newSvm: (row) => () => useOnce(row, context.createSVMBuffer(ints(row.length))),
  subBuffer: (row) => async () => {
    const part = row.x.subBuffer({ byteLength: ITEMS * 4 });
    await launch(part);
    part.release();
  },
  newQueue: (row) => async () => {
    const another = context.createQueue();
    await launch(row.x, another);
    another.release();
  },
  userEvent: (row) => () => {
    const gate = context.createUserEvent();
    const launched = launch(row.x, queue, gate);
    gate.complete();
    return launched;
  },
  markers: (row) => () => (launch(row.x), queue.barrier(), queue.marker()),
  migrate: (row) => () => (queue.migrate(row.x), launch(row.x)),
};

function chain(row, queues) {
  let last;
  row.queues = queues;
  return (i) => (last = launch(row.x, queues[i % queues.length], last));
}

async function request(row) {
  const buffer = context.createBuffer(row.source);
  queue.run(add, { global: row.length, args: [buffer, 1] });
  row.target = await queue.read(buffer);
  buffer.release();
  assert.equal(row.target[9], 10);
}

async function useOnce({ x, length }, zeroed) {
  await queue.run(use, { global: ITEMS, args: [x, zeroed, length] });
  zeroed.release();
}

async function countInMapping(memory) {
  const { data, unmap } = await queue.map(memory);
  for (let i = 0; i < ITEMS; i++) data[i]++;
  await unmap();
}

const ask = (workers, what) =>
  Promise.all(
    workers.map(async (worker) => (worker.postMessage(what), (await once(worker, 'message'))[0])),
  );

function createRow(step, width, height) {
  const length = width * height;
  const source = new Int32Array(length);
  // A rectangle leaves out the last column, which is zero.
  for (let i = 0; i < length; i++) source[i] = (i + 1) % width ? i : 0;
  const row = { length, source, target: new Int32Array(length), queues: [queue], owned: [] };
  Object.assign(row, { pitch: width * 4, region: [width * 4 - 4, height] });
  row.own = (object) => (row.owned.push(object), object);
  row.createImage = (data) => context.createImage({ width, height, type: 'unsigned-int8', data });
  [row.x, row.y] = [ints(length), source].map((one) => row.own(context.createBuffer(one)));
  if (step.endsWith('Pinned')) row.pinned = context.createHostArray(Int32Array, length);
  if (step.endsWith('Svm')) row.svm = row.own(context.createSVMBuffer(ints(length)));
  if (step.endsWith('Image')) {
    [row.image, row.sourceImage] = [undefined, source].map((one) => row.own(row.createImage(one)));
  }
  return row;
}

async function resultOf(row, where) {
  const sum = (arrays) => arrays.reduce((total, one) => total.map((value, i) => value + one[i]));
  if (where === 'parts') return sum(await Promise.all(row.parts.map((one) => queue.read(one))));
  if (where === 'workers') {
    return sum(await ask(row.workers, 'read')).map((value) => value / WAYS / WORKER_LAUNCHES);
  }
  return ArrayBuffer.isView(row[where]) ? row[where] : queue.read(row[where], { into: row.target });
}

function check(result, expected, { source }, steps) {
  const valueAt = {
    count: () => steps,
    source: (i) => source[i],
    next: (i) => source[i] + 1,
    pattern: () => PATTERN,
  }[expected];
  const length = expected === 'count' ? ITEMS : source.length;
  for (let i = 0; i < length; i++) {
    if (result[i] !== valueAt(i)) assert.fail(`Item ${i} is ${result[i]}, not ${valueAt(i)}`);
  }
}

async function measure(argument) {
  const [name, wait, where, expected, width, height] = argument.split(' ');
  const row = createRow(name, Number(width), Number(height));
  const step = STEPS[name](row);
  let steps = 0;
  async function millisecondsFor(count) {
    const start = performance.now();
    for (const end = steps + count; steps < end; steps++) {
      if (wait === 'each') await step(steps);
      else step(steps);
    }
    await Promise.all(row.queues.map((one) => one.finish()));
    return performance.now() - start;
  }
  // These warm up, and find the count that fills a sample twice in a row.
  await millisecondsFor(wait === 'each' ? 2 : 24);
  let count = 2;
  const isShort = async () => (await millisecondsFor(count)) < SAMPLE_MS;
  while (count < MOST_IN_A_BATCH && ((await isShort()) || (await isShort()))) count *= 2;
  const times = [];
  for (let sample = 0; sample < 3; sample++) times.push(await millisecondsFor(count));

  check(await resultOf(row, where), expected, row, steps);
  await Promise.all(row.workers?.map((worker) => worker.terminate()) ?? []);
  for (const object of row.owned) object.release();
  return median(times) / 1000 / count;
}

if (isMainThread) {
  const seconds = [];
  for (const argument of process.argv.slice(2)) seconds.push(await measure(argument));
  console.log(JSON.stringify(seconds));
} else {
  const x = context.createBuffer(ints(ITEMS));
  parentPort.on('message', async (what) => {
    for (let i = 0; what === 'launch' && i < WORKER_LAUNCHES; i++) launch(x);
    parentPort.postMessage(await (what === 'read' ? queue.read(x) : queue.finish()));
  });
}
