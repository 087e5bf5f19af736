// The event loop, workers, exit, signals and memory: what a long-running service depends on.
import { readdirSync } from 'node:fs';
import { faulty } from './support/faulty.js';
import {
  inChild,
  mapInPairs,
  outputOf,
  projectPath,
  runNode,
  startScenario,
  tempFolder,
} from './support/processes.js';
import { skipUnless, useShared } from './support/shared.js';
import { assert } from './support/tools.js';

const ROUNDS = Number(process.env.TEST_ROUNDS ?? 8);

/** Starts work of one kind, and says so. Nothing that it builds has been compiled before. */
async function startWork({ setUp, parentPort, MiB, cl }, [kind, ending, delay]) {
  const { context, queue } = await setUp();
  const source = `kernel void f(global float *x) { x[get_global_id(0)] = sin(x[0] + ${Math.random()}f); }`;
  const big = context.createBuffer(64 * MiB);
  const work = {
    build: () => context.build(source, { cache: false }),
    launch: async () => ({
      started: queue.run((await context.build(source, { cache: false })).kernel('f'), {
        global: 64,
        args: [big],
      }),
    }),
    async transfer() {
      const host = context.createHostArray(Uint8Array, 16 * MiB);
      for (;;)
        await Promise.all([
          queue.write(big, new Uint8Array(32 * MiB)),
          queue.read(big, { into: host }),
          queue.read(big),
        ]);
    },
    save: async () => ({ built: await context.build(source), saving: cl.cache.flush() }),
  }[kind]();
  if (kind === 'launch' || kind === 'save') await work;
  const end = {
    terminate: () => parentPort.postMessage('working'),
    exit: () => process.exit(7),
    error: () => {
      throw new Error('uncaught');
    },
  };
  setTimeout(end[ending], delay);
  await new Promise(() => setInterval(() => {}, 1000));
}

const KINDS = ['build', 'launch', 'transfer', 'save'];
const delayFor = (round) => (round * 37) % 90;

describe('the event loop', () => {
  it('turns between the pieces of a large transfer', async () => {
    const turns = await inChild(async ({ setUp, noise, assertSameBytes, MiB }) => {
      const { context, queue } = await setUp();
      const [data, into] = [noise(64 * MiB), new Uint8Array(64 * MiB)];
      const buffer = context.createBuffer(data.length);
      queue.write(buffer, data);
      const { event } = queue.read(buffer, { into });
      const piecesSeen = new Set();
      for (; event.status === 'pending'; await new Promise(setImmediate)) {
        piecesSeen.add(
          [0, 1, 2, 3, 4, 5, 6, 7].filter((piece) => into[piece * 8 * MiB + 1]).length,
        );
      }
      assertSameBytes(into, data);
      return piecesSeen.size;
    });
    assert.ok(turns >= 4, `${turns} states were seen`);
  });

  it('leaves fs working behind 64 waits and builds, with one pool thread', async () => {
    const settledFirst = await inChild(
      async ({ cl, fs }) => {
        const context = await cl.createContext();
        const gate = context.createUserEvent();
        const waits = Array.from({ length: 64 }, () =>
          context.createQueue().marker({ waitFor: gate }),
        );
        let settled = 0;
        const builds = Array.from({ length: 64 }, () =>
          context.loadProgram(fs.readFileSync(process.env.TEST_KERNELS)).then(() => settled++),
        );
        await new Promise(setImmediate);
        await fs.promises.readFile(process.env.TEST_KERNELS);
        const early = settled;
        gate.complete();
        await Promise.all([...waits, ...builds]);
        return early;
      },
      { env: { ...faulty({ 'load-ms': 150 }), UV_THREADPOOL_SIZE: '1' } },
    );
    assert.ok(settledFirst < 32, `fs waited for ${settledFirst} builds`);
  });
});

describe('workers and exit', () => {
  const t = useShared();

  it('serves the main thread and several workers at once', async () => {
    async function count({ setUp, range }, amount) {
      const { context, queue, add } = await setUp();
      const x = context.createBuffer(range(1));
      for (let i = 0; i < 300; i++) await queue.run(add, { global: 1, args: [x, amount] });
      return (await queue.read(x))[0];
    }
    const sums = await inChild(
      (tools, source) => {
        const inWorker = async (amount) =>
          (await tools.once(tools.startWorker(source, amount), 'message'))[0];
        return Promise.all([
          new Function(`return ${source}`)()(tools, 1),
          ...[2, 3, 4].map(inWorker),
        ]);
      },
      { input: String(count) },
    );
    assert.deepEqual(sums, [300, 600, 900, 1200]);
  });

  it('survives worker.terminate() during any work', async function () {
    this.timeout(60_000 + ROUNDS * 4000);
    const env = { TMPDIR: tempFolder(), NODE_OPENCL_CACHE_DIR: tempFolder() };
    const plans = Array.from({ length: ROUNDS }, (_, round) => [
      KINDS[round % 4],
      'terminate',
      delayFor(round),
    ]);
    const survivors = await inChild(
      async ({ startWorker, once, setUp, range }, [source, all]) => {
        const endEach = async () => {
          for (let plan; (plan = all.pop());) {
            const worker = startWorker(source, plan);
            await once(worker, 'message');
            await worker.terminate();
          }
        };
        await Promise.all([endEach(), endEach()]);
        const { context, queue } = await setUp();
        return [...(await queue.read(context.createBuffer(range(2))))];
      },
      { input: [String(startWork), plans], env, timeout: this.timeout(), abrupt: true },
    );
    assert.deepEqual(survivors, [0, 1]);
  });

  it('survives worker.terminate() with a long chain of waits behind a running kernel', async () => {
    async function chain({ setUp, parentPort, sleep }) {
      const { context, queue, spin } = await setUp();
      const gate = context.createUserEvent();
      const args = [context.createBuffer(4), 1.6e9];
      let last = context.createQueue().run(spin, { global: 1, args, waitFor: gate });
      for (let i = 0; i < 200_000; i++) last = queue.marker({ waitFor: last });
      gate.complete();
      await sleep(20);
      parentPort.postMessage('working');
      // The end of this user event wakes the queue, which then drops the chain.
      await queue.marker({ waitFor: context.createUserEvent() });
    }
    await inChild(
      async ({ startWorker, once, sleep }, source) => {
        const worker = startWorker(source);
        await once(worker, 'message');
        await worker.terminate();
        // Until the kernel has ended, and its chain has been freed.
        for (let before; process.cpuUsage(before).user > 20_000; await sleep(100))
          before = process.cpuUsage();
      },
      { input: String(chain), env: faulty(), abrupt: true },
    );
  });

  it('ends with the right code on process.exit() or an uncaught error during any work', async function () {
    this.timeout(60_000 + ROUNDS * 4000);
    await mapInPairs(Array(ROUNDS).keys(), async (round) => {
      const [ending, expected] = Math.floor(round / 4) % 2 ? ['error', 1] : ['exit', 7];
      const env = { TMPDIR: tempFolder(), NODE_OPENCL_CACHE_DIR: tempFolder() };
      const input = [KINDS[round % 4], ending, delayFor(round)];
      const options = { input, env, abrupt: true, timeout: 60_000 };
      const { code, signal, stderr } = await startScenario(startWork, options);
      assert.deepEqual([code, signal], [expected, null], `${input}: ${stderr}`);
      if (input[0] === 'transfer') assert.deepEqual(readdirSync(env.TMPDIR), []);
    });
  });

  it('ends while V8 compiles in the background, just after a large allocation', async () => {
    async function endWhileCompiling({ cl, MiB }, [memory, ending]) {
      const context = await cl.createContext();
      context.createBuffer(4);
      // So long that V8 is still compiling it at the exit.
      const long = new Function('x', `${'x = x * 3 ^ x >> 1;'.repeat(30_000)} return x`);
      long(0);
      globalThis.gc();
      for (let call = 0; call < 12; call++) long(call);
      globalThis.kept =
        memory === 'buffer' ? context.createBuffer(48 * MiB) : new Uint8Array(48 * MiB);
      if (ending === 'exit') process.exit(7);
      throw new Error('uncaught');
    }
    for (const memory of ['buffer', 'array']) {
      for (const [ending, expected] of Object.entries({ exit: 7, error: 1 })) {
        const options = { input: [memory, ending], abrupt: true, timeout: 25_000 };
        const { code, signal, stderr } = await startScenario(endWhileCompiling, options);
        assert.deepEqual([code, signal], [expected, null], `${options.input}: ${stderr}`);
      }
    }
  });

  it("neither sets V8's flags nor collects the heap at exit", async () => {
    for (const ending of ['', 'process.exit()']) {
      const script = `
        const context = await (await import('opencl-napi')).createContext();
        globalThis.kept = context.createBuffer(48 << 20, { uninitialized: true });
        process.prependListener('exit', () => console.log('exiting'));
        await new Promise((resolve) => setTimeout(resolve, 200));
        ${ending}`;
      const flags = ['--freeze-flags-after-init', '--trace-gc', '--input-type=module'];
      const started = runNode([...flags, '-e', script], { cwd: projectPath(''), abrupt: true });
      assert.match(await outputOf(started), /exiting\n/);
      assert.doesNotMatch((await started).stdout.split('exiting')[1], /Mark-/);
    }
  });

  it('does not wait for a kernel that would run for minutes', async () => {
    const { code } = await startScenario(
      async ({ setUp, sleep }) => {
        const { context, queue, spin } = await setUp();
        const x = context.createBuffer(4);
        for (let i = 0; i < 100; i++) queue.run(spin, { global: 1, args: [x, 2 ** 32 - 1] });
        await sleep(50);
        process.exit(3);
      },
      { abrupt: true, timeout: 30_000 },
    );
    assert.equal(code, 3);
  });

  it('rejects after a GPU fault, and never resolves with old data', async function () {
    skipUnless(this, t.context.device.type === 'gpu');
    const statuses = await inChild(
      async ({ cl, range }) => {
        const context = await cl.createContext();
        const { queue } = context;
        const poke = (
          await context.build('kernel void poke(global int *x, long at) { x[at] = 1; }')
        ).kernel('poke');
        const x = context.createBuffer(range(4));
        const launch = (at) => queue.run(poke, { global: 1, args: [x, at] });
        await launch(0);
        const launches = Array.from({ length: 2000 }, (_, i) => launch(i === 1500 ? 2 ** 40 : 0));
        const settled = await Promise.allSettled([...launches, queue.read(x)]);
        const later = await Promise.allSettled([(async () => queue.read(x))()]);
        const { code } = await context.lost;
        return [...new Set([...settled.slice(1500), ...later].map(({ status }) => status)), code];
      },
      { abrupt: true },
    );
    assert.deepEqual(statuses, ['rejected', 'OPENCL_CONTEXT_LOST']);
  });
});

describe('signals', () => {
  async function useDriverThenSignal({ cl, once, sleep }, [when, first]) {
    const listen = () => once(process, 'SIGTERM');
    const keepAlive = setInterval(() => {}, 1000);
    let terminated = when === 'before' && listen();
    const creating = cl.createContext();
    if (when === 'during') terminated = sleep(3).then(listen);
    await (await creating).build(`kernel void f() {} // ${Math.random()}`);
    if (when === 'after') terminated = listen();

    if (first === 'SIGHUP') {
      const hungUp = once(process, 'SIGHUP');
      process.kill(process.pid, 'SIGHUP');
      await hungUp;
    } else {
      // A module whose start function loads from a memory of no pages.
      const bytes = Buffer.from(
        '0061736d010000000104016000000302010005030100000801000a0a01080041002802001a0b',
        'hex',
      );
      const trap = await WebAssembly.instantiate(bytes).catch((error) => error);
      if (!(trap instanceof WebAssembly.RuntimeError)) throw trap;
    }
    process.kill(process.pid, 'SIGTERM');
    const [name] = await terminated;
    clearInterval(keepAlive);
    return name;
  }

  it('still runs a SIGTERM handler after a SIGHUP or a WebAssembly trap', async () => {
    const cases = ['before', 'during', 'after'].flatMap((when) => [
      [when, 'SIGHUP'],
      [when, 'trap'],
    ]);
    assert.deepEqual(
      await mapInPairs(cases, (input) => inChild(useDriverThenSignal, { input })),
      Array(6).fill('SIGTERM'),
    );
  });

  it('catches the same signals as before, and SIGFPE at most', async () => {
    const added = await inChild(async ({ cl, fs }) => {
      const caught = () =>
        BigInt(`0x${/SigCgt:\s*(\w+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1]}`);
      const before = caught();
      await (await cl.createContext()).build('kernel void f() {}');
      return Number((caught() ^ before) & 0x7fffffffn & ~(1n << 7n));
    });
    assert.equal(added, 0);
  });

  it("survives a kernel's integer division by zero", async () => {
    const marker = await inChild(async ({ setUp, range }) => {
      const { context, queue, divide } = await setUp();
      const x = context.createBuffer(range(2));
      queue.run(divide, { global: 1, args: [x, 0] });
      return (await queue.read(x))[1];
    });
    assert.equal(marker, 7);
  });
});

describe('memory', function () {
  // A leak shows every time. A stalled machine can keep a release past the addon's short wait for it.
  this.retries(2);

  // Each loop makes 3 GiB in all. The driver refuses to hold more than half of that.
  for (const style of [
    'dropped, with awaits',
    'dropped, in a synchronous loop',
    'released, in a synchronous loop',
  ]) {
    it(`stays bounded when 16 MiB buffers are ${style}`, async () => {
      const made = await inChild(
        async ({ setUp, MiB }, how) => {
          const { context, queue } = await setUp();
          let count = 0;
          for (; count < 192; count++) {
            const buffer = context.createBuffer(16 * MiB, { uninitialized: true });
            if (how.startsWith('released')) buffer.release();
            if (how.endsWith('awaits')) await queue.fill(buffer, 1, { byteLength: 4 });
          }
          return count;
        },
        { input: style, env: faulty({ memory: 1536 * 2 ** 20 }) },
      );
      assert.equal(made, 192);
    });
  }

  it('keeps nothing of a command that has ended', async () => {
    const growth = await inChild(async ({ setUp, collectGarbage }) => {
      const { context, queue, add } = await setUp();
      const x = context.createBuffer(4);
      const heapAfter = async (count) => {
        for (let i = 0, last = []; i < count; i++)
          await (last = queue.run(add, { global: 1, args: [x, 1], waitFor: last }));
        await collectGarbage();
        return process.memoryUsage().heapUsed;
      };
      const before = await heapAfter(2000);
      return (await heapAfter(10000)) - before;
    });
    assert.ok(growth < 50 * 10000, `${growth} bytes`);
  });

  it('frees a buffer whose first use was a map, or a map after a cancelled one', async () => {
    await inChild(
      async ({ setUp, MiB }) => {
        const { context, queue } = await setUp();
        for (let round = 0; round < 12; round++) {
          const [buffer, controller] = [context.createBuffer(4 * MiB), new AbortController()];
          if (round % 2) queue.map(buffer, { signal: controller.signal });
          controller.abort();
          await (await queue.map(buffer)).unmap();
          buffer.release();
        }
      },
      { env: faulty({ memory: 14 * 2 ** 20 }) },
    );
  });

  it('ends the thread of a queue that is released during its work, while its buffers live', async () => {
    await inChild(async ({ setUp, fs, sleep }) => {
      const { context, add } = await setUp();
      const countThreads = () => fs.readdirSync('/proc/self/task').length;
      const [before, buffers] = [countThreads(), []];
      async function useQueues() {
        for (let i = 0; i < 100; i++) {
          const queue = context.createQueue();
          buffers.push(context.createBuffer(2 ** 20));
          const launch = queue.run(add, { global: 1, args: [buffers.at(-1), 1] });
          queue.release();
          await launch;
        }
      }
      await Promise.all([useQueues(), useQueues()]);
      while (countThreads() > before + 50) await sleep(20);
      return buffers.length;
    });
  });

  it('runs out of device memory with an error, and goes on', async () => {
    await inChild(
      async ({ setUp, throws, range, assert, MiB }) => {
        const { context, queue } = await setUp();
        for (let round = 0; round < 20; round++) {
          const held = context.createBuffer(6 * MiB);
          throws(
            () => context.createBuffer(6 * MiB),
            'CL_MEM_OBJECT_ALLOCATION_FAILURE',
            /clCreateBuffer/,
          );
          held.release();
        }
        assert.deepEqual(await queue.read(context.createBuffer(range(2))), range(2));
      },
      { env: faulty({ memory: 8 * 2 ** 20 }) },
    );
  });
});
