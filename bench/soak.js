// Memory and event-loop delay over time: a million awaited commands, then the example service under
// load on loopback while its workers are replaced.
// Usage: npm run soak -- [SECONDS]
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as cl from 'opencl-napi';
import { root } from '../scripts/run.js';

const seconds = Number(process.argv[2] ?? 60);
const [CLIENTS, SAMPLES] = [8, 10];
const mebibytes = (bytes) => Math.round(bytes / 2 ** 20);

async function withoutReleases() {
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
  await sample('1,000 dropped buffers of 16 MiB', 1000, () =>
    context.queue.fill(context.createBuffer(2 ** 24), cl.int4([1, 2, 3, 4])),
  );
}

async function underLoad(url, server) {
  const body = readFileSync(join(root, 'examples/speckled.png'));
  const post = async () => {
    const response = await fetch(`${url}/edges`, { method: 'POST', body });
    assert.equal(response.status, 200);
    return Buffer.from(await response.arrayBuffer());
  };
  const expected = await post();
  const end = Date.now() + seconds * 1000;
  let requests = 0;
  const client = async () => {
    for (; Date.now() < end; requests++) assert.ok(expected.equals(await post()));
  };
  const replacing = setInterval(() => server.kill('SIGHUP'), 1000).unref();

  const rows = [];
  const watch = async () => {
    for (let sample = 0; sample < SAMPLES; sample++) {
      await sleep((seconds * 1000) / SAMPLES);
      const { rss, replaced, loopDelayMs } = await (await fetch(`${url}/health`)).json();
      const [p99, max] = [loopDelayMs.p99, loopDelayMs.max].map((ms) => Number(ms.toFixed(1)));
      rows.push({
        requests,
        'workers replaced': replaced,
        'RSS, MiB': mebibytes(rss),
        'loop delay p99, ms': p99,
        'max, ms': max,
      });
    }
  };
  await Promise.all([watch(), ...Array.from({ length: CLIENTS }, client)]);
  clearInterval(replacing);
  console.table(rows);
}

await withoutReleases();

const volume = mkdtempSync(join(tmpdir(), 'opencl-napi-soak-'));
const env = { ...process.env, HOST: '127.0.0.1', PORT: '0', NODE_OPENCL_CACHE_DIR: volume };
const server = spawn(process.execPath, [join(root, 'examples/service/server.js')], {
  env,
  stdio: ['ignore', 'pipe', 'inherit'],
});
const exited = once(server, 'exit');
try {
  await underLoad(/http:\S+/.exec(await once(server.stdout, 'data'))[0], server);
} finally {
  server.kill('SIGTERM');
  const ending = await exited;
  rmSync(volume, { recursive: true, force: true });
  assert.deepEqual(ending, [0, null]);
}
