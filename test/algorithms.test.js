// TEST_ALL_TYPES tries every type, and TEST_GROUP a smaller workGroupSize than the device's usual one.
import fc from 'fast-check';
import * as algorithms from 'opencl-napi/algorithms';
import {
  arrayOf,
  ARRAYS,
  histogramOf,
  isFloat,
  numbersOf,
  orderOf,
  PATTERNS,
  philox,
} from './support/plain-algorithms.js';
import { mounting } from './support/containers.js';
import { inChild, tempFolder } from './support/processes.js';
import { isPocl, isWindows, skipUnless, useShared } from './support/shared.js';
import { assert, cl, range, rejects, throws } from './support/tools.js';

const { TEST_ALL_TYPES, TEST_GROUP } = process.env;
const TYPES = TEST_ALL_TYPES ? Object.keys(ARRAYS) : ['float'];

describe('algorithms', () => {
  const t = useShared();
  const isSimulated = () => t.context.platform.name === 'Oclgrind';
  const groupSize = () => Number(TEST_GROUP) || (isSimulated() ? 32 : undefined);
  const build = (name, spec) =>
    algorithms[`build${name}`](t.context, { workGroupSize: groupSize(), ...spec });
  const upload = (array) => t.context.createBuffer(array);
  const has = (type) =>
    !['half', 'double'].includes(type) ||
    t.context.device.extensions.has(type === 'half' ? 'cl_khr_fp16' : 'cl_khr_fp64');

  function assertSame(actual, expected) {
    const at = [...expected].findIndex((value, index) => !Object.is(value, actual[index]));
    assert.deepEqual(
      [actual.length, at, actual[at]],
      [expected.length, -1, undefined],
      `${actual[at]} at ${at} is not ${expected[at]}`,
    );
  }

  /** Tries lengths around the sizes of tiles and segments, and each pattern of data. */
  async function forInputs(type, check) {
    const { localMemType, name } = t.context.device;
    const group = localMemType === 'local' || /llvmpipe/.test(name) ? (groupSize() ?? 256) : 1;
    const blocks =
      group === 1
        ? [8, 64, 256, 1024, 4096, 16384]
        : [1, 3, 7, 8, 15, 16].map((items) => items * group);
    const lengths = fc
      .tuple(fc.constantFrom(...blocks), fc.constantFrom(1, 2, 4, 5), fc.constantFrom(-1, 0, 1))
      .map(
        ([block, times, beside]) =>
          (isSimulated() ? Math.min(block * times, 2560) : block * times) + beside,
      );
    const property = fc.asyncProperty(
      lengths,
      fc.constantFrom(...PATTERNS),
      fc.nat(),
      (length, pattern, seed) => check(arrayOf(type, length, pattern, seed), length, seed),
    );
    const examples = [
      [0, 'any bits', 1],
      [1, 'any bits', 2],
    ];
    await fc.assert(property, {
      seed: 15 + type.length,
      examples,
      numRuns: isSimulated() ? 5 : 20,
      endOnFailure: true,
    });
  }

  for (const [index, type] of TYPES.entries()) {
    const flag = index % 2 === 0;

    it(`sort ${type}, stably`, async () => {
      for (const descending of [false, true]) {
        const withValues = descending === flag;
        const sort = await build('Sort', {
          type,
          descending,
          valueType: withValues ? 'int' : undefined,
        });
        await forInputs(type, async (array, length) => {
          const [keys, values] = [
            upload(array),
            withValues ? upload(range(array.length)) : undefined,
          ];
          sort(t.queue, { keys, values, length });
          const order = orderOf(type, array, descending);
          assertSame(
            await t.queue.read(keys),
            order.map((at) => array[at]),
          );
          if (values) assertSame(await t.queue.read(values), order);
        });
      }
    });

    it(`find the top k of ${type}`, async () => {
      const topK = await build('TopK', { type, smallest: !flag });
      await forInputs(type, async (array, length, seed) => {
        const order = orderOf(type, array.subarray(0, length), flag);
        for (const k of isSimulated()
          ? [[1, 2, 1025, 2 ** 13 + 1][seed % 4]]
          : [0, 1, 2, 1 + (seed % 150), 1025 + (seed % 99), 2 ** 13 + 1]) {
          const { values, indices } = await topK(t.queue, { input: upload(array), k, length });
          assertSame(indices, order.slice(0, k));
          assertSame(
            values,
            order.slice(0, k).map((at) => array[at]),
          );
        }
      });
    });

    it(`count ${type} into bins`, async function () {
      skipUnless(this, type === 'half' || has(type));
      const histogram = await build('Histogram', { type });
      await forInputs(type, async (array, length, seed) => {
        const numbers = numbersOf(type, array.subarray(0, length));
        const finite = [...new Set(numbers.filter((x) => Math.abs(Number(x)) < 1e30))].slice(0, 2);
        const own = finite.length === 2 ? [finite.sort((a, b) => (a < b ? -1 : 1))] : [];
        for (const [min, max] of [[-1, 1], [-300, 70_000], [-0.3, 1.8], ...own]) {
          const bins = [1, 7, 256, 3001][seed % 4];
          assertSame(
            await histogram(t.queue, { input: upload(array), length, bins, min, max }),
            histogramOf(numbers, bins, min, max),
          );
        }
      });
    });

    it(`map, reduce, scan and filter ${type}`, async function () {
      skipUnless(this, has(type));
      const [map, sum, scan, filter] = await Promise.all([
        build('Map', {
          parameters: `global ${type} *x`,
          body: 'x[i] = (x[i] > 0 ? 1 : -1) * (int)(i % 2);',
          preamble: type === 'half' ? '#pragma OPENCL EXTENSION cl_khr_fp16 : enable' : '',
        }),
        build('Reduce', { type }),
        build('Scan', { type, exclusive: flag }),
        build('Filter', { type, predicate: 'x > 0 && i % step != 1', parameters: 'int step' }),
      ]);
      await forInputs(type, async (array, length) => {
        const [input, output] = [upload(array), upload(array)];
        const numbers = numbersOf(type, array.subarray(0, length));
        const kept = array.filter((_, i) => numbers[i] > 0 && i % 5 !== 1);
        assert.equal(
          await filter(t.queue, { input, output, args: { step: 5 }, length }),
          kept.length,
        );
        assertSame(await t.queue.read(output), [...kept, ...array.subarray(kept.length)]);

        // Sums of these are exact in any order, and a half's stay so for a while.
        if (type === 'half') length = Math.min(length, 4000);
        const terms = Array.from(numbers.subarray(0, length), (x, i) => (x > 0 ? i % 2 : -(i % 2)));
        let running = 0;
        const sums = [0, ...terms.map((term) => (running += term))];
        const expected = isFloat(type)
          ? sums
          : ARRAYS[type].from(sums, /long/.test(type) ? BigInt : Number);
        map(t.queue, { args: [input], length });
        assert.equal(await sum(t.queue, { input, length }), expected[length]);
        scan(t.queue, { input, length });
        assertSame(
          numbersOf(type, await t.queue.read(input)).subarray(0, length),
          flag ? expected.slice(0, -1) : expected.slice(1),
        );
      });
    });

    it(`draw random ${type} from Philox's words`, async function () {
      skipUnless(this, type === 'half' || has(type));
      const random = await build('Random', { type });
      const [seed, counter] = [2n ** 63n + 5n, 2n ** 64n - 3n];
      const words = Uint32Array.from(
        Array.from({ length: 1200 }, (_, step) => philox(seed, counter + BigInt(step))).flat(),
      );
      const reals =
        type === 'double'
          ? Float64Array.from(
              new BigUint64Array(words.buffer),
              (pair) => Number(pair >> 11n) / 2 ** 53,
            )
          : Float32Array.from(words, (word) => (word >>> 8) / 2 ** 24);
      const stream = isFloat(type) ? reals : new ARRAYS[type](words.buffer);
      for (const length of [0, 1, 5, 1023, stream.length - 1]) {
        const output = t.context.createBuffer({ type: ARRAYS[type], length: length + 1 });
        random(t.queue, { output, seed, counter, length });
        const drawn = numbersOf(type, await t.queue.read(output));
        const isRight = (x, at) =>
          type === 'half' ? x <= stream[at] && stream[at] - x < 2 ** -11 : x === stream[at];
        assert.ok(drawn.subarray(0, length).every(isRight) && !drawn[length]);
      }
      if (!isFloat(type)) return;

      const output = t.context.createBuffer({ type: ARRAYS[type], length: reals.length });
      (await build('Random', { type, distribution: 'normal' }))(t.queue, { output, seed, counter });
      for (const [at, x] of numbersOf(type, await t.queue.read(output)).entries()) {
        const exact =
          Math.sqrt(-2 * Math.log(1 - reals[at & ~1])) *
          (at % 2 ? Math.sin : Math.cos)(2 * Math.PI * reals[at | 1]);
        assert.ok(
          Math.abs(x - exact) < { half: 4e-3, float: 4e-6, double: 1e-14 }[type],
          `${x} is not ${exact}`,
        );
      }
    });
  }

  it("have Philox's published answer in the tests' own version", () => {
    assert.deepEqual(philox(0n, 0n), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
  });

  // Maps x to x * scale + shift. Two of these give another, which depends on their order.
  const Line = cl.struct('Line', { scale: 'ushort', shift: 'ushort' });
  for (const [title, { Words, ...spec }] of Object.entries({
    struct: {
      Words: Uint16Array,
      type: Line,
      identity: '{1, 0}',
      combine: '(Line){(uint)a.scale * b.scale, (uint)a.shift * b.scale + b.shift}',
    },
    ...(TEST_ALL_TYPES && {
      vector: {
        Words: Uint32Array,
        type: 'uint2',
        identity: '(uint2)(1, 0)',
        combine: '(uint2)(a.x * b.x, a.y * b.x + b.y)',
      },
    }),
  })) {
    it(`keep the order of an operator that does not commute, over a ${title}`, async () => {
      const [reduce, scan] = await Promise.all([build('Reduce', spec), build('Scan', spec)]);
      async function check({ buffer }, length) {
        const words = new Words(buffer).map((word, at) => (at % 2 ? word : word | 1));
        const expected = new Words(2 * length + 2).fill(1, 0, 1);
        for (let at = 0; at < 2 * length; at += 2) {
          expected[at + 2] = Math.imul(expected[at], words[at]);
          expected[at + 3] = Math.imul(expected[at + 1], words[at]) + words[at + 1];
        }
        const input = upload(words).as(title === 'struct' ? Line : Words);
        const output = t.context.createBuffer(input.byteLength);
        assertSame(Object.values(await reduce(t.queue, { input, length })), expected.subarray(-2));
        scan(t.queue, { input, output, length });
        assertSame(
          (await t.queue.read(output.as(Words))).subarray(0, 2 * length),
          expected.subarray(2),
        );
      }
      await forInputs('ulong', check);
      if (t.context.device.type === 'gpu' && TEST_ALL_TYPES && !isSimulated())
        await check(arrayOf('ulong', 3e6, 'any bits', 1), 3e6);
    });
  }

  it('are right, and the same each time, where each work-group has many tiles', async function () {
    skipUnless(this, TEST_ALL_TYPES && !isSimulated());
    const length = t.context.device.type === 'gpu' ? 2 ** 25 + 77 : 2 ** 20 + 77;
    const [random, sum, scan, sort, topK, filter, histogram] = await Promise.all(
      ['Random', 'Reduce', 'Scan', 'Sort', 'TopK', 'Filter', 'Histogram'].map((name) =>
        build(name, { type: 'float', ...(name === 'Filter' && { predicate: 'x < 0.25f' }) }),
      ),
    );
    const [input, output] = [0, 1].map(() =>
      t.context.createBuffer({ type: Float32Array, length }),
    );
    random(t.queue, { output: input, seed: 1 });
    const array = await t.queue.read(input);
    const [first, second] = await Promise.all([sum(t.queue, { input }), sum(t.queue, { input })]);
    assert.ok(first === second && Math.abs(first / array.reduce((a, b) => a + b) - 1) < 1e-6);
    const scans = await Promise.all(
      [0, 1].map(() => (scan(t.queue, { input, output }), t.queue.read(output))),
    );
    let running = 0;
    assert.ok(
      scans[0].every(
        (x, at) => x === scans[1][at] && Math.abs(x - (running += array[at])) <= running * 1e-5,
      ),
    );
    const kept = array.filter((x) => x < 0.25);
    assert.deepEqual(
      await t.queue.read(output, { byteLength: 4 * (await filter(t.queue, { input, output })) }),
      kept,
    );
    assert.deepEqual(
      await histogram(t.queue, { input, bins: 10, min: 0, max: 1 }),
      histogramOf(array, 10, 0, 1),
    );
    const { values } = await topK(t.queue, { input, k: 100 });
    sort(t.queue, { keys: input });
    assert.deepEqual(await t.queue.read(input), array.sort());
    assert.deepEqual(values, array.slice(-100).reverse());
  });

  it('take more than 2^32 elements', async function () {
    const { device } = t.context;
    skipUnless(this, TEST_ALL_TYPES && device.type === 'gpu' && device.globalMemSize > 2 ** 35);
    const [type, parameters, cycles] = ['uchar', 'global uchar *x', 17_200_000];
    const [map, sum, falls, scan, filter, sort, topK, histogram, random] = await Promise.all([
      build('Map', { parameters, body: 'x[i] = i % 251;' }),
      build('Reduce', { type: 'ulong', parameters, value: 'x[i]' }),
      build('Reduce', { type: 'ulong', parameters, value: 'i && x[i - 1] > x[i]' }),
      build('Scan', { type }),
      build('Filter', { type, predicate: 'x != 0' }),
      ...['Sort', 'TopK', 'Histogram', 'Random'].map((name) => build(name, { type })),
    ]);
    const { queue } = t;
    const length = cycles * 251 + 1;
    const [input, output] = [0, 1].map(() => t.context.createBuffer(length));
    const at = async (buffer, byteOffset) =>
      (await queue.read(buffer, { byteOffset, byteLength: 1 }))[0];
    map(queue, { args: [input] });
    queue.write(input, Uint8Array.of(255), { byteOffset: length - 1 });

    const total = cycles * 125 * 251 + 255;
    assert.equal(await sum(queue, { args: [input] }), BigInt(total));
    assertSame((await topK(queue, { input, k: 2 })).indices, [length - 1, 250]);
    scan(queue, { input, output });
    assert.equal(await at(output, length - 1), total % 256);
    assert.equal(await filter(queue, { input, output }), length - cycles);
    assert.equal(await at(output, length - cycles - 1), 255);
    sort(queue, { keys: input });
    assert.equal(await falls(queue, { args: [input] }), 0n);
    assertSame(await histogram(queue, { input, bins: 256, min: 0, max: 256 }), [
      ...Array(251).fill(cycles),
      ...[0, 0, 0, 0, 1],
    ]);
    await rejects(histogram(queue, { input, bins: 1, min: 0, max: 256 }), RangeError, /2\^32/);
    random(queue, { output, seed: 1 });
    assert.equal(await at(output, 2 ** 32 + 16), philox(1n, 2n ** 28n + 1n)[0] % 256);
    for (const buffer of [input, output]) buffer.release();
  });

  describe('as commands', () => {
    let dot, sort;
    before(async () => {
      const parameters = 'global const float *x, // first\nglobal const float *a';
      [dot, sort] = await Promise.all([
        build('Reduce', { type: 'float', parameters, value: 'x[i] * a[i]' }),
        build('Sort', { type: 'float' }),
      ]);
    });
    const floats = (...values) => upload(Float32Array.from(values));

    it('wait, keep their order on any queue, and leave a result on the device', async () => {
      const queue = t.context.createQueue({
        outOfOrder: t.context.device.queueProperties.has('out-of-order'),
      });
      const [x, a, output, gate] = [
        floats(3, 1, 2),
        floats(1, 10, 100),
        floats(0),
        t.context.createUserEvent(),
      ];
      const sorted = sort(queue, { keys: x, waitFor: gate, label: 'order' });
      const [value, stored] = [undefined, output].map((one) =>
        dot(queue, { args: { x, a }, output: one, waitFor: sorted }),
      );
      assert.deepEqual([sorted.event.status, sorted.event.label], ['pending', 'order']);
      gate.complete();
      assert.deepEqual(
        [await value, await stored, ...(await queue.read(output, { waitFor: value }))],
        [321, undefined, 321],
      );
    });

    it('are cancelled whole, with no unhandled rejection', async () => {
      const [x, gate, controller] = [
        floats(3, 1, 2),
        t.context.createUserEvent(),
        new AbortController(),
      ];
      const options = { waitFor: gate, signal: controller.signal };
      const sorted = sort(t.queue, { keys: x, ...options });
      dot(t.queue, { args: [x, x], ...options });
      controller.abort();
      await assert.rejects(sorted, { name: 'AbortError' });
      gate.complete();
      assert.deepEqual([...(await t.queue.read(x))], [3, 1, 2]);
    });

    it('refuse wrong types, lengths and overlaps before anything is enqueued', () => {
      const [x, queue] = [floats(1, 2), t.context.createQueue()];
      for (const [call, kind, message] of [
        [
          () => sort(queue, { keys: x.as(Uint32Array) }),
          TypeError,
          /a buffer of float for keys but received one of Uint32Array/,
        ],
        [() => sort(queue, { keys: [1] }), TypeError, /a Buffer or an SVMBuffer for keys/],
        [() => sort(queue, { keys: x, length: 3 }), RangeError, /at least 3 for keys/],
        [() => sort(queue, { keys: x, values: x }), TypeError, /valueType/],
        [() => sort(queue, { key: x }), TypeError, /Unknown option 'key'/],
        [
          () => sort(queue, { keys: t.context.createBuffer(8, { access: 'read' }) }),
          TypeError,
          /'readwrite' access/,
        ],
        [() => sort(t.context, { keys: x }), TypeError, /a CommandQueue/],
        [() => dot(queue, { args: [x, floats(1)] }), RangeError, /x has 2, a has 1/],
        [() => dot(queue, { args: [x, floats(1)], length: 2 }), RangeError, /at least 2 for a/],
        [() => dot(queue, { args: [x, null] }), TypeError, /a buffer for a/],
        [() => dot(queue, { args: { x } }), TypeError, /Missing argument 'a'/],
        [
          () => dot(queue, { args: [x, x.as(Int32Array)] }),
          TypeError,
          /a buffer of float for argument 'a'/,
        ],
        [
          () => dot(queue, { args: [x, x], output: x.subBuffer({ byteLength: 4 }) }),
          RangeError,
          /output and x not to overlap/,
        ],
      ])
        throws(call, kind, message);
      assert.equal(queue.pending, 0);
    });
  });

  it("keep a user's names apart from their own, and check what a body indexes", async () => {
    const map = await build('Map', {
      parameters: 'global int *y, global const int *x, global const int *one',
      body: 'y[i] = map(0>x[i]) * count + size + *one; // not one[i]',
      preamble: '\uFEFF#define size 5\nint map(int x) { return -x; }',
      defines: { count: 10 },
    });
    const [y, one] = [upload(Int32Array.of(-1, 1)), upload(Int32Array.of(100))];
    map(t.queue, { args: [y, y, one], length: 2 });
    assertSame(await t.queue.read(y), [95, 105]);
    throws(() => map(t.queue, { args: [y, one, one], length: 2 }), RangeError, /at least 2 for x/);
    throws(() => map(t.queue, { args: [y, Int32Array.of(1, 2), y] }), TypeError, /a buffer for x/);

    const byteOffset = t.context.device.memBaseAddrAlign / 8;
    const whole = t.context.createBuffer(4 * byteOffset);
    const args = [whole.subBuffer({ byteOffset, byteLength: byteOffset }), whole, one];
    throws(() => map(t.queue, { args, length: 1 }), RangeError, /y and x not to overlap/);
  });

  it('fail with what they wait for, at their first call too', async () => {
    const [topK, controller] = [await build('TopK', { type: 'float' }), new AbortController()];
    const gate = t.context.createUserEvent();
    const waitFor = t.context.createQueue().marker({ waitFor: gate, signal: controller.signal });
    const best = topK(t.queue, { input: upload(Float32Array.of(1, 2)), k: 1, waitFor });
    controller.abort();
    await rejects(best, 'CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST', /cancelled/);
    gate.complete();
  });

  it('find many top values in nearly the largest buffer', async function () {
    skipUnless(this, TEST_ALL_TYPES && isPocl(t.context) && !isWindows);
    async function service({ cl }) {
      const { buildTopK } = await import('opencl-napi/algorithms');
      const context = await cl.createContext();
      const topK = await buildTopK(context, { type: 'uint' });
      const length = context.device.maxMemAllocSize / 4 - 1;
      const input = context.createBuffer({ type: Uint32Array, length });
      context.queue.fill(input, 7, { byteOffset: 4 * (length - 1) });
      const { indices } = await topK(context.queue, { input, k: 20_000 });
      return [indices[0] - length, indices[1], indices.at(-1)];
    }
    assert.deepEqual(await inChild(service, { env: { POCL_MEMORY_LIMIT: '1' } }), [-1, 0, 19_998]);
  });

  it('report a mistake against the expression that has it', async () => {
    for (const [name, spec, message] of [
      ['Reduce', { type: 'int', combine: 'a + c' }, /combine:1:5.*'c'/],
      ['Map', { parameters: 'global int *x', body: 'x[i] = 1;\n  y = 2;' }, /body:2:3.*'y'/],
      [
        'Filter',
        { type: 'int', predicate: 'x > 0', parameters: 'flaot limit' },
        /parameters:1:1.*'flaot'/,
      ],
      ['Filter', { type: 'float2', predicate: 'x > 0' }, /predicate:1:/],
      ['Map', { parameters: 'int n,\nfloat *x', body: '' }, /parameters:2:/],
      ['Map', { parameters: 'global int *x', body: 'if (i) {' }, /body:\d+:/],
    ])
      await rejects(build(name, spec), 'CL_BUILD_PROGRAM_FAILURE', message);
    await rejects(build('Sort', { type: 'float4' }), TypeError, /one of char/);
    await rejects(build('Scan', { type: 'real' }), TypeError, /for type but received 'real'/);
  });

  it('start warm, and compile nothing for a new length', async function () {
    skipUnless(this, TEST_ALL_TYPES && isPocl(t.context) && !isWindows);
    const volume = tempFolder();
    async function service({ cl, fs, cacheMessages }) {
      const { buildTopK } = await import('opencl-napi/algorithms');
      const context = await cl.createContext();
      const topK = await buildTopK(context, { type: 'uint' });
      const input = context.createBuffer({ type: Uint32Array, length: 2 ** 22 });
      const loaded = [];
      for (const length of [3, 70_001, 2 ** 22]) {
        await topK(context.queue, { input, k: 2, length });
        loaded.push(
          new Set(fs.readFileSync('/proc/self/maps', 'utf8').match(/\/1-1-1\S+\.so/g)).size,
        );
      }
      await cl.cache.flush();
      return [loaded, cacheMessages.filter(({ type }) => type === 'miss').length];
    }
    const [[first, ...later], misses] = await inChild(service, { env: mounting(volume) });
    assert.deepEqual([first > 0, later, misses], [true, [first, first], 4]);
    assert.equal((await inChild(service, { env: mounting(volume) }))[1], 0);
  });
});
