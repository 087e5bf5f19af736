// Memory and event-loop delay over time: commands, requests and dropped buffers, then the example
// service under load on loopback. Then that again, while one request in a hundred makes an illegal
// access.
// Usage: npm run soak -- [SECONDS]
import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as cl from 'opencl-napi';
import { root } from '../scripts/run.js';
import { outputOf, runNode } from '../test/support/processes.js';
import {
  blankPicture,
  CRASHING_WIDTH,
  startService,
  writeFaultyKernel,
} from '../test/support/service.js';

const seconds = Number(process.argv[2] ?? 60);
const [CLIENTS, SAMPLES] = [8, 10];
const mebibytes = (bytes) => Math.round(bytes / 2 ** 20);

async function inOneProcess() {
  const context = await cl.createContext();
  const add = (await context.build('kernel void add(global int *x) { x[0]++; }')).kernel('add');
  const x = context.createBuffer(new Int32Array(1));
  const sample = async (title, count, step) => {
    const peaks = [];
    for (let part = 0; part < SAMPLES; part++) {
      let peak = 0;
      for (let i = 0; i < count / SAMPLES; i++) {
        await step();
        if (i % (count / 1000) === 0) peak = Math.max(peak, process.memoryUsage.rss());
      }
      peaks.push(mebibytes(peak));
    }
    console.log(`${title}; peak MiB in each tenth: ${peaks.join(' ')}`);
  };
  await sample('1,000,000 awaited launches', 1e6, () =>
    context.queue.run(add, { global: 1, args: [x] }),
  );
  assert.equal((await context.queue.read(x))[0], 1e6);
  const source = new Int32Array(2 ** 20);
  await sample('20,000 requests of random sizes up to 4 MiB', 20_000, async () => {
    const buffer = context.createBuffer(source.subarray(0, Math.ceil(2 ** (20 * Math.random()))));
    context.queue.run(add, { global: 1, args: [buffer] });
    assert.equal((await context.queue.read(buffer))[0], 1);
    buffer.release();
  });
  await sample('1,000 dropped buffers of 16 MiB', 1000, () =>
    context.queue.fill(context.createBuffer(2 ** 24), cl.int4([1, 2, 3, 4])),
  );
}

/** Of a process and all that it has started, in MiB. */
function residentMemory(pid) {
  try {
    const own = /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;
    const children = readdirSync('/proc').filter((other) => parentOf(other) === String(pid));
    return children.reduce((sum, child) => sum + residentMemory(child), own);
  } catch {
    return 0;
  }
}

function parentOf(pid) {
  try {
    return /PPid:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1];
  } catch {
    return undefined;
  }
}

async function underLoad({ ended, health, post }, faultEvery) {
  const [picture, crashing] = [
    readFileSync(join(root, 'examples/speckled.png')),
    blankPicture(CRASHING_WIDTH),
  ];
  const ask = async (body, status) => {
    const response = await post(body);
    const answer = Buffer.from(await response.arrayBuffer());
    assert.equal(response.status, status, String(answer));
    return answer;
  };
  const expected = await ask(picture, 200);
  const end = Date.now() + seconds * 1000;
  let [requests, faults] = [0, 0];
  const client = async () => {
    while (Date.now() < end) {
      if (++requests % faultEvery === 0) await ask(crashing, 500).then(() => faults++);
      else assert.ok(expected.equals(await ask(picture, 200)));
    }
  };

  const rows = [];
  const watch = async () => {
    for (let sample = 0; sample < SAMPLES; sample++) {
      await sleep((seconds * 1000) / SAMPLES);
      const { replaced, loopDelayMs } = await health();
      const [p99, max] = [loopDelayMs.p99, loopDelayMs.max].map((ms) => Number(ms.toFixed(1)));
      const memory = Math.round(residentMemory(ended.child.pid));
      rows.push({
        requests,
        faults,
        replaced,
        'RSS, MiB': memory,
        'loop delay p99, ms': p99,
        'max, ms': max,
      });
    }
  };
  await Promise.all([watch(), ...Array.from({ length: CLIENTS }, client)]);
  console.table(rows);
}

await inOneProcess();

const folder = mkdtempSync(join(tmpdir(), 'opencl-napi-soak-'));
const env = {
  NODE_OPENCL_CACHE_DIR: folder,
  KERNEL_FILE: writeFaultyKernel(folder),
  TMPDIR: folder,
};
try {
  await outputOf(runNode([join(root, 'examples/service/warm.js')], { env }));
  for (const faultEvery of [Infinity, 100]) {
    const service = await startService(env, { timeout: 0 });
    await underLoad(service, faultEvery).finally(() => outputOf(service.stop()));
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
