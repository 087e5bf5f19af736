import fs from 'node:fs';
import { join } from 'node:path';
import {
  copyOf,
  filesOn,
  mounting,
  quick,
  runContainer,
  startContainer,
  STORE,
  summary,
} from './support/containers.js';
import { driverLog, driversIn, faulty } from './support/faulty.js';
import {
  freshContainer,
  inChild,
  mapInPairs,
  projectPath,
  startScenario,
  tempFolder,
} from './support/processes.js';
import {
  hasProgramScopeVariables,
  isMesa,
  isPocl,
  isRemote,
  skipUnless,
  useShared,
} from './support/shared.js';
import { assert, sleep } from './support/tools.js';

const project = (value = 1) =>
  tempFolder({
    'k.cl': `#include "a.h" // first\n${STORE}`,
    'a.h': '#inc\\\nlude <sub/b.h>',
    'sub/b.h': `#define VALUE ${value}`,
  });

// Under another name, PoCL exports in the process itself, as other drivers do.
const inProcess = (faults) => quick({ portable: false, ...faults });

describe('the cache', () => {
  const t = useShared();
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
    assert.deepEqual(summary(result), [1, 'cache', 'hit']);
    assert.deepEqual(fs.readdirSync(env.TMPDIR), []);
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
    await inChild(
      async ({ cl, startWorker, once }, path) => {
        const start = async ({ cl }, path) =>
          void (await (await cl.createContext()).buildFile(path));
        const workers = Array.from({ length: 3 }, () => startWorker(start, path));
        await Promise.all(workers.map((worker) => once(worker, 'message')));
        await cl.cache.flush();
      },
      {
        input: file,
        env: { ...faulty({ 'build-ms': 500, log }), NODE_OPENCL_CACHE_DIR: tempFolder() },
        abrupt: true,
      },
    );
    const builds = lines().filter((line) => line.startsWith('build'));
    assert.deepEqual(builds.slice(0, 2), ['build begins', 'build ends']);
    assert.equal(lines().filter((line) => line === 'export').length, 1);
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

    it('after any input changes, and says which', async () => {
      const volume = tempFolder();
      const options = { defines: { A: 1, B: 2 }, options: '-DSECRET=s3cret' };
      await runContainer(volume, { file, options }, inProcess());
      const withVariable = (variable) => ({ env: { ...inProcess().env, ...variable } });
      const edited = copyOf(source);
      fs.appendFileSync(join(edited, 'k.cl'), '// more');
      const changes = [
        [{ file: join(project(2), 'k.cl') }, inProcess(), 'header sub/b.h changed'],
        [{ file: join(edited, 'k.cl') }, inProcess(), 'the source changed'],
        [
          { options: { ...options, defines: { A: 3, C: 1 } } },
          inProcess(),
          'define A changed; define C was added; define B was removed',
        ],
        [
          { options: { ...options, options: '-DSECRET=other -w' } },
          inProcess(),
          'option -DSECRET changed; option -w was added',
        ],
        [
          {},
          withVariable({ POCL_EXTRA_BUILD_FLAGS: '-DOTHER' }),
          'variable POCL_EXTRA_BUILD_FLAGS was added',
        ],
        [
          {},
          inProcess({ driver: '99' }),
          /^the device or driver changed from .* to .* \(driver 99;/,
        ],
        [{ options: { ...options, defines: { B: 2, A: 1 } } }, inProcess(), undefined],
        [
          {},
          withVariable({ POCL_AFFINITY: '0', POCL_IN_MY_NAME: '1', NEO4J_PASSWORD: '@a' }),
          undefined,
        ],
      ];
      await mapInPairs(changes, async ([input, how, expected]) => {
        const { origin, detail } = await runContainer(
          copyOf(volume),
          { file, options, ...input },
          how,
        );
        assert.equal(origin, expected ? 'source' : 'cache', detail);
        if (expected instanceof RegExp) assert.match(detail, expected);
        else assert.equal(detail, expected);
      });
    });

    it("with a driver's own option variable, whose value it neither prints nor stores", async function () {
      const name = {
        'Portable Computing Language': 'POCL_EXTRA_BUILD_FLAGS',
        'Intel(R) OpenCL': 'OPENCL_PROGRAM_COMPILE_OPTIONS',
        Oclgrind: 'OCLGRIND_BUILD_OPTIONS',
      }[t.context.platform.name];
      skipUnless(this, name && !isRemote(t.context));
      // The worker's own copy of the environment lacks the variable, and the driver's has it.
      async function inWorker({ once }, source) {
        const { Worker } = await import('node:worker_threads');
        const code = `import('opencl-napi').then(async (cl) => {
          const context = await cl.createContext();
          const program = await context.build(${JSON.stringify(source)});
          const x = context.createBuffer(new Int32Array(1));
          context.queue.run(program.kernel('store'), { global: 1, args: [x] });
          const result = [...(await context.queue.read(x)), program.origin, program.buildLog];
          require('node:worker_threads').parentPort.postMessage(result);
        })`;
        const env = { NODE_OPENCL_CACHE_DIR: process.env.NODE_OPENCL_CACHE_DIR };
        return (await once(new Worker(code, { eval: true, env }), 'message'))[0];
      }
      const volume = tempFolder();
      for (const [value, origin] of [
        [1, 'source'],
        [2, 'source'],
        [1, 'cache'],
      ]) {
        const env = {
          ...mounting(volume),
          NODE_DEBUG: 'opencl-napi',
          [name]: `-DVALUE=${value} -DKEY=s3cret`,
        };
        const { stdout, stderr } = await startScenario(inWorker, {
          input: STORE,
          env,
          cwd: projectPath(''),
        });
        assert.deepEqual(JSON.parse(stdout).value.slice(0, 2), [value, origin]);
        assert.doesNotMatch(stdout + stderr, /s3cret/);
      }
      assert.deepEqual(
        filesOn(volume).filter((path) => fs.readFileSync(path).includes('s3cret')),
        [],
      );
    });

    it('where a variable changes after the driver was loaded', async () => {
      const details = await inChild(
        async ({ cl, cacheMessages }, source) => {
          const context = await cl.createContext();
          process.env.POCL_EXTRA_BUILD_FLAGS = '-DOTHER';
          await context.build(source, { defines: { VALUE: 1 } });
          return cacheMessages.map(({ reason, detail }) => `${reason}: ${detail}`);
        },
        { input: STORE, env: { ...mounting(tempFolder()), ...quick().env } },
      );
      assert.deepEqual(details, [
        'uncertain: POCL_EXTRA_BUILD_FLAGS changed after the driver was loaded',
      ]);
    });

    it('where a link, a header and a variable all change between the build and the save', async () => {
      const folder = tempFolder({
        'k.cl': `#include "current/v.h"\n${STORE}`,
        'a/v.h': '#define VALUE 1',
        'b/v.h': '#define VALUE 9',
      });
      fs.symlinkSync('a', join(folder, 'current'));
      const volume = tempFolder();
      await inChild(
        async ({ cl, fs }, folder) => {
          await (await cl.createContext()).buildFile(`${folder}/k.cl`);
          fs.rmSync(`${folder}/current`);
          fs.symlinkSync('b', `${folder}/current`);
          fs.writeFileSync(`${folder}/a/v.h`, '#define VALUE 8');
          process.env.POCL_EXTRA_BUILD_FLAGS = '-Dstore=other';
        },
        { input: folder, env: mounting(volume) },
      );
      const elsewhere = tempFolder({
        'k.cl': `#include "current/v.h"\n${STORE}`,
        'current/v.h': '#define VALUE 1',
      });
      assert.deepEqual(summary(await runContainer(volume, { file: join(elsewhere, 'k.cl') })), [
        1,
        'cache',
        'hit',
      ]);
    });

    it('where the time or an include cannot be known, and warns once of each cause', async function () {
      skipUnless(this, !isRemote(t.context));
      const folder = tempFolder({
        'timed.h': 'constant char built[] = __TIME__;',
        // Only the compiler knows this macro.
        1: '#define VALUE 7',
      });
      const [origins, values, warnings] = await inChild(
        async ({ cl, intsFrom }, [store, includeDirs]) => {
          const messages = [];
          process.on('warning', ({ code, message }) => messages.push(`${code} ${message}`));
          const context = await cl.createContext();
          const builds = [
            ['#include "timed.h"\n#define VALUE 1', {}],
            ['#define VALUE sizeof(DAY)', { options: '-DDAY=__DATE__' }],
            ['#define S(x) #x\n#define NAME(x) S(x)\n#include NAME(__ENDIAN_LITTLE__)', {}],
            ['// __TIME__\n#if 0\n#include UNKNOWN\n#endif\n#define VALUE sizeof("__DATE__")', {}],
          ];
          const programs = [];
          for (const [text, options] of [...builds, ...builds])
            programs.push(await context.build(`${text}\n${store}`, { ...options, includeDirs }));
          const values = await Promise.all(programs.slice(4).map((one) => intsFrom(one, 'store')));
          return [programs.slice(4).map(({ origin }) => origin), values.flat(), messages];
        },
        { input: [STORE, folder], env: mounting(tempFolder()) },
      );
      assert.deepEqual(
        [origins, values],
        [
          ['source', 'source', 'source', 'cache'],
          [1, 12, 7, 9],
        ],
      );
      const start =
        'OPENCL_CACHE_UNCERTAIN source cannot be cached, and is compiled at every start';
      assert.deepEqual(warnings, [
        `${start}: timed.h uses __TIME__`,
        `${start}: an option uses __DATE__`,
        `${start}: source:3 has an #include that cannot be followed`,
      ]);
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
      assert.deepEqual(summary(result).slice(0, 4), [1, 'source', 'refused', 'save']);
      // No launch, since a slow one would have the saver load the binary too.
      assert.equal(
        (await runContainer(volume, { file, locals: [] }, { env: faulty({ log }) })).origin,
        'cache',
      );
      assert.deepEqual(lines(), ['binary']);
    });

    it('with 12 cold starts at once', async function () {
      // A daemon stalls whenever a client leaves, until the others take it for lost.
      skipUnless(this, !isRemote(t.context));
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
          if (!name.includes('.clprogram')) return writeFile(name, bytes, options);
          await writeFile(
            name,
            moment === 'half written' ? bytes.subarray(0, 100) : bytes,
            options,
          );
          if (moment.endsWith('written')) die();
        };
        fs.promises.rename = (from, to) =>
          rename(from, to).then(() => to.endsWith('.clprogram') && die());
        await (await cl.createContext()).buildFile(path);
      }
      await mapInPairs(['half written', 'written', 'renamed'], async (moment) => {
        const volume = tempFolder();
        const { signal } = await startScenario(dieAt, {
          input: [file, moment],
          env: { ...mounting(volume), ...inProcess().env },
        });
        assert.equal(signal, 'SIGKILL');
        const { value, events } = await runContainer(volume, { file }, inProcess());
        assert.equal(value, 1);
        assert.equal(events[0], moment === 'renamed' ? 'hit' : 'absent');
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

  it('takes room in proportion to the number of programs that are built together', async () => {
    const bytesFor = async (count) => {
      const volume = tempFolder();
      const build = async ({ cl }, [source, length]) => {
        const context = await cl.createContext();
        await Promise.all(
          Array.from({ length }, (_, VALUE) => context.build(source, { defines: { VALUE } })),
        );
        await cl.cache.flush();
        return (await cl.cache.list()).filter(({ name }) => name === 'source');
      };
      const entries = await inChild(build, { input: [STORE, count], env: mounting(volume) });
      assert.equal(entries.length, count);
      return entries.reduce((sum, { byteLength }) => sum + byteLength, 0) / count;
    };
    const [alone, together] = [await bytesFor(1), await bytesFor(4)];
    // One of Mesa's entries also gets a copy of what the others lowered meanwhile.
    assert.ok(
      together < (isMesa(t.context) ? 2 : 1.1) * alone,
      `${together} bytes against ${alone}`,
    );
  });

  it('does not take an entry that was pruned after it was read ahead', async () => {
    const origin = await inChild(
      async ({ cl }, path) => {
        const context = await cl.createContext();
        await cl.cache.prune({ maxBytes: 0 });
        return (await context.buildFile(path)).origin;
      },
      { input: file, env: mounting(copyOf(warmed)) },
    );
    assert.equal(origin, 'source');
  });

  it('lists, verifies and prunes the entries of release 0.1, and rebuilds those that may be wrong', async () => {
    const stored = projectPath('test/fixtures/version-1');
    const [origins, names, verdict, removed] = await inChild(
      async ({ cl }, folder) => {
        const names = (await cl.cache.list()).map(({ name }) => name).sort();
        const { ok } = await cl.cache.verify();
        const context = await cl.createContext();
        const origins = [];
        for (const name of names)
          origins.push((await context.buildFile(`${folder}/${name}`)).origin);
        return [origins, names, ok, (await cl.cache.prune({ maxBytes: 0 })).removed];
      },
      {
        input: stored,
        env: {
          ...mounting(copyOf(`${stored}/cache`)),
          ...quick({ version: '1.2', driver: '1' }).env,
        },
      },
    );
    assert.deepEqual(names, ['includes.cl', 'store.cl', 'timed.cl']);
    assert.deepEqual([origins, verdict, removed], [['source', 'cache', 'source'], true, 4]);
  });

  it('rebuilds an entry of release 0.1 that has program-scope variables', async function () {
    const { device } = t.context;
    skipUnless(this, isPocl(device) && hasProgramScopeVariables(device));
    // A real binary suits only this processor, so today's entry is moved to the key of that
    // release.
    async function originsUnderLegacyKeys({ fs }, [lib, store]) {
      const load = (name) => import(`${lib}/${name}.js`);
      const [cl, { legacyKeysOf }, { currentVolume, readEntry, writeEntry }] = await Promise.all(
        ['index', 'cache/legacy-keys', 'cache/store'].map(load),
      );
      const [{ checkRequest, sourceOf }, { forBuilds }] = await Promise.all(
        ['compile/request', 'objects/device'].map(load),
      );
      const context = await cl.createContext();
      const options = { options: '-cl-std=CL3.0' };
      const origins = [];
      for (const text of [`#define VALUE 1\n${store}`, `global int VALUE = 1;\n${store}`]) {
        await context.build(text, options);
        await cl.cache.flush();
        const { key, path } = (await cl.cache.list())[0];
        const build = {
          devices: [forBuilds(context.device)],
          request: checkRequest(options),
          source: sourceOf(text),
        };
        const entry = await readEntry(currentVolume(), key);
        const [legacyKey] = await legacyKeysOf(build, { files: [] });
        await writeEntry(currentVolume(), { ...entry, key: legacyKey });
        fs.rmSync(path);
        origins.push((await (await cl.createContext()).build(text, options)).origin);
      }
      return origins;
    }
    const input = [projectPath('lib'), STORE];
    assert.deepEqual(
      await inChild(originsUnderLegacyKeys, { input, env: mounting(tempFolder()) }),
      ['cache', 'source'],
    );
  });

  it('serves every device of a context, and a program without kernels', async () => {
    async function onEachDevice({ cl }, path) {
      const context = await cl.createContext({ device: cl.devices() });
      const [program, empty] = [await context.buildFile(path), await context.build('')];
      const reads = context.devices.map((device) => {
        const queue = context.createQueue({ device });
        const x = context.createBuffer(new Int32Array(1));
        queue.run(program.kernel('store'), { global: 1, args: [x] });
        return queue.read(x);
      });
      return [program.origin, empty.origin, ...(await Promise.all(reads)).map(([value]) => value)];
    }
    const env = { ...mounting(tempFolder()), ...faulty(), POCL_DEVICES: 'pthread basic' };
    for (const origin of ['source', 'cache'])
      assert.deepEqual(await inChild(onEachDevice, { input: file, env }), [origin, origin, 1, 1]);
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
