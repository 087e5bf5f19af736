import { join } from 'node:path';
import { tempFolder } from './support/processes.js';
import { isPocl, skipUnless, useShared, versionOf } from './support/shared.js';
import { assert, cl, range, rejects, throws } from './support/tools.js';

// Each type's array, and values at the ends of its range.
const TYPES = {
  char: [Int8Array, -128, 127],
  uchar: [Uint8Array, 0, 255],
  short: [Int16Array, -32768, 32767],
  ushort: [Uint16Array, 0, 65535],
  int: [Int32Array, -(2 ** 31), 2 ** 31 - 1],
  uint: [Uint32Array, 0, 2 ** 32 - 1],
  long: [BigInt64Array, -(2n ** 63n), 2n ** 63n - 1n],
  ulong: [BigUint64Array, 0n, 2n ** 64n - 1n],
  float: [Float32Array, -0.1, 3e38],
  double: [Float64Array, -0.1, 1e308],
};
const WIDTHS = [2, 3, 4, 8, 16];

const storeAll = (type) => `
  kernel void store_${type}(global ${type} *out, ${type} one, ${WIDTHS.map((n) => `${type}${n} v${n}`)}) {
    *out++ = one;
    ${WIDTHS.map((n) => `vstore${n}(v${n}, 0, out); out += ${n};`).join('\n')}
  }`;

const sourceFor = (types) => `${types.map(storeAll).join('\n')}
  typedef float real;
  typedef struct { float weight; int count; float more[6]; } Item;
  kernel void custom(global float *out, real by, Item item) { *out = by * item.weight + item.count + item.more[5]; }
  kernel void optional(global int *out, global const int *restrict maybe, constant int *table) {
    *out = (maybe ? *maybe : -1) + table[1];
  }
  kernel void place(global int *out) {
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    out[((z - get_global_offset(2)) * 2 + y - get_global_offset(1)) * 2 + x - get_global_offset(0)] =
      get_local_size(0) * 1000 + z * 100 + y * 10 + x;
  }
  kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fixed(global int *out) { *out = get_local_size(0); }`;

describe('kernel arguments', () => {
  const t = useShared();
  let program;
  const hasType = (type) => type !== 'double' || t.context.device.extensions.has('cl_khr_fp64');
  before(
    async () => (program = await t.context.build(sourceFor(Object.keys(TYPES).filter(hasType)))),
  );

  async function resultOf(name, out, args, sizes = { global: 1 }) {
    const buffer = t.context.createBuffer(out);
    t.queue.run(program.kernel(name), { ...sizes, args: [buffer, ...args] });
    return t.queue.read(buffer);
  }

  for (const [type, [Type, least, most]] of Object.entries(TYPES)) {
    it(`converts ${type} and its vectors`, async function () {
      skipUnless(this, hasType(type));
      const middle = (i) => (typeof least === 'bigint' ? BigInt(i) : i);
      const vectors = WIDTHS.map((n) =>
        Array.from({ length: n }, (_, i) => [least, most][i] ?? middle(i + n)),
      );
      const expected = Type.from([most, ...vectors.flat()]);
      const typed = [cl[type](most), ...vectors.map((vector) => cl[type + vector.length](vector))];
      for (const args of [[most, ...vectors], [most, ...vectors.map((v) => Type.from(v))], typed]) {
        assert.deepEqual(await resultOf(`store_${type}`, new Type(34), args), expected);
      }
    });
  }

  it('rounds halves to the nearest, with ties to even', () => {
    const bits = (value) => new Uint16Array(cl.half(value).bytes.buffer)[0];
    const cases = [
      [1, 0x3c00],
      [-2, 0xc000],
      [0.1, 0x2e66],
      [65504, 0x7bff],
      [65519, 0x7bff],
      [65520, 0x7c00],
      [-0, 0x8000],
      [2 ** -24, 1],
      [2 ** -25, 0],
      [2 ** -14, 0x400],
      [2049, 0x6800],
      [2051, 0x6802],
      [NaN, 0x7e00],
    ];
    for (const [value, expected] of cases) assert.equal(bits(value), expected, String(value));
  });

  it('passes a half', async function () {
    skipUnless(this, t.context.device.extensions.has('cl_khr_fp16'));
    const halves = await t.context.build(
      '#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void f(global float *x, half a, half2 b) { *x = (float)a + (float)b.y; }',
    );
    const x = t.context.createBuffer(new Float32Array(1));
    t.queue.run(halves.kernel('f'), { global: 1, args: [x, 1.5, [9, 0.25]] });
    assert.deepEqual(await t.queue.read(x), Float32Array.of(1.75));
  });

  it('has the signature, and takes arguments by name', async () => {
    assert.deepEqual(program.kernel('optional').parameters[1], {
      name: 'maybe',
      baseType: 'int*',
      type: 'int*',
      addressSpace: 'global',
      access: null,
      qualifiers: ['const', 'restrict'],
    });
    const x = t.context.createBuffer(range(2));
    t.queue.run(t.add, { global: 2, args: { amount: 5n, x } });
    assert.deepEqual([...(await t.queue.read(x))], [5, 6]);
  });

  it('takes null, constant and local pointers, typedefs and structs', async () => {
    const table = t.context.createBuffer(Uint32Array.of(5, 100));
    assert.deepEqual([...(await resultOf('optional', range(1), [null, table]))], [99]);
    assert.deepEqual(
      [...(await resultOf('optional', range(1), [table.as(Uint8Array), table]))],
      [105],
    );
    const item = Float32Array.of(1.5, 0, 0, 0, 0, 0, 0, 20);
    new Int32Array(item.buffer)[1] = 4;
    assert.deepEqual(
      [...(await resultOf('custom', new Float32Array(1), [cl.float(2), item]))],
      [27],
    );

    const x = t.context.createBuffer(range(8));
    t.queue.run(t.reverse, { global: 8, local: 4, args: [x, cl.local(16)] });
    assert.deepEqual([...(await t.queue.read(x))], [3, 2, 1, 0, 7, 6, 5, 4]);
  });

  it('refuses a struct or a typedef of the wrong size, also from a sealed file', async () => {
    const built = await t.context.build(`
      typedef float real;
      struct Pair { char tag; long count; };
      kernel void f(global long *out, real by, struct Pair pair) { *out = by * pair.count; }
      #define real double
      #define __attribute__(ignored)`);
    const file = join(tempFolder(), 'f.clprogram');
    await built.save(file);
    const out = t.context.createBuffer(new BigInt64Array(1));
    const pair = BigInt64Array.of(0n, 21n);
    for (const one of [built, await t.context.loadProgram(file)]) {
      const launch = async (...args) =>
        t.queue.run(one.kernel('f'), { global: 1, args: [out, ...args] });
      await rejects(
        launch(cl.double(2), pair),
        TypeError,
        /a float for argument 'by' \(real\) of f/,
      );
      for (const { length } of [Array(9), Array(2000)])
        await rejects(
          launch(2, new Uint8Array(length)),
          RangeError,
          /Expected 16 bytes for argument 'pair'/,
        );
      await launch(cl.float(2), pair);
      assert.deepEqual([...(await t.queue.read(out))], [42n]);
    }
  });

  it('takes its arguments at the call, so requests can share a kernel', async () => {
    const queues = [t.queue, t.context.createQueue(), t.context.createQueue()];
    const args = [];
    const reads = Array.from({ length: 60 }, (_, amount) => {
      const queue = queues[amount % 3];
      args.splice(0, 2, t.context.createBuffer(range(1)), amount);
      queue.run(t.add, { global: 1, args });
      return queue.read(args[0]);
    });
    assert.deepEqual(
      (await Promise.all(reads)).map(([value]) => value),
      [...range(60)],
    );
  });

  it('runs in three dimensions with offsets, and not at all for a global of 0', async () => {
    const sizes = { global: [2, 2, 2], local: [2, 1, 1], offset: [1, 3, 5] };
    const expected = [2531, 2532, 2541, 2542, 2631, 2632, 2641, 2642];
    assert.deepEqual([...(await resultOf('place', range(8), [], sizes))], expected);
    assert.deepEqual(await resultOf('place', range(8), [], { global: [2, 0] }), range(8));
    assert.deepEqual([...(await resultOf('fixed', range(1), [], { global: 4 }))], [4]);
  });

  it('has a smaller last work-group where the device and the program allow it', async () => {
    const x = t.context.createBuffer(range(10));
    const source = 'kernel void k(global int *x) { x[get_global_id(0)] = get_local_size(0); }';
    const run = (one) => t.queue.run(one.kernel('k'), { global: 10, local: 4, args: [x] });
    const uniform = await t.context.build(source);
    if (versionOf(t.context.device) < 2 || !t.context.device.nonUniformWorkGroupSupport) {
      throws(() => run(uniform), RangeError, /local size 4 does not divide the global size 10/);
      return;
    }
    await rejects(run(uniform), 'CL_INVALID_WORK_GROUP_SIZE', /does not divide.*-cl-std=CL2\.0/);
    const built = await t.context.build(source, { options: '-cl-std=CL3.0' });
    for (const one of [
      built,
      await t.context.createProgramWithBinary(await built.getBinaries()).build(),
    ]) {
      t.queue.fill(x, 0);
      run(one);
      assert.deepEqual([...(await t.queue.read(x))], [4, 4, 4, 4, 4, 4, 4, 4, 2, 2]);
    }
  });

  it('takes a local argument of 0 bytes from OpenCL 3.1 on', async () => {
    const built = await t.context.build(
      'kernel void k(global int *x, local int *none) { *x = 7; }',
    );
    const x = t.context.createBuffer(range(1));
    const run = () => t.queue.run(built.kernel('k'), { global: 1, args: [x, cl.local(0)] });
    if (versionOf(t.context.device) < 3.1) {
      throws(run, 'OPENCL_UNSUPPORTED', /local argument of 0 bytes: it needs OpenCL 3\.1/);
      return;
    }
    run();
    assert.deepEqual([...(await t.queue.read(x))], [7]);
  });

  it('suggests the local size that a launch then has, and runs nothing for it', async () => {
    const { device } = t.context;
    const built = await t.context.build(
      'kernel void k(global int *x) { vstore2((int2)(get_local_size(0), get_local_size(1)), 0, x); }',
    );
    const x = t.context.createBuffer(new Int32Array(2));
    const options = { global: [96, 20], offset: [8, 0], args: [x] };
    const suggest = (more) => t.queue.suggestLocalSize(built.kernel('k'), { ...options, ...more });
    assert.deepEqual(
      await t.queue.suggestLocalSize(program.kernel('fixed'), { global: 8, args: [x] }),
      [4],
    );
    throws(() => suggest({ global: [0, 1] }), RangeError, /at least one work-item/);
    throws(() => suggest({ local: [1, 1] }), TypeError, /Unknown option 'local'/);
    if (!device.extensions.has('cl_khr_suggested_local_work_size') && !isPocl(device)) {
      throws(suggest, 'OPENCL_UNSUPPORTED', /OpenCL 3\.1.*cl_khr_suggested_local_work_size/);
      return;
    }
    const suggested = await suggest();
    assert.deepEqual([...(await t.queue.read(x))], [0, 0]);
    t.queue.run(built.kernel('k'), options);
    assert.deepEqual([...(await t.queue.read(x))], suggested);
  });

  it('gives work-group and sub-group info', () => {
    const info = program.kernel('fixed').workGroupInfo();
    assert.deepEqual(info.compileWorkGroupSize, [4, 1, 1]);
    assert.ok(info.workGroupSize >= 4 && info.preferredWorkGroupSizeMultiple >= 1);
    assert.equal(t.add.numArgs, 2);
    if (!t.context.device.maxNumSubGroups) {
      throws(() => t.add.subGroupInfo(), 'OPENCL_UNSUPPORTED', /sub-groups.*OpenCL 2\.1/);
      return;
    }
    const { maxSubGroupSize, subGroupCount, localSize } = t.add.subGroupInfo({
      local: 8,
      subGroupCount: 1,
    });
    assert.ok(maxSubGroupSize * subGroupCount >= 8);
    assert.equal(localSize.length, 3);
  });

  it('explains each misuse', () => {
    const x = t.context.createBuffer(range(8));
    const floats = t.context.createBuffer(new Float32Array(8));
    const add = (args, sizes) => () => t.queue.run(t.add, { global: 8, ...sizes, args });
    const run = (name, args, sizes) => () =>
      t.queue.run(program.kernel(name), { global: 4, ...sizes, args });
    const limit = t.add.workGroupInfo().workGroupSize;
    const vectors = WIDTHS.map((n) => Array(n).fill(0));
    const longs = t.context.createBuffer(512);

    for (const [action, kind, message] of [
      [add([x, 1.5]), RangeError, /whole number.*'amount' \(int\) of add but received 1\.5/],
      [add([x, 2 ** 31]), RangeError, /from -2147483648 to 2147483647.*2147483648/],
      [add([x, NaN]), RangeError, /received NaN/],
      [add([x, '1']), TypeError, /a number or a BigInt.*'1'/],
      [add([x, cl.float(1)]), TypeError, /Expected an? int.*cl\.float/],
      [add([x, x]), TypeError, /a number or a BigInt.*a Buffer/],
      [add([8n, 1]), TypeError, /a Buffer or SVMBuffer for argument 'x'.*8n/],
      [add([range(8), 1]), TypeError, /received an Int32Array/],
      [add([floats, 1]), TypeError, /buffer of int.*Float32Array.*as\(Int32Array\)/],
      [add([x]), TypeError, /2 arguments for add\(int\* x, int amount\) but received 1/],
      [add({ x }), TypeError, /Missing argument 'amount'/],
      [add({ x, amount: 1, more: 2 }), TypeError, /Unknown argument 'more'/],
      [
        add([x, 1], { global: limit * 2, local: limit * 2 }),
        RangeError,
        new RegExp(`${limit * 2} work-items exceeds the limit of ${limit}`),
      ],
      [add([x, 1], { local: 0 }), RangeError, /from 1.*for local/],
      [add([x, 1], { local: [2, 2] }), RangeError, /1 dimensions of global but it has 2/],
      [add([x, 1], { global: -1 }), RangeError, /for global but received -1/],
      [add([x, 1], { global: [1, 1, 1, 1] }), RangeError, /1 to 3 numbers/],
      [add([x, 1], { global: [2 ** 40, 2 ** 40] }), RangeError, /more than the device can count/],
      [add([x, 1], { global: undefined }), TypeError, /for global but received undefined/],
      [add([x, 1], { globals: 1 }), TypeError, /Unknown option 'globals'/],
      [run('fixed', [x], { local: 2 }), RangeError, /\[4, 1, 1\] that fixed requires/],
      [run('custom', [floats, 2, 2]), TypeError, /the struct's bytes, for argument 'item'/],
      [run('store_float', [floats, 1n, ...vectors]), TypeError, /a number for argument 'one'/],
      [
        run('store_float', [t.context.createBuffer(new Float64Array(1)), 1, ...vectors]),
        TypeError,
        /Float64Array/,
      ],
      [
        run('store_int', [x, 1, [1, 2, 3], ...vectors.slice(1)]),
        RangeError,
        /2 components.*received 3/,
      ],
      [run('store_ulong', [longs, -1, ...vectors]), RangeError, /from 0 to 18446744073709551615/],
      [run('store_long', [longs, 2 ** 60, ...vectors]), RangeError, /a BigInt, since/],
      [
        () => t.queue.run(t.reverse, { global: 1, args: [x, 16] }),
        TypeError,
        /cl\.local\(byteLength\)/,
      ],
      [
        () => t.queue.run(t.reverse, { global: 1, args: [x, cl.local(2 ** 40)] }),
        RangeError,
        /localMemSize/,
      ],
      [() => t.queue.run('add', { global: 1 }), TypeError, /a Kernel for kernel/],
      [() => cl.uchar(256), RangeError, /from 0 to 255 for cl\.uchar/],
      [() => cl.local(-1), RangeError, /byteLength/],
    ]) {
      throws(action, kind, message);
    }
  });
});
