import fs from 'node:fs';
import { join } from 'node:path';
import { filesOn, runContainer, startContainer, STORE } from './support/containers.js';
import { driverLog, driversIn, faulty } from './support/faulty.js';
import {
  freshContainer,
  inChild,
  mapInPairs,
  projectPath,
  startScenario,
  tempFolder,
} from './support/processes.js';
import { assert, sleep } from './support/tools.js';

const project = (value = 1) =>
  tempFolder({
    'k.cl': `#include "a.h" // first\n${STORE}`,
    'a.h': '#inc\\\nlude <sub/b.h>',
    'sub/b.h': `#define VALUE ${value}`,
  });
const summary = ({ value, origin, events }) => [value, origin, ...events];
const copyOf = (folder) => {
  const copy = tempFolder();
  fs.cpSync(folder, copy, { recursive: true });
  return copy;
};
// For tests of the cache's own logic: its export is instant, and PoCL keeps what it has compiled.
const quick = (faults) => ({
  env: {
    ...faulty({ portable: true, platform: 'Quick', ...faults }),
    POCL_CACHE_DIR: process.env.POCL_CACHE_DIR,
  },
});

describe('the cache', () => {
  let source, file, warmed;
  before(async () => {
    source = project();
    file = join(source, 'k.cl');
    warmed = tempFolder();
    assert.deepEqual(summary(await runContainer(warmed, { file })), [
      1,
      'source',
      'absent',
      'save',
    ]);
  });

  it('starts a later container from the volume, wherever either is mounted', async () => {
    const env = freshContainer();
    const result = await runContainer(
      copyOf(warmed),
      { file: join(copyOf(source), 'k.cl') },
      { env },
    );
    assert.deepEqual([...summary(result), result.compiledAtLaunch], [1, 'cache', 'hit', 0]);
    assert.deepEqual(fs.readdirSync(env.TMPDIR), []);
  });

  it('adds what the driver compiles at later launches', async () => {
    const volume = copyOf(warmed);
    const first = await runContainer(volume, { file, locals: [2, 4] });
    // On a slow machine, each launch's work is saved by itself.
    assert.deepEqual(
      [...new Set(first.events)],
      first.compiledAtLaunch ? ['hit', 'save'] : ['hit'],
    );
    const second = await runContainer(volume, { file, locals: [1, 2, 4] });
    assert.deepEqual([second.events, second.compiledAtLaunch], [['hit'], 0]);
  });

  it('saves nothing without a folder, or when asked not to', async () => {
    const volume = tempFolder();
    const results = [
      await runContainer('', { file }),
      await runContainer(volume, { file, options: { cache: false } }),
    ];
    assert.deepEqual(
      [
        results.map(summary),
        filesOn(volume).filter((path) => fs.readFileSync(path).includes('k.cl')),
      ],
      [Array(2).fill([1, 'source']), []],
    );
  });

  it('saves before a script ends, and in a service that does not end', async () => {
    const [script, service] = [tempFolder(), tempFolder()];
    await Promise.all([
      inChild(
        async ({ cl }, [cacheDir, path]) => {
          cl.configure({ cacheDir });
          await (await cl.createContext()).buildFile(path);
        },
        { input: [script, file] },
      ),
      inChild(
        async ({ cl, cacheMessages, sleep, throws }, path) => {
          await (await cl.createContext()).buildFile(path);
          throws(() => cl.configure({ cacheDir: '/other' }), TypeError, /Call configure\(\) first/);
          while (!cacheMessages.some(({ type, name }) => type === 'save' && name === 'k.cl'))
            await sleep(50);
          process.exit(0, console.log('{}'));
        },
        { input: file, env: { NODE_OPENCL_CACHE_DIR: service }, abrupt: true },
      ),
    ]);
    const later = await mapInPairs([script, service], (volume) => runContainer(volume, { file }));
    assert.deepEqual(
      later.map(({ origin }) => origin),
      ['cache', 'cache'],
    );
  });

  it('compiles once for concurrent builds', async () => {
    const { log, lines } = driverLog();
    const origins = await inChild(
      async ({ cl }, path) => {
        const context = await cl.createContext();
        const programs = await Promise.all(
          Array.from({ length: 6 }, () => context.buildFile(path)),
        );
        const origins = programs.map(({ origin }) => origin).sort();
        programs.slice(1).forEach((program) => program.release());
        await context.queue.run(programs[0].kernel('store'), {
          global: 1,
          args: [context.createBuffer(4)],
        });
        return origins;
      },
      { input: file, env: { ...quick({ log }).env, NODE_OPENCL_CACHE_DIR: tempFolder() } },
    );
    assert.deepEqual([origins, lines()], [[...Array(5).fill('cache'), 'source'], ['source']]);
  });

  it('has workers that start cold together compile in turn, and export once', async () => {
    const { log, lines } = driverLog();
    const volume = tempFolder();
    // Such a folder is reached through a link, which must be the same for every worker.
    const folder = join(tempFolder(), 'my kernels');
    fs.cpSync(source, folder, { recursive: true });
    const exports = await inChild(
      async ({ startWorker, once }, path) => {
        async function start({ cl, once, parentPort }, path) {
          const { subscribe } = await import('node:diagnostics_channel');
          let children = 0;
          subscribe('child_process', () => children++);
          const context = await cl.createContext();
          // Pending work keeps the save from starting before all have built.
          const gate = context.createUserEvent();
          context.queue.marker({ waitFor: gate });
          await context.buildFile(path);
          parentPort.postMessage('built');
          await once(parentPort, 'message');
          gate.complete();
          await cl.cache.flush();
          return children;
        }
        const workers = Array.from({ length: 3 }, () => startWorker(start, path));
        const fromEach = () => Promise.all(workers.map((worker) => once(worker, 'message')));
        await fromEach();
        workers.forEach((worker) => worker.postMessage('save'));
        return (await fromEach()).flat();
      },
      {
        input: join(folder, 'k.cl'),
        env: { ...faulty({ 'build-ms': 100, log }), NODE_OPENCL_CACHE_DIR: volume },
      },
    );
    assert.deepEqual(exports.sort(), [0, 0, 1]);
    const builds = lines().filter((line) => line.startsWith('build'));
    assert.deepEqual(builds, Array(4).fill(['build begins', 'build ends']).flat());
  });

  it('reports under NODE_DEBUG', async () => {
    const { stderr } = await startContainer(
      warmed,
      { file },
      { env: { NODE_DEBUG: 'opencl-napi' } },
    );
    assert.match(stderr, /cache hit for k\.cl in [\d.]+ ms/);
  });

  describe('is never stale', () => {
    it('after a header is edited with its size and time unchanged', async () => {
      const edited = copyOf(source);
      const header = join(edited, 'sub/b.h');
      const { atime, mtime } = fs.statSync(join(source, 'sub/b.h'));
      fs.writeFileSync(header, '#define VALUE 2');
      fs.utimesSync(header, atime, mtime);
      const result = await runContainer(copyOf(warmed), { file: join(edited, 'k.cl') });
      assert.deepEqual(summary(result), [2, 'source', 'absent', 'save']);
    });

    it("after a change of options, defines, driver or a driver's variable", async () => {
      const volume = tempFolder();
      const file = projectPath('test/fixtures/version-1/store.cl');
      await runContainer(volume, { file }, quick());
      const withVariable = (variable) => ({ env: { ...quick().env, ...variable } });
      const origins = await mapInPairs(
        [
          [{ options: '-cl-mad-enable' }, quick()],
          [{ defines: { OTHER: 1 } }, quick()],
          [{}, quick({ driver: '99' })],
          [{}, withVariable({ POCL_EXTRA_BUILD_FLAGS: '-DOTHER' })],
          [{}, withVariable({ POCL_AFFINITY: '0' })],
        ],
        async ([options, how]) => (await runContainer(volume, { file, options }, how)).origin,
      );
      assert.deepEqual(
        [origins, filesOn(volume).length],
        [[...Array(4).fill('source'), 'cache'], 5],
      );
    });

    it('where an include is named by a macro', async () => {
      const folder = tempFolder({ 'k.cl': `#define NAME "v.h"\n#include NAME\n${STORE}` });
      const volume = tempFolder();
      for (const value of [1, 2]) {
        fs.writeFileSync(join(folder, 'v.h'), `#define VALUE ${value}`);
        assert.deepEqual(summary(await runContainer(volume, { file: join(folder, 'k.cl') })), [
          value,
          'source',
          'uncertain',
        ]);
      }
    });

    it('where a header or a variable changes between the build and the save', async () => {
      async function changeAfterBuild({ cl, fs }, [folder, change]) {
        await (await cl.createContext()).buildFile(`${folder}/k.cl`);
        if (change === 'variable') return void (process.env.POCL_EXTRA_BUILD_FLAGS = '-DVALUE=9');
        const original = fs.readFileSync(`${folder}/v.h`);
        fs.writeFileSync(`${folder}/v.h`, '#define VALUE 9');
        // Put back once the export has read it.
        const { subscribe } = await import('node:diagnostics_channel');
        subscribe('child_process', ({ process: child }) =>
          child.on('message', () => fs.writeFileSync(`${folder}/v.h`, original)),
        );
      }
      const files = {
        'k.cl': `#include "v.h"\n${STORE}`,
        'v.h': '#ifndef VALUE\n#define VALUE 1\n#endif',
      };
      await mapInPairs(['header', 'variable'], async (change) => {
        const volume = tempFolder();
        await inChild(changeAfterBuild, {
          input: [tempFolder(files), change],
          env: { NODE_OPENCL_CACHE_DIR: volume },
        });
        assert.equal(
          (await runContainer(volume, { file: join(tempFolder(files), 'k.cl') })).value,
          1,
        );
      });
    });

    if (process.env.TEST_OTHER_POCL) {
      it('with two PoCL versions on one volume', async () => {
        const volume = tempFolder();
        const drivers = [driversIn(process.env.TEST_OTHER_POCL), driversIn('/etc/OpenCL/vendors')];
        for (const origin of ['source', 'cache']) {
          const results = await mapInPairs(drivers, (env) =>
            runContainer(volume, { file }, { env }),
          );
          assert.deepEqual(
            results.map((result) => summary(result).slice(0, 2)),
            Array(2).fill([1, origin]),
          );
        }
        assert.equal(filesOn(volume).length, 2);
      });
    }
  });

  describe('is never harmful', () => {
    it('with every file cut, emptied or changed by one byte', async () => {
      const damages = [
        (bytes) => bytes.subarray(0, bytes.length >> 1),
        (bytes) => bytes.subarray(0, 0),
        (bytes) => bytes.fill(bytes.at(-99) ^ 1, bytes.length - 99, bytes.length - 98),
      ];
      await mapInPairs(damages, async (damage) => {
        const volume = copyOf(warmed);
        for (const path of filesOn(volume)) fs.writeFileSync(path, damage(fs.readFileSync(path)));
        assert.deepEqual(summary(await runContainer(volume, { file })), [
          1,
          'source',
          'damaged',
          'save',
        ]);
        assert.deepEqual(summary(await runContainer(volume, { file })), [1, 'cache', 'hit']);
      });
    });

    it('with a binary that the driver refuses', async () => {
      const volume = tempFolder();
      const { log, lines } = driverLog();
      await runContainer(volume, { file }, { env: faulty() });
      const result = await runContainer(
        volume,
        { file },
        { env: faulty({ 'refuse-binaries': true }) },
      );
      assert.deepEqual(summary(result), [1, 'source', 'refused', 'save']);
      assert.equal(
        (await runContainer(volume, { file }, { env: faulty({ log }) })).origin,
        'cache',
      );
      assert.deepEqual(lines(), ['binary']);
    });

    it('with 12 cold starts at once', async function () {
      // On a small machine each takes as long as all twelve together.
      const timeout = 300_000;
      this.timeout(timeout);
      const volume = tempFolder();
      const results = await Promise.all(
        Array.from({ length: 12 }, () => runContainer(volume, { file }, { timeout })),
      );
      assert.deepEqual(
        results.map(({ value, warnings }) => [value, warnings]),
        Array(12).fill([1, []]),
      );
      assert.equal(filesOn(volume).length, filesOn(warmed).length);
      assert.deepEqual(summary(await runContainer(volume, { file })), [1, 'cache', 'hit']);
    });

    it('with a writer killed at several moments', async () => {
      async function dieAt({ cl, fs }, [path, moment]) {
        const die = () => process.kill(process.pid, 'SIGKILL');
        const { writeFile, rename } = fs.promises;
        fs.promises.writeFile = async (name, bytes, options) => {
          await writeFile(
            name,
            moment === 'half written' ? bytes.subarray(0, 100) : bytes,
            options,
          );
          if (moment.endsWith('written')) die();
        };
        fs.promises.rename = (...names) => rename(...names).then(die);
        await (await cl.createContext()).buildFile(path);
        const saving = cl.cache.flush();
        if (moment === 'exporting') setTimeout(die, 20);
        await saving;
      }
      await mapInPairs(['exporting', 'half written', 'written', 'renamed'], async (moment) => {
        const volume = tempFolder();
        const { signal } = await startScenario(dieAt, {
          input: [file, moment],
          env: { TMPDIR: tempFolder(), NODE_OPENCL_CACHE_DIR: volume },
        });
        assert.equal(signal, 'SIGKILL');
        const { value, events } = await runContainer(volume, { file });
        assert.equal(value, 1);
        assert.notEqual(events[0], 'damaged');
      });
    });

    it('for a user who can write neither the volume nor a home', async () => {
      const open = (folder, mode) => {
        for (const path of [folder, join(folder, 'opencl-napi-v1')].filter(fs.existsSync))
          fs.chmodSync(path, mode);
        return folder;
      };
      const [hit, miss, HOME] = [copyOf(warmed), tempFolder(), tempFolder()].map((folder) =>
        open(folder, 0o555),
      );
      async function runOn(volume) {
        const env = { HOME, XDG_CACHE_HOME: undefined, TMPDIR: tempFolder() };
        const result = await runContainer(volume, { file }, { env, unprivileged: true });
        assert.deepEqual(fs.readdirSync(env.TMPDIR), []);
        return result;
      }
      try {
        const [warm, cold, none] = await mapInPairs([hit, miss, ''], runOn);
        assert.deepEqual([summary(warm), warm.warnings], [[1, 'cache', 'hit'], []]);
        assert.deepEqual(
          [summary(cold), cold.warnings],
          [[1, 'source', 'absent', 'error'], ['OPENCL_CACHE_UNWRITABLE']],
        );
        assert.deepEqual(summary(none), [1, 'source']);
      } finally {
        for (const volume of [hit, miss]) open(volume, 0o755);
      }
    });

    it('on a full volume, with one warning', async () => {
      const volume = tempFolder();
      const warnings = await inChild(
        async ({ cl, fs }, source) => {
          const { writeFile } = fs.promises;
          fs.promises.writeFile = async (name, bytes) => {
            await writeFile(name, bytes.subarray(0, 9));
            await writeFile('/dev/full', bytes);
          };
          const messages = [];
          process.on('warning', ({ message }) => messages.push(message));
          const context = await cl.createContext();
          for (const VALUE of [1, 2]) await context.build(source, { defines: { VALUE } });
          await cl.cache.flush();
          await new Promise(setImmediate);
          return messages;
        },
        { input: STORE, env: { ...quick().env, NODE_OPENCL_CACHE_DIR: volume } },
      );
      assert.deepEqual([warnings.length, filesOn(volume)], [1, []]);
      assert.match(warnings[0], /cannot be saved.*ENOSPC/);
    });

    it("to a driver's variable, other processes, or the scratch folders of live ones", async () => {
      const env = {
        ...freshContainer(),
        POCL_CACHE_DIR: tempFolder(),
        NODE_OPENCL_CACHE_DIR: tempFolder(),
      };
      const age = (name) => fs.utimesSync(join(env.TMPDIR, name), 0, 0);
      const idle = startScenario(
        async ({ cl, sleep }) => {
          await cl.createContext();
          console.log(JSON.stringify([process.env.POCL_CACHE_DIR, process.env.CUDA_CACHE_PATH]));
          await sleep(100_000);
        },
        { env },
      );
      const [printed] = await new Promise((resolve) =>
        idle.child.stdout.once('data', (...data) => resolve(data)),
      );
      assert.deepEqual(JSON.parse(printed), [env.POCL_CACHE_DIR, null]);
      const [scratch] = fs.readdirSync(env.TMPDIR);
      assert.equal(fs.statSync(join(env.TMPDIR, scratch)).mode & 0o777, 0o700);

      const another = () => inChild(async ({ cl }) => void (await cl.createContext()), { env });
      age(scratch);
      await another();
      assert.deepEqual(fs.readdirSync(env.TMPDIR), [scratch]);
      idle.child.kill('SIGKILL');
      await idle;
      await sleep(10);
      await another();
      assert.deepEqual(fs.readdirSync(env.TMPDIR), []);
    });
  });

  it('keeps to its size, least recently used first, and deletes only its own files', async () => {
    const foreign = { 'notes.txt': 'a', 'opencl-napi-v1/mine.clprogram': 'b' };
    const volume = tempFolder(foreign);
    await inChild(
      async ({ cl, assert, sleep }, source) => {
        const context = await cl.createContext();
        const build = async (VALUE) => {
          const { origin } = await context.build(source, { defines: { VALUE } });
          await cl.cache.flush();
          await sleep(20);
          return origin;
        };
        await build(1);
        const [{ byteLength, kernelNames, name }] = await cl.cache.list();
        assert.deepEqual([name, kernelNames], ['source', ['store']]);
        cl.configure({ cacheMaxBytes: Math.round(byteLength * 2.5) });
        const origins = [];
        for (const value of [2, 1, 3, 1, 2]) origins.push(await build(value));
        assert.deepEqual(origins, ['source', 'cache', 'source', 'cache', 'source']);
        assert.deepEqual(await cl.cache.verify(), { ok: true, checked: 2, damaged: [] });
        assert.deepEqual(await cl.cache.prune({ maxBytes: 0 }), {
          removed: 2,
          removedBytes: byteLength * 2,
          keptBytes: 0,
        });
      },
      { input: STORE, env: { ...quick().env, NODE_OPENCL_CACHE_DIR: volume } },
    );
    assert.deepEqual(
      filesOn(volume).sort(),
      Object.keys(foreign).map((name) => join(volume, name)),
    );
  });

  it('checks arguments on a warm start, where the driver withholds their info', async () => {
    const env = { ...faulty({ 'no-argument-info': true }), NODE_OPENCL_CACHE_DIR: tempFolder() };
    const describeKernel = async ({ cl }, path) => {
      const program = await (await cl.createContext()).buildFile(path);
      return [program.origin, program.kernel('store').parameters];
    };
    const [, parameters] = await inChild(describeKernel, { input: file, env });
    assert.equal(parameters[0].type, 'int*');
    assert.deepEqual(await inChild(describeKernel, { input: file, env }), ['cache', parameters]);
  });

  it('opens a cache folder and a sealed file of format version 1', async () => {
    const stored = projectPath('test/fixtures/version-1');
    const { env } = quick({ version: '1.2', driver: '1' });
    const result = await runContainer(
      copyOf(`${stored}/cache`),
      { file: `${stored}/store.cl` },
      { env },
    );
    assert.deepEqual(summary(result), [1, 'cache', 'hit']);
    const opened = await inChild(
      async ({ cl }, path) => {
        const context = await cl.createContext();
        const program = await context.loadProgram(path);
        const x = context.createBuffer(new Int32Array(1));
        context.queue.run(program.kernel('store'), { global: 1, args: { x } });
        return [program.buildOptions, ...(await context.queue.read(x))];
      },
      { input: `${stored}/store.clprogram`, env },
    );
    assert.deepEqual(opened, ['-cl-mad-enable', 1]);
  });
});
