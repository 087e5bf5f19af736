// Finding drivers, and what is particular to one of them.
import { copyFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { mounting, runContainer, STORE } from './support/containers.js';
import { driverLog, driversIn, faulty } from './support/faulty.js';
import {
  inChild,
  outputOf,
  projectPath,
  runNode,
  startScenario,
  tempFolder,
} from './support/processes.js';
import { isIntel, isMesa, skipUnless, useShared, versionOf } from './support/shared.js';
import { assert, rejects, throws } from './support/tools.js';

describe('drivers', () => {
  const t = useShared();

  describe('a driver that fails to load', () => {
    const BROKEN = {
      'absent.icd': ['libabsent.so\n', /libabsent\.so.*No such file/],
      'plain.icd': ['libm.so.6\n', /is no OpenCL driver/],
      'saved-on-windows.icd': ['libm.so.6\r\n', /Windows line ending/],
    };
    const folderOfBroken = () =>
      tempFolder(Object.fromEntries(Object.entries(BROKEN).map(([name, [text]]) => [name, text])));

    it("is named in createContext's error, with its library and the reason", async () => {
      const folder = folderOfBroken();
      const message = await inChild(
        ({ cl }) => cl.createContext().catch((error) => error.message),
        {
          env: driversIn(folder),
        },
      );
      for (const [name, [, reason]] of Object.entries(BROKEN))
        assert.match(
          message.split('\n').find((line) => line.includes(join(folder, name))) ?? message,
          reason,
        );
    });

    it('is named by info, also where another one works', async () => {
      const env = {
        OCL_ICD_FILENAMES: [process.env.OCL_ICD_FILENAMES, 'libabsent.so']
          .filter(Boolean)
          .join(':'),
      };
      const printed = await outputOf(runNode([projectPath('dist/cli.js'), 'info'], { env }));
      assert.match(printed, /the default[^]*OCL_ICD_FILENAMES names "libabsent\.so".*No such file/);
    });
  });

  it('never prefers a software rasteriser to a CPU driver', async function () {
    skipUnless(this, process.env.TEST_MESA);
    const mesa = JSON.parse(process.env.TEST_MESA);
    const folder = tempFolder();
    for (const file of [`${mesa.OCL_ICD_VENDORS}/mesa.icd`, '/etc/OpenCL/vendors/pocl.icd'])
      copyFileSync(file, join(folder, basename(file)));
    const [all, chosen] = await inChild(
      async ({ cl }) => [
        cl.devices().map(({ platform }) => platform.name),
        (await cl.createContext()).platform.name,
      ],
      { env: { ...mesa, ...driversIn(folder) } },
    );
    assert.ok(all.includes('rusticl'));
    assert.equal(chosen, 'Portable Computing Language');
  });

  it('gives a driver that it does not know no probe and no padding', async () => {
    const sizesGiven = async (faults) => {
      const { log, lines } = driverLog();
      await inChild(
        async ({ cl }) => {
          const context = await cl.createContext();
          const program = await context.build(
            'typedef struct { int a, b, c; } S; kernel void k(global int *x, S s) { *x = s.c; }',
          );
          const args = [context.createBuffer(4), Int32Array.of(1, 2, 3)];
          await context.queue.run(program.kernel('k'), { global: 1, args });
        },
        { env: faulty({ log, 'note-arguments': true, ...faults }) },
      );
      return lines().filter((line) => line.startsWith('argument '));
    };
    const needed = ['argument 0 8', 'argument 1 12'];
    assert.deepEqual(await sizesGiven({ platform: 'Unknown' }), needed);
    assert.notDeepEqual(await sizesGiven({}), needed);
  });

  it('has the queries of OpenCL 3.1', function () {
    const { device } = t.context;
    skipUnless(this, versionOf(device) >= 3.1);
    assert.equal(device.maxWorkGroupSizes.length, device.maxWorkItemDimensions);
    assert.match(device.uuid, /^[0-9a-f-]{32,36}$/);
    assert.ok(device.spirvCapabilities.size > 0);
  });

  it('starts a kernel with a queue_t parameter from the volume', async function () {
    skipUnless(this, isIntel(t.context));
    const file = join(
      tempFolder({ 'k.cl': `${STORE}kernel void parent(queue_t queue) {}` }),
      'k.cl',
    );
    const input = { file, options: { defines: { VALUE: 3 }, options: '-cl-std=CL2.0' } };
    const volume = tempFolder();
    await runContainer(volume, input);
    const { value, origin } = await runContainer(volume, input);
    assert.deepEqual([value, origin], [3, 'cache']);
  });

  it("gives Mesa's shader cache back to it, so that it compiles nothing", async function () {
    skipUnless(this, isMesa(t.context));
    const env = mounting(tempFolder());
    const start = async ({ cl, intsFrom }) => {
      const { readdirSync } = await import('node:fs');
      const context = await cl.createContext();
      const program = await context.build('kernel void store(global int *x) { *x = 5; }');
      const compiled = () =>
        readdirSync(process.env.TMPDIR, { recursive: true }).filter((name) =>
          /\/[0-9a-f]{38}$/.test(name),
        ).length;
      const before = compiled();
      await intsFrom(program, 'store');
      await cl.cache.flush();
      await new Promise((resolve) => setTimeout(resolve, 300));
      return [program.origin, compiled() > before];
    };
    assert.deepEqual(await inChild(start, { env }), ['source', true]);
    assert.deepEqual(await inChild(start, { env: mounting(env.NODE_OPENCL_CACHE_DIR) }), [
      'cache',
      false,
    ]);
  });

  it('refuses what Mesa would crash on', async function () {
    skipUnless(this, isMesa(t.context));
    const source = 'kernel void k(void) {}';
    const [binary] = await (await t.context.build(source)).getBinaries();
    throws(
      () => t.context.createProgramWithBinary(binary.slice(0, -4)),
      'CL_INVALID_BINARY',
      /cut short/,
    );
    await rejects(
      t.context.createProgramWithBinary(new Uint8Array(64).fill(9)).build(),
      'CL_INVALID_BINARY',
      /./,
    );
    await rejects(
      t.context.build(source, { options: 'stray' }),
      'CL_INVALID_BUILD_OPTIONS',
      /stray/,
    );
  });

  it("has the right line in Oclgrind's reports", async function () {
    skipUnless(this, t.context.platform.name === 'Oclgrind');
    const { stderr } = await startScenario(async ({ cl }) => {
      const context = await cl.createContext();
      const source = 'kernel void k(global int *x) {\n  x[0] = A;\n  x[9] = B;\n}';
      const program = await context.build(source, { defines: { A: 1, B: 2 } });
      await context.queue.run(program.kernel('k'), { global: 1, args: [context.createBuffer(4)] });
    });
    assert.match(stderr, /At line 3\b.*\n\s*x\[9\] = B;/);
  });
});
