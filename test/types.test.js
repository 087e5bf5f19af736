// Typedefs, enums and struct layouts, checked against the device's compiler.
import { join } from 'node:path';
import fc from 'fast-check';
import { guessTypes } from '../lib/compile/type-names.js';
import { readSources } from '../lib/compile/sources.js';
import { checkRequest, sourceOf } from '../lib/compile/request.js';
import { seal, unseal } from '../lib/cache/format.js';
import { readFileSync, writeFileSync } from 'node:fs';
import { filesOn, mounting, quick } from './support/containers.js';
import { driverLog } from './support/faulty.js';
import { inChild, outputOf, projectPath, runNode, tempFolder } from './support/processes.js';
import { isWindows, skipUnless, useShared } from './support/shared.js';
import { assert, cl, throws } from './support/tools.js';

const SCALE = 'kernel void k(global real *x, real by) { *x *= by; }';
const REAL = `typedef float real;\n${SCALE}`;
const basesOf = (kernel) => kernel.parameters.map(({ baseType }) => baseType);

describe('typedefs and enums', () => {
  const t = useShared();

  async function scale(kernel, Type, by) {
    const x = t.context.createBuffer(Type.of(3));
    t.queue.run(kernel, { global: 1, args: [x, by] });
    return (await t.queue.read(x))[0];
  }

  it('behave as what they stand for, also from a sealed file', async () => {
    const built = await t.context.build(REAL);
    const file = join(tempFolder(), 'k.clprogram');
    await built.save(file);
    for (const program of [built, await t.context.loadProgram(file)]) {
      const kernel = program.kernel('k');
      assert.deepEqual(program.kernelNames, ['k']);
      assert.doesNotMatch(program.buildLog, /opencl_napi/);
      assert.deepEqual(
        [kernel.parameters[1].type, ...basesOf(kernel)],
        ['real', 'float*', 'float'],
      );
      assert.deepEqual(
        [await scale(kernel, Float32Array, 2), await scale(kernel, Float32Array, cl.float(3))],
        [6, 9],
      );
      await assert.rejects(
        scale(kernel, Float32Array, cl.int(2)),
        /a float for argument 'by' \(real\)/,
      );
      await assert.rejects(scale(kernel, Float64Array, 2), /a buffer of float for argument 'x'/);
    }
  });

  it('are decided by the compiler, wherever a macro or a header declares them', async () => {
    const includeDirs = tempFolder({
      'real.h': '#if WHOLE\ntypedef short real;\n#else\ntypedef float real;\n#endif',
    });
    for (const [head, base] of [
      ['#include "real.h"', 'short'],
      ['typedef signed char real;', 'char'],
      ['#undef WHOLE\n#include "real.h"', 'float'],
      ['#define ALIAS(a, b) typedef a b;\nALIAS(unsigned char, real)', 'uchar'],
      [
        '#if 0\ntypedef float real;\n#endif\ntypedef long wide; typedef const wide other; typedef wide real;',
        'long',
      ],
    ]) {
      const program = await t.context.build(`${head}\n${SCALE}`, {
        includeDirs,
        defines: { WHOLE: 1 },
      });
      assert.deepEqual(basesOf(program.kernel('k')), [`${base}*`, base], head);
    }
  });

  it('take enums and vectors as plain values', async () => {
    const program = await t.context.build(`
      enum Mode { FIRST, SECOND }; typedef enum { BACK = -1 } Way; typedef int2 pair;
      kernel void k(global int *x, enum Mode mode, Way way, pair p) { *x = mode * 100 + way * 10 + p.y; }`);
    const x = t.context.createBuffer(new Int32Array(1));
    const run = (...args) => t.queue.run(program.kernel('k'), { global: 1, args: [x, ...args] });
    for (const mode of [1, cl.int(1)]) {
      run(mode, -1, [0, 3]);
      assert.deepEqual([...(await t.queue.read(x))], [93]);
    }
    throws(() => run(0.5, -1, [0, 3]), RangeError, /whole number.*'mode'/);
    throws(() => run(cl.float(1), -1, [0, 3]), TypeError, /cl\.float/);
  });

  it('keep the meaning of their own source in a linked program', async function () {
    skipUnless(this, !isWindows);
    const objects = ['float', 'int'].map((type) =>
      t.context
        .createProgram(`typedef ${type} real;\n${SCALE.replace(' k(', ` of_${type}(`)}`)
        .compile(),
    );
    const linked = await t.context.link(await Promise.all(objects));
    assert.deepEqual(linked.kernelNames.sort(), ['of_float', 'of_int']);
    assert.equal(await scale(linked.kernel('of_float'), Float32Array, 0.5), 1.5);
    assert.equal(await scale(linked.kernel('of_int'), Int32Array, 2), 6);
  });

  it('are never taken from a source that does not define the kernel', async function () {
    skipUnless(this, !isWindows);
    const compile = (source, defines) => t.context.createProgram(source).compile({ defines });
    const named = 'typedef T real; void kernel NAME(global real *x, real by) {}';
    const linked = await t.context.link(
      await Promise.all([
        compile(`typedef float real; kernel void a(real x) {}\n#if 0\n${SCALE}\n#endif`),
        compile(`#if 1\ntypedef int real;\n${SCALE}\n#endif`),
        compile(named, { T: 'short', NAME: 'b' }),
        compile(named, { T: 'long', NAME: 'c' }),
      ]),
    );
    assert.deepEqual(
      ['a', 'k', 'b', 'c'].map((name) => basesOf(linked.kernel(name)).at(-1)),
      ['float', null, 'short', 'long'],
    );
  });

  it('may be named like a built-in type', async () => {
    const program = await t.context
      .build(`typedef struct { int w; } image_info_t; typedef int atomic_count;
      kernel void k(image_info_t info, atomic_count count) {}`);
    await t.queue.run(program.kernel('k'), { global: 1, args: [Int32Array.of(1), 2] });
    assert.deepEqual(basesOf(program.kernel('k')), ['image_info_t', 'int']);
  });

  it('say so where they cannot be learnt, and a wrong guess spoils nothing', async () => {
    const program = await t.context.build(`
      #define NOTHING(declaration)
      NOTHING(; typedef int ghost;)
      typedef float real;
      #define POINTER *ghost
      kernel void k(global struct Hidden POINTER, real by, struct Inside { int a; } inside) {}`);
    const kernel = program.kernel('k');
    assert.deepEqual(basesOf(kernel), [null, 'float', null]);
    throws(
      () => t.queue.run(kernel, { global: 1, args: [null, 1, 1] }),
      TypeError,
      /what struct Inside stands for could not be learnt/,
    );
  });

  const start = (volume, log) =>
    inChild(
      async ({ cl }, source) => {
        const program = await (await cl.createContext()).build(source);
        return [
          program.origin,
          program.kernel('k').parameters[1].baseType,
          (await cl.cache.list())[0].kernelNames,
        ];
      },
      { input: REAL, env: { ...mounting(volume), ...quick({ log, 'source-ms': 1 }).env } },
    );

  it('take one compile, and come with a cache hit', async () => {
    const [volume, { log, lines }] = [tempFolder(), driverLog()];
    assert.deepEqual(await start(volume, log), ['source', 'float', ['k']]);
    assert.deepEqual(await start(volume, log), ['cache', 'float', ['k']]);
    assert.equal(lines().filter((line) => line === 'source').length, 1);
  });

  it('are added once to an entry that lacks them', async () => {
    const [volume, { log, lines }] = [tempFolder(), driverLog()];
    await start(volume, driverLog().log);
    const [file] = filesOn(volume);
    const entry = await unseal(readFileSync(file), file);
    for (const parameter of entry.targets[0].signatures.k) delete parameter.baseType;
    writeFileSync(file, await seal(entry));
    for (let round = 0; round < 2; round++)
      assert.deepEqual(await start(volume, log), ['cache', 'float', ['k']]);
    assert.equal(lines().filter((line) => line === 'source').length, 1);
  });

  it('are guessed only where they are sure to have a size', async () => {
    const source = sourceOf(`
      #ifndef GUARD
      #define GUARD
      typedef struct __attribute__((packed)) { int a; } Packed, Also[2];
      #endif
      typedef struct Node Node; struct Node { int next; };
      typedef struct Hidden Hidden; typedef image2d_t picture; typedef int unused;
      #ifdef cl_khr_fp16
      typedef half small; kernel void a(small s) {}
      typedef half maybe;
      #define BY_MACRO maybe m
      #else
      typedef float maybe;
      #endif
      // typedef int comment;
      static void helper(unused u) { typedef int inner; }
      kernel void __attribute__((reqd_work_group_size(1, 1, 1)))
      b(Packed p, global Also *q, global Node *n, global Hidden *h, picture i, BY_MACRO, int inner, int comment) {}`);
    const vendor = { optionVariables: [] };
    const { types, functions } = await guessTypes(
      await readSources({ devices: [{ vendor }], request: checkRequest({}), source }),
    );
    assert.deepEqual(
      [types.sort(), functions],
      [
        ['Also', 'Node', 'Packed', 'maybe'],
        ['a', 'b'],
      ],
    );
  });
});

describe('struct layouts', () => {
  const t = useShared();
  const Particle = cl.struct('Particle', { position: 'float3', mass: 'float', tags: ['uchar', 3] });
  const particle = { position: [1, 2, 3], mass: 4, tags: [5, 6, 7] };

  const integers = (bits, isSigned) => {
    const [min, max] = isSigned
      ? [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n]
      : [0n, 2n ** bits - 1n];
    return fc.bigInt({ min, max }).map((value) => (bits < 64n ? Number(value) : value));
  };
  const VALUES = {
    ...Object.fromEntries(
      Object.entries({ char: 8n, short: 16n, int: 32n, long: 64n }).flatMap(([name, bits]) => [
        [name, integers(bits, true)],
        [`u${name}`, integers(bits, false)],
      ]),
    ),
    half: fc.integer({ min: -2048, max: 2048 }).map((steps) => steps * 2 ** -24),
    float: fc.float(),
    double: fc.double(),
  };
  const exactly = (item, count) => fc.array(item, { minLength: count, maxLength: count });

  /** Gives `{ field, values }`: a random struct, and the arbitrary of its objects. */
  function structs(scalars) {
    let count = 0;
    return fc.letrec((tie) => ({
      plain: fc
        .tuple(fc.constantFrom(...scalars), fc.constantFrom(1, 1, 1, 2, 3, 4, 8, 16))
        .map(([name, width]) =>
          width === 1
            ? { field: name, values: VALUES[name] }
            : { field: name + width, values: exactly(VALUES[name], width) },
        ),
      array: fc
        .tuple(tie('any'), fc.integer({ min: 1, max: 3 }))
        .map(([{ field, values }, length]) => ({
          field: [field, length],
          values: exactly(values, length),
        })),
      struct: fc.array(tie('any'), { minLength: 1, maxLength: 5 }).map((members) => {
        const each = (key) =>
          Object.fromEntries(members.map((member, at) => [`f${at}`, member[key]]));
        return {
          field: cl.struct(`S${count++}`, each('field')),
          values: fc.record(each('values'), { noNullPrototype: true }),
        };
      }),
      any: fc.oneof(
        { maxDepth: 3 },
        { arbitrary: tie('plain'), weight: 3 },
        tie('array'),
        tie('struct'),
      ),
    })).struct;
  }

  it("have the compiler's size, alignment and offsets", async () => {
    const { extensions } = t.context.device;
    const needs = { half: 'cl_khr_fp16', double: 'cl_khr_fp64' };
    const scalars = Object.keys(VALUES).filter(
      (name) => !needs[name] || extensions.has(needs[name]),
    );
    const layouts = fc
      .sample(structs(scalars), { seed: 14, numRuns: 150 })
      .map(({ field }) => field);
    const facts = layouts.flatMap(({ name, byteLength, alignment, offsets }) => [
      [`sizeof(${name})`, byteLength],
      [`__alignof__(${name})`, alignment],
      ...Object.entries(offsets).map(([field, offset]) => [
        `__builtin_offsetof(${name}, ${field})`,
        offset,
      ]),
    ]);
    const program = await t.context
      .build(`${layouts.map(({ declaration }) => declaration + declaration).join('')}
      constant int facts[] = { ${facts.map(([question]) => question)} };
      kernel void tell(global int *x) { x[get_global_id(0)] = facts[get_global_id(0)]; }`);
    const x = t.context.createBuffer({ type: Int32Array, length: facts.length });
    t.queue.run(program.kernel('tell'), { global: x.length, args: [x] });
    const told = await t.queue.read(x);
    assert.deepEqual(
      facts.map(([question], at) => [question, told[at]]),
      facts,
    );
  });

  it('unpack what they pack, and pack one as they pack many', () => {
    const cases = structs(Object.keys(VALUES)).chain(({ field, values }) =>
      fc.tuple(fc.constant(field), exactly(values, 2)),
    );
    fc.assert(
      fc.property(cases, ([layout, objects]) => {
        const bytes = layout.pack(objects);
        assert.deepEqual(layout.unpack(bytes), objects);
        assert.deepEqual(layout.unpack(layout.of(objects[1]).bytes), objects.slice(1));
      }),
      { seed: 14, numRuns: 150 },
    );
  });

  it('pack numbers as kernel arguments take them', () => {
    const Mixed = cl.struct('Mixed', { wide: 'long', small: 'half', pair: 'int2' });
    const objects = [-(2 ** 40) - 1, 2 ** 53 - 1].map((wide) => ({
      wide,
      small: 1 / 3,
      pair: Int32Array.of(1, 2),
    }));
    objects.push({ wide: cl.long(5), small: -Infinity, pair: [1n, 2n] });
    assert.deepEqual(Mixed.unpack(Mixed.pack(objects)), [
      { wide: -(2n ** 40n) - 1n, small: 0.333251953125, pair: [1, 2] },
      { wide: 2n ** 53n - 1n, small: 0.333251953125, pair: [1, 2] },
      { wide: 5n, small: -Infinity, pair: [1, 2] },
    ]);
  });

  it('work where code from strings is forbidden', async () => {
    const script = `const { struct } = await import('opencl-napi');
      console.log(String(struct('S', { a: 'short' }).pack([{ a: 258 }])))`;
    const args = ['--disallow-code-generation-from-strings', '--input-type=module', '-e', script];
    assert.equal(await outputOf(runNode(args, { cwd: projectPath('') })), '2,1\n');
  });

  it('go to kernels by value and in buffers, if their size is right', async () => {
    const program = await t.context.build(`${Particle.declaration}
      kernel void pull(global Particle *all, Particle sun) {
        all[get_global_id(0)].position += sun.position * sun.mass;
        all[get_global_id(0)].tags[2] += sun.tags[0];
      }`);
    const run = (...args) => t.queue.run(program.kernel('pull'), { global: 2, args });
    const all = t.context.createBuffer({ type: Particle, length: 2 });
    assert.deepEqual(
      [all.type, all.length, all.byteLength, all.as(Uint8Array).as(Particle)],
      [Particle, 2, 64, all],
    );
    t.queue.fill(all, Particle.of(particle));
    run(all, Particle.of(particle));
    const moved = { position: [5, 10, 15], mass: 4, tags: [5, 6, 12] };
    assert.deepEqual(Particle.unpack(await t.queue.read(all)), [moved, moved]);

    const Other = cl.struct('Other', { mass: 'float' });
    throws(
      () => run(all, Other.of({ mass: 1 })),
      TypeError,
      /32 bytes for argument 'sun'.*Other\.of\(\), which has 4/,
    );
    throws(
      () => run(all.as(Other), Particle.of(particle)),
      TypeError,
      /32 bytes for argument 'all'.*of Other, which has 4/,
    );
    throws(() => run(all, particle), TypeError, /cl\.struct\(\)'s of\(\)/);
    throws(
      () => t.queue.read(all, { byteLength: 8 }),
      RangeError,
      /multiple of Particle's 32 bytes/,
    );
  });

  it('name the field that is wrong', () => {
    for (const [change, kind, message] of [
      [{ mass: undefined }, TypeError, /Missing field 'mass' in objects\[1\]/],
      [{ masse: 1 }, TypeError, /Unknown field 'masse'/],
      [{ mass: '1' }, TypeError, /a number for objects\[1\]\.mass/],
      [{ tags: [1, 2, 256] }, RangeError, /0 to 255 for objects\[1\]\.tags\[2\]/],
      [{ tags: [1, 2, 0.5] }, RangeError, /whole number/],
      [{ tags: [1, 2] }, RangeError, /3 items/],
      [{ position: { length: 3, 0: 1, 1: 1, 2: 1 } }, TypeError, /an array of 3 components/],
    ])
      throws(() => Particle.pack([particle, { ...particle, ...change }]), kind, message);
    throws(() => Particle.pack([null]), TypeError, /an object for objects\[0\]/);
    throws(() => Particle.unpack(new Uint8Array(33)), RangeError, /multiple of Particle's 32/);
    for (const [fields, kind, message] of [
      [{}, TypeError, /at least one field/],
      [{ 'a; int b': 'int' }, TypeError, /a name that OpenCL C allows/],
      [{ global: 'int' }, TypeError, /does not reserve/],
      [{ a: 'float5' }, TypeError, /for S\.a but received 'float5'/],
      [{ a: ['int', 0] }, RangeError, /the count of S\.a/],
      [{ a: ['int', 2 ** 30] }, RangeError, /2\^31/],
    ])
      throws(() => cl.struct('S', fields), kind, message);
  });
});
