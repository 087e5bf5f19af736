import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import {
  freshContainer,
  inChild,
  outputOf,
  projectPath,
  startProcess,
  tempFolder,
} from './support/processes.js';
import { isPocl, isRemote, isWindows, skipUnless, useShared } from './support/shared.js';
import { assert, cl, intsFrom, MiB, range, rejects, throws } from './support/tools.js';

const TWICE = 'kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }';
const STORE = 'kernel void store(global int *x) { x[0] = VALUE; }';

describe('programs', () => {
  const t = useShared();
  let binary;
  before(async () => ([binary] = await (await t.context.build(TWICE)).getBinaries()));

  async function outputOfKernel(program, name, length = 1, args = []) {
    const x = t.context.createBuffer(range(length));
    t.queue.run(program.kernel(name), { global: length, args: [x, ...args] });
    return [...(await t.queue.read(x))];
  }

  describe('from source', () => {
    it('describes itself', async () => {
      const program = t.context.createProgram(TWICE);
      assert.deepEqual(
        [program.buildStatus, program.binaryType, program.kernelNames],
        ['none', 'none', []],
      );
      throws(
        () => program.kernel('twice'),
        'CL_INVALID_PROGRAM_EXECUTABLE',
        /not built. Build it first/,
      );
      await rejects(program.getBinaries(), 'CL_INVALID_PROGRAM_EXECUTABLE', /Build it first/);
      assert.equal(await program.build({ options: '-cl-mad-enable' }), program);
      const { origin, source, buildStatus, binaryType, kernelNames, buildOptions, devices } =
        program;
      assert.deepEqual(
        [origin, source, buildStatus, binaryType, kernelNames, buildOptions, devices],
        ['source', TWICE, 'success', 'executable', ['twice'], '-cl-mad-enable', t.context.devices],
      );
      throws(
        () => program.kernel('thrice'),
        'CL_INVALID_KERNEL_NAME',
        /no kernel 'thrice'.*are: twice$/,
      );
    });

    it("shows the compiler's log, with the caller's lines and stack", async () => {
      const program = t.context.createProgram(
        'kernel void f(global int *x) {\n  x[0] = missing;\n}',
      );
      const buildIt = () => program.build({ defines: { A: 1, B: 2 } });
      const error = await buildIt().catch((failure) => failure);
      assert.ok(error instanceof cl.CLError);
      assert.deepEqual(
        [error.code, error.errno, error.routine],
        ['CL_BUILD_PROGRAM_FAILURE', -11, 'clBuildProgram'],
      );
      assert.match(error.log, /source:2:\d+.*missing/);
      assert.ok(error.message.includes(error.log));
      assert.match(error.stack, /at buildIt .*programs\.test\.js/);
      assert.deepEqual([program.buildStatus, program.buildLog], ['error', error.log]);
    });

    it('keeps each define one value, whatever it holds', async () => {
      const defines = {
        SUM: '1 + 2',
        TEXT: '"a b -DX=1 \\" // /*"',
        LINES: '4\n+ 1',
        INJECTED: '0\n#undef SUM',
        OPEN: '6 /* never closed',
        COMMENTED: '7 // rest',
        SLASH: 'x\\',
        QUOTE: "it's",
        AFTER: 8,
        ON: true,
        NEGATIVE: -9n,
        'TWICE(x)': '(2 * (x))',
      };
      const program = await t.context.build(
        `kernel void f(global int *x) {
           int all[] = {SUM, sizeof(TEXT), LINES, OPEN, COMMENTED, AFTER, ON, 1-NEGATIVE, TWICE(6)};
           x[get_global_id(0)] = all[get_global_id(0)];
         }`,
        { defines },
      );
      assert.deepEqual(await outputOfKernel(program, 'f', 9), [3, 18, 5, 6, 7, 8, 1, 10, 12]);
    });

    it('keeps the sign of a define of -0, and an option with a space as one', async () => {
      const folder = join(tempFolder({ 'my headers/a.h': '#define A 1' }), 'my headers');
      const source = `#include "a.h"
        kernel void f(global int *x) { x[0] = as_int((float)ZERO); x[1] = A; x[2] = B; x[3] = C; x[4] = D + E; }`;
      const options = [`-I${folder}`, '-DB=3 + 4', '-D', 'C=9 - 1', '-DD=2 -D E=3'];
      const program = await t.context.build(source, { options, defines: { ZERO: -0 } });
      assert.deepEqual(await intsFrom(program, 'f', 5), [-(2 ** 31), 1, 7, 8, 5]);
    });

    it('rejects a word in the options that is no option', async () => {
      await assert.rejects(t.context.build(TWICE, { options: '-w stray' }), cl.CLError);
    });

    it('runs a kernel that is named like a built-in function', async function () {
      skipUnless(this, isPocl(t.context));
      const program = await t.context.build('kernel void step(global int *x) { *x = 7; }');
      assert.deepEqual(
        [...program.kernelNames, program.kernel('step').name, ...(await intsFrom(program, 'step'))],
        ['step', 'step', 7],
      );
    });

    it('keeps the kernels of an earlier build working', async () => {
      const program = await t.context.createProgram(STORE).build({ options: ['-D', 'VALUE=1'] });
      const first = program.kernel('store');
      await program.build({ defines: { VALUE: 2 } });
      assert.deepEqual(await outputOfKernel({ kernel: () => first }, 'store'), [1]);
      assert.deepEqual(await outputOfKernel(program, 'store'), [2]);
    });

    it('refuses bad input before the driver sees it', async () => {
      const { context } = t;
      await rejects(context.build(42), TypeError, /a string for source but received 42/);
      await rejects(context.build(' '.repeat(64 * MiB + 1)), RangeError, /at most 64 MiB/);
      await rejects(context.build(TWICE, { option: '' }), TypeError, /Unknown option 'option'/);
      await rejects(context.build(TWICE, { options: '-D' }), TypeError, /a value after -D/);
      await rejects(context.build(TWICE, { options: '-D"A' }), TypeError, /balanced quotes/);
      await rejects(context.build(TWICE, { defines: { 'A B': 1 } }), TypeError, /a macro name/);
      await rejects(context.build(TWICE, { defines: { A: {} } }), TypeError, /defines\.A/);
    });

    it('builds a kernel without parameters beside one with some', async () => {
      const program = await t.context.build(`kernel void idle(void) {}\n${TWICE}`);
      await t.queue.run(program.kernel('idle'), { global: 1 });
      assert.deepEqual(
        [program.kernel('idle').parameters, program.kernel('twice').parameters[0].name],
        [[], 'x'],
      );
      const again = await t.context.createProgramWithBinary(await program.getBinaries()).build();
      assert.deepEqual(await outputOfKernel(again, 'twice', 3), [0, 2, 4]);
    });

    it('builds an empty source', async () => {
      assert.deepEqual((await t.context.build('')).kernelNames, []);
    });
  });

  describe('from files', () => {
    it('builds files as people save them, wherever they are', async () => {
      const saved = (text) =>
        Buffer.concat([Buffer.from('\uFEFF'), Buffer.from(`// caf\xe9\r\n${text}`, 'latin1')]);
      const awkward = isWindows ? "mes 'données' -w" : 'mes "données" -w';
      const folder = tempFolder({
        [`${awkward}/noyau é.cl`]: saved(`#include "pres.h"\r\n${STORE}`),
        [`${awkward}/pres.h`]: saved('#include <far.h>\r\n#define VALUE \\\r\n (FAR + 1)'),
        'other dir/far.h': '#define FAR 41',
      });
      const file = join(folder, awkward, 'noyau é.cl');
      const program = await t.context.buildFile(file, {
        defines: { A: 1 },
        options: ['-I', join(folder, 'other dir')],
      });
      assert.deepEqual(await outputOfKernel(program, 'store'), [42]);
    });

    it('builds code with no-break spaces, or names them', async () => {
      const folder = tempFolder({
        'k.cl': '// pasted\nkernel\u00a0void\u00a0f(global int *x) {}\n',
      });
      const outcome = await t.context.buildFile(join(folder, 'k.cl')).catch((error) => error);
      if (outcome instanceof Error) assert.match(outcome.message, /k\.cl:2:.*no-break space/);
      else assert.deepEqual(outcome.kernelNames, ['f']);
    });

    it('names the cause where a file cannot be built', async () => {
      const folder = tempFolder({
        'wide.cl': Buffer.from(`\uFEFF${TWICE}`, 'utf16le'),
        'huge.cl': '',
      });
      truncateSync(join(folder, 'huge.cl'), 4096 * MiB);
      await rejects(t.context.buildFile(join(folder, 'wide.cl')), TypeError, /wide\.cl.*UTF-16/);
      await rejects(t.context.buildFile(join(folder, 'huge.cl')), RangeError, /64 MiB.*huge\.cl/);
      await assert.rejects(t.context.buildFile(join(folder, 'none.cl')), { code: 'ENOENT' });
      await assert.rejects(t.context.buildFile(folder), { message: /is a folder/ });
    });
  });

  describe('from binaries', () => {
    it('runs in another process with no source and an empty driver cache', async () => {
      const file = join(tempFolder({ bin: new Uint8Array(binary) }), 'bin');
      const outputs = await inChild(
        async ({ cl, fs, range }, path) => {
          const context = await cl.createContext();
          const bytes = fs.readFileSync(path);
          const shifted = Buffer.concat([Buffer.alloc(3), bytes, Buffer.alloc(5)]);
          const forms = [
            Uint8Array.from(bytes).buffer,
            bytes,
            new DataView(shifted.buffer, shifted.byteOffset + 3, bytes.length),
          ];
          // Intel's binaries have no argument info.
          const signatures = { twice: 'global int *x' };
          const programs = forms.map((form) =>
            context.createProgramWithBinary(form, { signatures }),
          );
          shifted.fill(0);
          bytes.fill(0);
          const results = [];
          for (const program of programs) {
            const x = context.createBuffer(range(3));
            context.queue.run((await program.build()).kernel('twice'), { global: 3, args: { x } });
            results.push([program.origin, ...(await context.queue.read(x))]);
          }
          return results;
        },
        { input: file, env: freshContainer() },
      );
      assert.deepEqual(outputs, Array(3).fill(['binary', 0, 2, 4]));
    });

    it('gives binaries that the caller owns', async () => {
      const program = await t.context.createProgramWithBinary(binary).build();
      const [first] = await program.getBinaries();
      const copy = first.slice(0);
      new Uint8Array(structuredClone(first, { transfer: [first] })).fill(0);
      const pending = program.getBinaries();
      program.release();
      assert.deepEqual((await pending)[0], copy);
    });

    it('is CL_INVALID_BINARY wherever it is cut, and for other bytes', async () => {
      const { byteLength } = binary;
      const cuts = [
        0,
        1,
        7,
        8,
        40,
        77,
        85,
        200,
        ...[0.1, 0.3, 0.5, 0.7].map((part) => Math.floor(part * byteLength)),
      ];
      cuts.push(byteLength - 9);
      for (const bytes of [
        ...cuts.map((length) => binary.slice(0, length)),
        Buffer.from('not a binary'),
      ]) {
        const loading = (async () => t.context.createProgramWithBinary(bytes).build())();
        await rejects(loading, 'CL_INVALID_BINARY', /failed with CL_INVALID_BINARY/);
      }
      throws(
        () => t.context.createProgramWithBinary('text'),
        TypeError,
        /an ArrayBuffer or a view/,
      );
      throws(
        () => t.context.createProgramWithBinary([binary, binary]),
        RangeError,
        /one binary for each/,
      );
    });

    if (process.env.TEST_PYOPENCL) {
      it('passes binaries to and from PyOpenCL', async () => {
        const folder = tempFolder({ 'from-node': new Uint8Array(binary) });
        const script = projectPath('test/fixtures/exchange.py');
        const printed = await outputOf(
          startProcess(process.env.TEST_PYOPENCL, [script, t.context.device.name], { cwd: folder }),
        );
        assert.deepEqual(JSON.parse(printed), [0, 2, 4]);
        const program = await t.context
          .createProgramWithBinary(readFileSync(join(folder, 'from-python')))
          .build();
        assert.deepEqual(await outputOfKernel(program, 'thrice', 3), [0, 3, 6]);
      });
    }
  });

  describe('compiled apart and linked', () => {
    const MAIN =
      '#include "lib/offset.h"\nint offset(void);\nkernel void f(global int *x, int by) { x[0] = offset() + BASE + by; }';
    let main, part;
    before(async function () {
      // Wine's OpenCL.dll has no clCompileProgram.
      skipUnless(this, !isWindows);
      main = await t.context
        .createProgram(MAIN)
        .compile({ headers: { 'lib/offset.h': '#define BASE 30' } });
      part = await t.context.createProgram('int offset(void) { return 10; }').compile();
    });

    it('links objects, with embedded headers', async () => {
      assert.equal(main.binaryType, 'compiled-object');
      throws(() => main.kernel('f'), 'CL_INVALID_PROGRAM_EXECUTABLE', /not linked/);
      assert.deepEqual(await outputOfKernel(await t.context.link([main, part]), 'f', 1, [2]), [42]);
    });

    it('links a library', async () => {
      const linking = t.context.link([part], { library: true });
      if (isRemote(t.context)) return rejects(linking, 'OPENCL_UNSUPPORTED', /libraries/);
      const library = await linking;
      assert.equal(library.binaryType, 'library');
      assert.deepEqual(
        await outputOfKernel(await t.context.link([main, library]), 'f', 1, [3]),
        [43],
      );
    });

    it('links or builds objects that were saved and loaded', async () => {
      const file = join(tempFolder(), 'part.clprogram');
      await part.save(file);
      const loaded = [
        t.context.createProgramWithBinary(await main.getBinaries()),
        await t.context.loadProgram(file),
      ];
      if (isRemote(t.context)) {
        for (const one of loaded)
          await rejects(t.context.link([one]), 'OPENCL_UNSUPPORTED', /linking binaries/);
        return;
      }
      assert.deepEqual(
        await outputOfKernel(await t.context.link(loaded), 'f', 1, [cl.int(4)]),
        [44],
      );

      const whole = await t.context.createProgram(TWICE).compile();
      const built = await t.context.createProgramWithBinary(await whole.getBinaries()).build();
      assert.deepEqual(await outputOfKernel(built, 'twice', 3), [0, 2, 4]);
    });

    it('refuses what cannot be linked', async () => {
      await rejects(
        t.context.link([t.context.createProgram(TWICE)]),
        TypeError,
        /compile\(\) first/,
      );
      await rejects(t.context.link([t.program]), TypeError, /Only compiled programs/);
      await rejects(t.context.link([]), RangeError, /at least one Program/);
      await assert.rejects(
        t.context.link([main]),
        (error) => error instanceof cl.CLError && error.routine !== undefined,
      );
      await rejects(
        t.context.createProgram(TWICE).compile({ headers: { '../up.h': '' } }),
        TypeError,
        /relative path/,
      );
    });
  });

  it('builds SPIR-V with specialization constants, or says that it cannot', async () => {
    const listing = readFileSync(projectPath('test/fixtures/constant.spv.txt'), 'utf8');
    const module = Uint32Array.from(listing.replace(/;.*/g, '').match(/\w+/g), (word) =>
      parseInt(word, 16),
    );
    if (!t.context.device.ilVersion?.size) {
      throws(
        () => t.context.createProgramWithIL(module),
        'OPENCL_UNSUPPORTED',
        /SPIR-V.*OpenCL 2\.1/,
      );
      return;
    }
    throws(
      () => t.context.createProgramWithIL(module.subarray(0, 40)),
      'CL_INVALID_BINARY',
      /SPIR-V.*cut short/,
    );
    const program = await t.context.createProgramWithIL(module).build();
    assert.deepEqual([program.origin, program.il], ['il', module.buffer]);
    assert.deepEqual(await outputOfKernel(program, 'put'), [7]);
    const specializing = program.build({ specialization: { 1: cl.int(42) } });
    if (isRemote(t.context)) return rejects(specializing, 'OPENCL_UNSUPPORTED', /specialization/);
    await specializing;
    assert.deepEqual(await outputOfKernel(program, 'put'), [42]);
  });
});
