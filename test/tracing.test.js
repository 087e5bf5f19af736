// Labels, and NODE_OPENCL_TRACE.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { mounting } from './support/containers.js';
import { faulty } from './support/faulty.js';
import { inChild, startScenario, tempFolder } from './support/processes.js';
import { isPocl, isWindows, skipUnless, useShared } from './support/shared.js';
import { assert, cl, range, rejects, throws } from './support/tools.js';

describe('labels', () => {
  const t = useShared();

  it('are on objects, and in console.log', async () => {
    const label = 'a "name"';
    const buffer = t.context.createBuffer(64, { label });
    const objects = [
      ...[buffer, buffer.as(Int32Array), buffer.subBuffer({ label })],
      t.context.createImage({ width: 1, label }),
      t.context.createQueue({ label }),
      await t.context.build('kernel void k(void) {}', { label }),
      await t.context.createProgram('kernel void k(void) {}').build({ label }),
      ...[t.queue.fill(buffer, 0, { label }).event, t.queue.finish({ label }).event],
    ];
    for (const object of objects) {
      assert.equal(object.label, label);
      assert.match(inspect(object), /^\w+ 'a "name"' \{/);
    }
    assert.equal(t.queue.label, '');
    buffer.label = 'renamed';
    assert.equal(buffer.label, 'renamed');
    throws(() => t.queue.marker({ label: 7 }), TypeError, /a string for label/);
  });

  it('are in errors', async () => {
    const queue = t.context.createQueue({ label: 'uploads' });
    const x = t.context.createBuffer(range(4), { label: 'weights' });
    throws(
      () => queue.read(x, { byteLength: 64, label: 'fetch' }),
      RangeError,
      /\(read 'fetch', Buffer 'weights', queue 'uploads'\)$/,
    );
    throws(
      () => t.queue.run(t.scale, { global: 1, args: [x, 1] }),
      TypeError,
      /Buffer 'weights' of Int32Array/,
    );
    throws(
      () => queue.copy(x, t.context.createBuffer(64, { label: 'all' }), { byteLength: 64 }),
      RangeError,
      /source 'weights', target 'all'/,
    );
    throws(() => t.context.createBuffer(2 ** 50, { label: 'huge' }), RangeError, /Buffer 'huge'/);
    x.release();
    throws(() => t.queue.read(x), 'OPENCL_RELEASED', /Buffer 'weights' has been released/);
    await rejects(
      t.context.build('wrong', { label: '$&' }),
      'CL_BUILD_PROGRAM_FAILURE',
      /\(build '\$&'\)\n/,
    );
  });

  it('name the command and the kernel that caused a failure', async () => {
    const message = await inChild(
      async ({ setUp, range }) => {
        const { context, queue, add } = await setUp();
        const x = context.createBuffer(range(128), { label: 'sums' });
        queue.run(add, { global: 1, offset: 77, args: [x, 1], label: 'step 3' });
        return queue.read(x, { label: 'fetch' }).catch((error) => error.message);
      },
      { env: faulty({ 'failing-offset': 77 }) },
    );
    assert.match(
      message,
      /^The read 'fetch' of sums was abandoned.*during the run 'step 3' of add/,
    );
  });
});

describe('a trace', () => {
  const t = useShared();

  async function traceOf(scenario, { env, ...options } = {}) {
    const folder = tempFolder();
    const started = startScenario(scenario, {
      env: { NODE_OPENCL_TRACE: join(folder, '%p.json'), ...env },
      ...options,
    });
    const ended = await started;
    assert.deepEqual(readdirSync(folder), [`${started.child.pid}.json`], ended.stderr);
    const events = JSON.parse(readFileSync(join(folder, `${started.child.pid}.json`), 'utf8'));
    const trackOf = ({ tid }) =>
      events.find((one) => one.name === 'thread_name' && one.tid === tid).args.name;
    const spans = events
      .filter(({ ph }) => ph === 'X')
      .map((span) => ({ ...span, track: trackOf(span) }));
    const ends = new Map();
    for (const { tid, ts, dur, name } of spans) {
      assert.ok(
        dur >= 0 && ts >= (ends.get(tid) ?? 0) - 0.01,
        `${name} overlaps the span before it`,
      );
      if (dur > 0) ends.set(tid, ts + dur);
    }
    return { ...ended, spans };
  }

  it('has builds, the cache, and each command on its queue with its own times', async () => {
    const env = mounting(tempFolder());
    async function work({ cl, assert }) {
      const context = await cl.createContext();
      const program = await context.build('kernel void store(global int *x) { *x = 1; }');
      const queue = context.createQueue({
        label: 'main',
        profiling: context.device.queueProperties.has('profiling'),
      });
      const x = context.createBuffer(4, { label: 'x' });
      const launch = queue.run(program.kernel('store'), { global: 1, args: [x] });
      await queue.read(x);
      const odd = context.queue.fill(x, 0, { label: '"}],\n\ud800\0' });
      await odd;
      assert.deepEqual([context.queue.profiling, odd.event.profile], [false, undefined]);
      await cl.cache.flush();
      return launch.event.profile?.duration;
    }
    for (const outcome of ['miss', 'hit']) {
      const { spans, stdout, code, stderr } = await traceOf(work, { env });
      assert.equal(code, 0, stderr);
      const on = (track) => spans.filter((span) => span.track === track && span.cat !== 'compile');
      assert.deepEqual(
        ['builds', 'main', 'queue 1'].map((track) => on(track).map(({ name }) => name)),
        [['build source'], ['store', 'read x'], ['"}],\n\ud800\0']],
      );
      assert.ok(spans.some(({ name }) => name === `cache ${outcome} source`));
      const [[build], [run]] = [on('builds'), on('main')];
      assert.ok(run.ts > build.ts + build.dur);
      const { value: duration } = JSON.parse(stdout);
      if (duration) assert.ok(Math.abs(run.dur - duration / 1000) < 0.01);
      const compiles = spans.filter(({ cat }) => cat === 'compile').map(({ name }) => name);
      if (isPocl(t.context) && !isWindows && outcome === 'miss')
        assert.deepEqual(compiles, ['compile store']);
    }
  });

  it('leaves a kernel in its place when a later command is cancelled', async () => {
    const { spans } = await traceOf(async ({ cl, sleep }) => {
      const context = await cl.createContext();
      const [gate, controller] = [context.createUserEvent(), new AbortController()];
      const first = context.queue.fill(context.createBuffer(64), 1, {
        waitFor: gate,
        label: 'first',
      });
      context.queue.marker({ signal: controller.signal, label: 'cancelled' });
      await sleep(50);
      controller.abort();
      gate.complete();
      await first;
      await context.queue.finish();
    });
    const { dur, args } = spans.find(({ name }) => name === 'cancelled');
    assert.equal(args.status, 'cancelled');
    assert.ok(dur === 0 || !t.context.device.queueProperties.has('profiling'));
  });

  for (const ending of ['exit', 'kill']) {
    it(`covers workers, and is whole after ${ending}`, async () => {
      const { spans } = await traceOf(
        async ({ cl, once, startWorker }, how) => {
          async function fill({ cl }) {
            const context = await cl.createContext();
            const queue = context.createQueue({
              outOfOrder: context.device.queueProperties.has('out-of-order'),
            });
            const fills = Array.from({ length: 200 }, () =>
              queue.fill(context.createBuffer(64), 1),
            );
            await Promise.all(fills);
          }
          await Promise.all([0, 1].map(() => once(startWorker(fill), 'exit')));
          await fill({ cl });
          if (how === 'exit') process.exit();
          process.kill(process.pid, 'SIGKILL');
        },
        { input: ending, abrupt: true },
      );
      const threads = spans.map(({ track }) => /worker \d/.exec(track)?.[0] ?? 'main');
      const counts = ['main', 'worker 1', 'worker 2'].map(
        (one) => threads.filter((other) => other === one).length,
      );
      assert.deepEqual(counts, [200, 200, 200]);
    });
  }

  it('warns once where it cannot be written, and the program goes on', async () => {
    for (const path of [
      join(tempFolder(), 'absent/trace.json'),
      ...(isWindows ? [] : ['/dev/full']),
    ]) {
      const { code, stderr } = await startScenario(
        async ({ cl }) => {
          const { queue } = await cl.createContext();
          for (let i = 0; i < 3; i++) await queue.finish();
        },
        { env: { NODE_OPENCL_TRACE: path } },
      );
      assert.deepEqual([code, stderr.match(/OPENCL_TRACE_UNWRITABLE/g)?.length], [0, 1], stderr);
    }
  });

  it('is not needed for the default queue to profile', async function () {
    skipUnless(this, t.context.device.queueProperties.has('profiling'));
    const context = await cl.createContext({ profiling: true });
    const fill = context.queue.fill(context.createBuffer(64), 1);
    await fill;
    assert.ok(context.queue.profiling && fill.event.profile.end > 0n);
    context.release();
  });
});
