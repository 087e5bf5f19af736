// What has no counterpart in C: loading, waiting, and the cost of many things at once.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { copyFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from './statistics.js';

const loadStart = process.hrtime.bigint();
const cl = await import('opencl-napi');
const loadMs = Number(process.hrtime.bigint() - loadStart) / 1e6;

const IDLE_MS = 3000;
const SOURCE = `
  kernel void add(global int *x, int n) { x[0] += n; }
  kernel void spin(global float *x, uint rounds) { float v = *x; while (rounds--) v = v * 0.999f + 1; *x = v; }`;
const context = await cl.createContext();
const { queue } = context;
const program = await context.build(SOURCE);
const x = context.createBuffer(4);
const run = (name, value, waitFor) =>
  queue.run(program.kernel(name), { global: 1, args: [x, value], waitFor });
await Promise.all([run('spin', 1), run('add', 1)]);
await cl.cache.flush();

async function timeOf(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
async function medianTimeOf(work) {
  const times = [];
  for (let round = 0; round < 5; round++) times.push(await timeOf(work));
  return median(times);
}

const roundsInASecond = Math.round((2e7 * 1000) / (await timeOf(() => run('spin', 2e7))));
await cl.cache.flush();
const before = performance.eventLoopUtilization();
await run('spin', Math.min(roundsInASecond, 2 ** 32 - 1));
const waitingPercent = performance.eventLoopUtilization(before).utilization * 100;

// The pool has a buffer at first, and lets go of it meanwhile.
context.createBuffer(1 << 20).release();
const idleSince = process.cpuUsage();
await sleep(IDLE_MS);
const { user, system } = process.cpuUsage(idleSince);
const idlePercent = (user + system) / 10 / IDLE_MS;
assert.equal(context.memoryUsage().pooledBytes, 0);

const data = new Uint8Array(256 << 20).fill(7);
const createTimes = [];
for (let round = 0; round < 5; round++) {
  const start = performance.now();
  const buffer = context.createBuffer(data);
  createTimes.push(performance.now() - start);
  assert.equal((await queue.read(buffer, { byteOffset: data.length - 1 }))[0], 7);
  buffer.release();
}
const createMs = median(createTimes);

// The same number of commands in all, so that only how many are in flight differs.
const inFlight = (count) =>
  medianTimeOf(async () => {
    queue.fill(x, 0);
    for (let done = 0; done < 20_000; done += count) {
      const gate = context.createUserEvent();
      for (let i = 0; i < count; i++) run('add', 1, i ? undefined : gate);
      gate.complete();
      await queue.finish();
    }
    assert.equal((await queue.read(x.as(Int32Array)))[0], 20_000);
  });

const live = [];
function withLiveObjects(count) {
  while (live.length < count) live.push(context.createBuffer(16));
  return medianTimeOf(() => {
    for (let i = 0; i < 20_000; i++) context.createBuffer(16).release();
  });
}

const { path, key } = (await cl.cache.list()).find(({ name }) => name === 'source');
const copies = [];
function withEntries(count, work) {
  while (copies.length > count) rmSync(copies.pop());
  while (copies.length < count) {
    copies.push(`${dirname(path)}/${randomBytes(32).toString('hex')}.clprogram`);
    copyFileSync(path, copies.at(-1));
  }
  return medianTimeOf(async () => {
    for (let i = 0; i < 10; i++) await work();
  });
}

async function hit() {
  const again = await context.build(SOURCE);
  assert.equal(again.origin, 'cache');
  again.release();
}

// Through the API, compiling and exporting would hide the cost of the store.
const { currentVolume, keepToSize, readEntry, writeEntry } = await import('../lib/cache/store.js');
const volume = currentVolume();
const entry = await readEntry(volume, key);
const write = async () => keepToSize(volume, await writeEntry(volume, entry));

async function growthOf(timeWith, count) {
  await timeWith(count);
  const base = await timeWith(count);
  return (await timeWith(count * 10)) / base;
}
const commandGrowth = await growthOf(inFlight, 2000);
const hitGrowth = await growthOf((count) => withEntries(count, hit), 200);
const writeGrowth = await growthOf((count) => withEntries(count, write), 200);
const objectGrowth = await growthOf(withLiveObjects, 5000);
const growth = { commandGrowth, objectGrowth, hitGrowth, writeGrowth };
console.log(JSON.stringify({ loadMs, waitingPercent, idlePercent, createMs, ...growth }));
