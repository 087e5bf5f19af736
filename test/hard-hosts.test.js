// Kernels and machines on which a driver would end the process, or lose what a kernel did.
import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { faulty } from './support/faulty.js';
import {
  copyPackage,
  freshContainer,
  inChild,
  mapInPairs,
  outputOf,
  startScenario,
  tempFolder,
} from './support/processes.js';
import { isPocl, skipUnless, useShared } from './support/shared.js';
import { assert, throws } from './support/tools.js';

/** Runs a shell command first, in a mount namespace that only the child sees. */
const afterMounting = (command) => ['unshare', '-rm', 'sh', '-c', `${command} && exec "$@"`, 'sh'];

/** Spoils the machine before one step, and gives that step's error, or 'done'. */
async function useKernel({ cl, fs, assert }, [spoil, before, name = 'k']) {
  const context = await cl.createContext();
  const x = context.createBuffer(4).as(Int32Array);
  const opened = [];
  const fillWith = {
    bytes: () => fs.writeFileSync(`${process.env.XDG_CACHE_HOME}/filler`, Buffer.alloc(17 << 20)),
    descriptors() {
      for (;;) opened.push(fs.openSync('/dev/null'));
    },
  }[spoil];
  await context.build('kernel void first() {}');
  let program;
  const steps = {
    build: async () =>
      (program = await context.build(`kernel void ${name}(global int *x) { *x = 7; }`)),
    async launch() {
      await context.queue.run(program.kernel(name), { global: 1, args: [x] });
      assert.equal((await context.queue.read(x))[0], 7);
    },
    export: () => program.getBinaries(),
  };
  try {
    if (before !== 'build') await steps.build();
    try {
      fillWith?.();
    } catch {
      // It is full.
    }
    await steps[before]();
    return 'done';
  } catch (error) {
    if (!(error instanceof cl.CLError)) throw error;
    return error.message;
  } finally {
    for (const descriptor of opened) fs.closeSync(descriptor);
  }
}

describe('hard kernels and hosts', () => {
  const t = useShared();
  const canMount =
    spawnSync('unshare', ['-rm', 'true'], { env: { PATH: process.env.PATH } }).status === 0;
  /** Later versions report a failed link by themselves. */
  const abortsInLink = () => isPocl(t.context) && /PoCL [3-6]\./.test(t.context.platform.version);

  it('runs a kernel whose private arrays outgrow a usual stack', async function () {
    skipUnless(this, isPocl(t.context));
    const wrong = await mapInPairs([undefined, 'basic'], (POCL_DEVICES) =>
      inChild(
        async ({ cl }) => {
          const context = await cl.createContext();
          const program = await context.build(`kernel void k(global int *x) {
            int id = get_global_id(0), table[2048];
            for (int i = 0; i < 2048; i++) table[i] = i + id;
            barrier(CLK_LOCAL_MEM_FENCE);
            x[id] = table[x[id]];
          }`);
          const x = context.createBuffer(new Int32Array(8192).fill(7));
          context.queue.run(program.kernel('k'), { global: 8192, args: [x] });
          return (await context.queue.read(x)).filter((value, id) => value !== id + 7).length;
        },
        { env: { POCL_DEVICES } },
      ),
    );
    assert.deepEqual(wrong, [0, 0]);
  });

  it('refuses more work-groups than the driver can count', function () {
    skipUnless(this, isPocl(t.context));
    const args = [t.context.createBuffer(4), 1];
    for (const sizes of [{ global: 2 ** 32, local: 1 }, { global: [2 ** 30, 2 ** 20] }]) {
      throws(
        () => t.queue.run(t.add, { args, ...sizes }),
        RangeError,
        /fewer than 2\^32 work-groups/,
      );
    }
  });

  it("refuses sizes and offsets that NVIDIA's kernels would see as negative", async () => {
    await inChild(
      async ({ setUp, throws }) => {
        const { context, queue, add } = await setUp({ fromSource: true });
        const args = [context.createBuffer(4), 1];
        for (const sizes of [{ global: [1, 2 ** 31] }, { global: 1, offset: 2 ** 31 }]) {
          throws(() => queue.run(add, { args, ...sizes }), RangeError, /below 2\^31/);
        }
      },
      { env: faulty({ platform: 'NVIDIA CUDA' }) },
    );
  });

  for (const [spoil, cause, prefix] of [
    [
      'bytes',
      /too little room/,
      afterMounting('mount -t tmpfs -o size=16m tmpfs "$XDG_CACHE_HOME"'),
    ],
    ['descriptors', /too many open files/, ['sh', '-c', 'ulimit -n 256 && exec "$@"', 'sh']],
    [
      'linker',
      /needs the linker ld/,
      afterMounting('mount --bind /dev/null "$(realpath /usr/bin/ld)"'),
    ],
  ]) {
    it(`rejects what PoCL cannot compile without ${spoil}`, async function () {
      skipUnless(this, isPocl(t.context) && (canMount || spoil === 'descriptors'));
      skipUnless(this, abortsInLink() || spoil !== 'linker');
      // Later versions export a binary without the code that they could not link.
      const steps = [spoil !== 'linker' && 'build', 'launch', abortsInLink() && 'export'].filter(
        Boolean,
      );
      await mapInPairs(steps, async (step) => {
        const outcome = await inChild(useKernel, {
          input: [spoil, step],
          env: freshContainer(),
          prefix,
        });
        assert.match(outcome, abortsInLink() || step === 'build' ? cause : /failed with CL_/);
      });
    });
  }

  it('rejects a kernel whose name PoCL cannot give to a file', async function () {
    skipUnless(this, abortsInLink());
    const [longest, tooLong] = await mapInPairs([252, 253], (length) =>
      inChild(useKernel, { input: [null, 'launch', 'k'.repeat(length)] }),
    );
    assert.equal(longest, 'done');
    assert.match(tooLong, /at most 252 characters/);
  });

  it("gives all of a kernel's printf to a slow reader, from source and from a binary", async function () {
    skipUnless(this, isPocl(t.context));
    const file = join(tempFolder(), 'print.clprogram');
    for (const isFirst of [true, false]) {
      const started = startScenario(
        async ({ cl }, [path, builds]) => {
          const context = await cl.createContext();
          const source =
            'kernel void k() { printf("line %d of what the kernel has to say\\n", 1); }';
          const program = await (builds ? context.build(source) : context.loadProgram(path));
          if (builds) await program.save(path);
          await context.queue.run(program.kernel('k'), { global: 1, local: 1 });
          console.log('ready');
          await context.queue.run(program.kernel('k'), { global: 20_000, local: 1 });
        },
        { input: [file, isFirst] },
      );
      const { stdout } = started.child;
      stdout.once('data', () => (stdout.pause(), setTimeout(() => stdout.resume(), 400)));
      // Two threads' lines may be mixed, so count their ends.
      assert.equal((await outputOf(started)).split('\n').length, 20_004);
    }
  });

  it('lets two copies of the package start at once, also with a cache', async () => {
    const folder = copyPackage(tempFolder());
    const NODE_OPENCL_CACHE_DIR = tempFolder();
    for (const origin of ['source', 'cache']) {
      const results = await inChild(
        async ({ cl, intsFrom }, path) => {
          const use = async ({ createContext }, value) => {
            const program = await (
              await createContext()
            ).build(`kernel void k(global int *x) { *x = ${value}; }`);
            return [program.origin, ...(await intsFrom(program, 'k'))];
          };
          return Promise.all([cl, await import(path)].map(use));
        },
        {
          input: pathToFileURL(join(folder, 'dist/index.js')),
          env: { ...freshContainer(), NODE_OPENCL_CACHE_DIR },
        },
      );
      assert.deepEqual(results, [
        [origin, 0],
        [origin, 1],
      ]);
    }
  });

  it('keeps a signal handler that another library installs during a build', async () => {
    const folder = tempFolder({
      'reporter.c': `#include <signal.h>
        static void handle(int number) {}
        void *napi_register_module_v1(void *env, void *exports) {
          sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handle}, 0);
          return exports;
        }`,
    });
    execFileSync('cc', ['-shared', '-fPIC', 'reporter.c', '-o', 'libreporter.so'], {
      cwd: folder,
      env: { ...process.env, LD_PRELOAD: '' },
    });
    await inChild(
      async ({ cl, sleep }, path) => {
        const building = (await cl.createContext()).build('kernel void k() {}');
        await sleep(100);
        process.dlopen({ exports: {} }, path);
        await building;
        // Without the handler, this ends the process.
        process.kill(process.pid, 'SIGUSR2');
        await sleep(20);
      },
      { input: join(folder, 'libreporter.so'), env: faulty({ 'build-ms': 500 }) },
    );
  });

  it("holds up no other work behind one source's builds, or one context's", async () => {
    const ended = await inChild(
      async ({ cl, sleep }) => {
        const [busy, alike] = [await cl.createContext(), await cl.createContext()];
        let count = 0;
        const start = (context, source) => void context.build(source).then(() => count++);
        for (let i = 0; i < 20; i++) start(busy, `kernel void k${i}() {}`);
        for (let i = 0; i < 20; i++) start(alike, 'kernel void k() {}');
        await sleep(100);
        await cl.createContext();
        await alike.loadProgram(process.env.TEST_KERNELS);
        console.log(JSON.stringify({ value: count }));
        process.exit();
      },
      { env: faulty({ 'source-ms': 60_000 }), abrupt: true, timeout: 30_000 },
    );
    assert.equal(ended, 0);
  });
});
