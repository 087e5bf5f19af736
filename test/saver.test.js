import fs from 'node:fs';
import { join } from 'node:path';
import { copyOf, filesOn, mounting, runContainer, STORE } from './support/containers.js';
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
import {
  hasProgramScopeVariables,
  isPocl,
  isWindows,
  skipUnless,
  useShared,
} from './support/shared.js';
import { assert, sleep } from './support/tools.js';

const SOURCE = `#define VALUE 1\n${STORE}`;
const GENERIC = '0-0-0';

describe('saving', () => {
  let file;
  before(() => (file = join(tempFolder({ 'k.cl': SOURCE }), 'k.cl')));
  const assertHits = async (volume, how) =>
    assert.equal((await runContainer(volume, { file }, how)).origin, 'cache');

  it('needs no timers, no event loop and no end of a kernel', async () => {
    async function withFakeTimers({ cl }, path) {
      (await import('node:test')).mock.timers.enable();
      await (await cl.createContext()).buildFile(path);
      await cl.cache.flush();
    }
    async function asleep({ cl, fs }, path) {
      await (await cl.createContext()).buildFile(path);
      const folder = `${process.env.NODE_OPENCL_CACHE_DIR}/opencl-napi-v1`;
      const isEntry = (name) =>
        name.endsWith('.clprogram') && fs.readFileSync(`${folder}/${name}`).includes('k.cl');
      while (!fs.readdirSync(folder).some(isEntry))
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    }
    async function behindLaunch({ cl }, path) {
      const context = await cl.createContext();
      const kernel = (await context.buildFile(path)).kernel('store');
      const gate = context.createUserEvent();
      const launch = context.queue.run(kernel, {
        global: 1,
        args: [context.createBuffer(4)],
        waitFor: gate,
      });
      await cl.cache.flush();
      const { length } = (await cl.cache.list()).filter(({ name }) => name === 'k.cl');
      gate.complete();
      await launch;
      if (length !== 1) throw new Error('The flush saved nothing');
    }
    await mapInPairs([withFakeTimers, asleep, behindLaunch], async (scenario) => {
      const volume = tempFolder();
      await inChild(scenario, { input: file, env: mounting(volume) });
      await assertHits(volume);
    });
  });

  it("covers a terminated worker in the main thread's flush", async () => {
    const names = await inChild(
      async ({ cl, once, startWorker }, path) => {
        const worker = startWorker(async ({ cl, parentPort, sleep }, path) => {
          await (await cl.createContext()).buildFile(path);
          parentPort.postMessage('built');
          await sleep(100_000);
        }, path);
        await once(worker, 'message');
        await worker.terminate();
        await cl.cache.flush();
        return (await cl.cache.list()).map(({ name }) => name);
      },
      { input: file, env: mounting(tempFolder()), abrupt: true },
    );
    assert.ok(names.includes('k.cl'), String(names));
  });

  it('ends before the process does, where only a terminated worker loaded the package', async () => {
    const code = `import('opencl-napi').then(async (cl) => {
      await (await cl.createContext()).buildFile(${JSON.stringify(file)});
      require('node:worker_threads').parentPort.postMessage('built');
    })`;
    const main = `const worker = new (require('node:worker_threads').Worker)(process.argv[1], { eval: true });
      worker.on('message', () => worker.terminate());`;
    const volume = tempFolder();
    const env = mounting(volume);
    await outputOf(runNode(['-e', main, code], { env, cwd: projectPath(''), abrupt: true }));
    // Under Wine the process often ends without the addon's exit handler, and the saver ends alone.
    while (isWindows && fs.readdirSync(env.TMPDIR).length > 0) await sleep(20);
    assert.ok(filesOn(volume).some((path) => fs.readFileSync(path).includes('k.cl')));
  });

  it('outlives a killed process, and leaves nothing behind', async () => {
    const volume = tempFolder();
    const env = { ...mounting(volume), ...faulty() };
    const { signal } = await startScenario(
      async ({ cl }, path) => {
        await (await cl.createContext()).buildFile(path);
        process.kill(process.pid, 'SIGKILL');
      },
      { input: file, env, abrupt: true },
    );
    assert.equal(signal, 'SIGKILL');
    while (fs.readdirSync(env.TMPDIR).length > 0) await sleep(20);
    await assertHits(volume, { env: faulty() });
  });

  it('stops with process.exit(), and leaves nothing running or behind', async () => {
    const env = { ...mounting(tempFolder()), ...faulty({ 'build-ms': 1500 }) };
    await startScenario(
      async ({ cl, sleep }, path) => {
        await (await cl.createContext()).buildFile(path);
        await sleep(200);
        process.exit();
      },
      { input: file, env, abrupt: true },
    );
    await sleep(2500);
    assert.deepEqual([fs.readdirSync(env.TMPDIR), filesOn(env.NODE_OPENCL_CACHE_DIR)], [[], []]);
  });

  it('reaches the volume of each worker that builds one program', async () => {
    const volumes = [tempFolder(), tempFolder()];
    await inChild(
      async ({ once, startWorker }, [path, folders]) => {
        async function build({ cl }, [path, cacheDir]) {
          cl.configure({ cacheDir });
          await (await cl.createContext()).buildFile(path);
        }
        await Promise.all(
          folders.map((folder) => once(startWorker(build, [path, folder]), 'exit')),
        );
      },
      { input: [file, volumes], env: mounting('') },
    );
    await mapInPairs(volumes, (volume) => assertHits(volume));
  });

  it('is done in the process itself where another cannot open the device', async () => {
    const volume = tempFolder();
    await inChild(
      async ({ cl }, path) => {
        const context = await cl.createContext();
        process.env.NODE_OPENCL_LIBRARY = '/nowhere/libOpenCL.so';
        await context.buildFile(path);
      },
      { input: file, env: mounting(volume) },
    );
    await assertHits(volume);
  });

  it('is done in the process itself where no other can be started', async () => {
    const volume = tempFolder();
    await inChild(
      async ({ cl }, path) => {
        process.execPath = '/nowhere/node';
        await (await cl.createContext()).buildFile(path);
      },
      { input: file, env: mounting(volume) },
    );
    await assertHits(volume);
  });
});

describe('a warm start on PoCL', () => {
  const t = useShared();
  let file, warmed;
  before(async function () {
    skipUnless(this, isPocl(t.context));
    const rounds = 'for (int i = 0; i < x[0]; i++) x[1] = x[1] * x[1] + i;';
    const source = `${SOURCE}kernel void spin(global volatile int *x) { ${rounds} }`;
    file = join(tempFolder({ 'k.cl': source }), 'k.cl');
    warmed = tempFolder();
    await runContainer(warmed, { file, locals: [2] });
  });

  it('has the functions that the first start compiled', async () => {
    const { functions } = await runContainer(copyOf(warmed), { file, locals: [2] });
    assert.deepEqual(functions, ['2-1-1-goffs0-smallgrid']);
  });

  it('compiles nothing at any other global, local or offset, also from a sealed file', async () => {
    async function launchAll({ cl, assert, loadedFunctions }, [path, sealed]) {
      const context = await cl.createContext();
      const built = await context.buildFile(path);
      await built.save(sealed);
      const shapes = [
        { global: 7 },
        { global: 100_000 },
        { global: 60, local: 5 },
        { global: 6, local: 2, offset: 3 },
        { global: [9, 5, 3] },
      ];
      for (const program of [built, await context.loadProgram(sealed)]) {
        for (const shape of shapes) {
          const x = context.createBuffer(new Int32Array(100_001));
          context.queue.run(program.kernel('store'), { ...shape, args: [x] });
          const values = await context.queue.read(x);
          const start = shape.offset ?? 0;
          assert.deepEqual(
            [values.indexOf(1), values.indexOf(0, start)],
            [start, start + [shape.global].flat()[0]],
          );
        }
      }
      return loadedFunctions('store');
    }
    // With no second process, nothing that a launch used can have been compiled in the background.
    const scenario = `(...all) => { process.execPath = '/nowhere/node'; return (${launchAll})(...all); }`;
    const input = [file, join(tempFolder(), 'k.clprogram')];
    assert.deepEqual(await inChild(scenario, { input, env: mounting(copyOf(warmed)) }), [GENERIC]);
  });

  it('gives a shape that takes much time its own function, now and at the next start', async () => {
    async function spinUntilSpecialized({ cl, loadedFunctions, sleep }, path) {
      const context = await cl.createContext();
      const kernel = (await context.buildFile(path)).kernel('spin');
      const x = context.createBuffer(Int32Array.of(100_000, 0));
      do {
        await context.queue.run(kernel, { global: 3, local: 3, offset: 1, args: [x] });
        await sleep(2);
      } while (!loadedFunctions('spin').includes('3-1-1-smallgrid'));
      return loadedFunctions('spin');
    }
    const start = (volume, more) =>
      inChild(spinUntilSpecialized, { input: file, env: mounting(volume), ...more });
    const [volume, readOnly] = [copyOf(warmed), copyOf(warmed)];
    assert.deepEqual(await start(volume), [GENERIC, '3-1-1-smallgrid']);
    assert.deepEqual(await start(volume), ['3-1-1-smallgrid']);

    fs.chmodSync(join(readOnly, 'opencl-napi-v1'), 0o555);
    try {
      assert.deepEqual(await start(readOnly, { unprivileged: true }), [GENERIC, '3-1-1-smallgrid']);
    } finally {
      fs.chmodSync(join(readOnly, 'opencl-napi-v1'), 0o755);
    }
  });

  it('keeps its options when such a function arrives, and its variables', async () => {
    async function spin({ cl, loadedFunctions }, [start, options, isWarm]) {
      const context = await cl.createContext();
      const source = `${start} kernel void slow(global float *x, global volatile int *n) {
        for (int i = 0; i < *n; i++);
        x[0] = NEXT;
      }`;
      const kernel = (await context.build(source, { options })).kernel('slow');
      const [x, n] = [Float32Array.of(0, 1e-38), Int32Array.of(1e8)].map((data) =>
        context.createBuffer(data),
      );
      const values = [];
      for (let round = 0; isWarm && round < 3; round++) {
        context.queue.run(kernel, { global: 1, args: [x, n] });
        values.push((await context.queue.read(x))[0]);
        await cl.cache.flush();
      }
      return [values, loadedFunctions('slow').length];
    }
    const standard = hasProgramScopeVariables(t.context.device) ? 'CL3.0' : 'CL2.0';
    await mapInPairs(
      [
        ['#define NEXT x[1] * 0.3f\n', '-cl-denorms-are-zero', [[0, 0, 0], 2]],
        ['global int count;\n#define NEXT ++count\n', `-cl-std=${standard}`, [[1, 2, 3], 1]],
      ],
      async ([start, options, expected]) => {
        const env = mounting(tempFolder());
        await inChild(spin, { input: [start, options, false], env });
        assert.deepEqual(await inChild(spin, { input: [start, options, true], env }), expected);
      },
    );
  });

  it("outlives the release of its twin, where PoCL's own cache is off", async () => {
    const values = await inChild(
      async ({ cl, intsFrom, sleep }, path) => {
        const context = await cl.createContext();
        const [program, twin] = [await context.buildFile(path), await context.buildFile(path)];
        context.queue.run(program.kernel('spin'), {
          global: 1,
          args: [context.createBuffer(Int32Array.of(1e8, 0))],
        });
        const queued = intsFrom(program, 'store');
        await sleep(20);
        twin.release();
        return queued;
      },
      { input: file, env: { ...mounting(copyOf(warmed)), POCL_KERNEL_CACHE: '0' } },
    );
    assert.deepEqual(values, [1]);
  });

  it('goes on after a cleaner has emptied the temporary folder', async () => {
    const values = await inChild(
      async ({ cl, fs, intsFrom }, [path, source]) => {
        const context = await cl.createContext();
        const clean = async () => {
          await cl.cache.flush();
          for (const name of fs.readdirSync(process.env.TMPDIR))
            fs.rmSync(`${process.env.TMPDIR}/${name}`, { recursive: true });
        };
        const program = await context.buildFile(path);
        const values = await intsFrom(program, 'store');
        await clean();
        values.push(...(await intsFrom(program, 'store', 3, 3)));
        await clean();
        const built = await context.build(source, { defines: { VALUE: 5 } });
        await clean();
        return [...values, ...(await intsFrom(built, 'store'))];
      },
      { input: [file, STORE], env: mounting(copyOf(warmed)) },
    );
    assert.deepEqual(values, [1, 1, 1, 1, 5]);
  });
});
