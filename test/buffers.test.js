import fc from 'fast-check';
import { runInNewContext } from 'node:vm';
import { faulty } from './support/faulty.js';
import { inChild } from './support/processes.js';
import { isIntel, isRemote, skipUnless, useShared, versionOf } from './support/shared.js';
import { assert, assertSameBytes, cl, MiB, noise, range, throws } from './support/tools.js';

describe('buffers', () => {
  const t = useShared();
  const contentOf = async (buffer, options) => [...(await t.queue.read(buffer, options))];

  it('makes and releases sub-buffers while other queues use their buffer', async function () {
    skipUnless(this, !isRemote(t.context));
    const sums = await inChild(async ({ setUp, assert, cl }) => {
      const { context, add } = await setUp();
      const queues = [context.queue, context.createQueue()];
      const stride = context.device.memBaseAddrAlign / 8;
      const whole = context.createBuffer({ type: Int32Array, length: stride * 4, pinned: true });
      for (let round = 0; round < 100; round++) {
        const pending = [];
        for (let index = 1; index <= 10; index++) {
          const part = whole.subBuffer({ byteOffset: index * stride, byteLength: 4 });
          assert.equal(new Uint32Array(part.getInfo(0x1108))[0], index * stride); // CL_MEM_OFFSET
          pending.push(queues[0].run(add, { global: 1, args: [part, index] }));
          part.release();
          for (let i = 0; i < 8; i++) {
            whole.subBuffer({ byteLength: 4 }).release();
            pending.push(queues[i % 2].read(whole, { byteLength: 4 }));
          }
        }
        await Promise.all(pending);
      }
      const constant = context.createBuffer(4, { access: 'read' });
      assert.throws(() => constant.subBuffer({ access: 'readwrite' }), cl.CLError);
      return [...(await context.queue.read(whole))].filter(Boolean);
    });
    assert.deepEqual(
      sums,
      Array.from({ length: 10 }, (_, index) => 100 * (index + 1)),
    );
  });

  it('copies data in, and remembers its type', async () => {
    const data = Float64Array.of(1, 2, 3).subarray(1);
    const buffer = t.context.createBuffer(data);
    data.fill(0);
    assert.deepEqual([buffer.type, buffer.length, buffer.byteLength], [Float64Array, 2, 16]);
    assert.deepEqual(await t.queue.read(buffer), Float64Array.of(2, 3));
    for (const [source, expected] of [
      [Buffer.from('ab'), Uint8Array.of(97, 98)],
      [Uint8Array.of(1, 2).buffer, Uint8Array.of(1, 2)],
      [new SharedArrayBuffer(2), Uint8Array.of(0, 0)],
      [runInNewContext('Int16Array.of(-1)'), Int16Array.of(-1)],
    ]) {
      assert.deepEqual(await t.queue.read(t.context.createBuffer(source)), expected);
    }
  });

  it('is zeroed, on whichever queue uses it first, even over reused memory', async () => {
    const other = t.context.createQueue();
    for (const size of [7, 4096, MiB + 1, 2 * MiB]) {
      const dirty = t.context.createBuffer(size, { uninitialized: true });
      await t.queue.fill(dirty, 255);
      dirty.release();
      const buffer = t.context.createBuffer(size);
      const held = t.context.createUserEvent();
      const later = t.queue.read(buffer, { waitFor: held });
      assertSameBytes(await other.read(buffer), new Uint8Array(size));
      await other.write(buffer, Uint8Array.of(9));
      held.complete();
      assert.equal((await later)[0], 9);
    }
  });

  it('reads and writes ranges', async () => {
    const buffer = t.context.createBuffer(range(6));
    t.queue.write(buffer, Int32Array.of(-1, -2), { byteOffset: 8 });
    assert.deepEqual(await contentOf(buffer, { byteOffset: 4, byteLength: 12 }), [1, -1, -2]);
    const into = new Int32Array(4);
    assert.equal(
      (await t.queue.read(buffer, { into: into.subarray(1, 3), byteOffset: 16 })).buffer,
      into.buffer,
    );
    assert.deepEqual([...into], [0, 4, 5, 0]);
    assert.deepEqual(await contentOf(buffer, { byteOffset: 24 }), []);
    await t.queue.write(buffer, new Int32Array(0));
  });

  it('copies and fills', async () => {
    const [a, b] = [range(6), range(6)].map((data) => t.context.createBuffer(data));
    t.queue.fill(b, -7);
    t.queue.copy(a, b, { sourceByteOffset: 16, targetByteOffset: 4 });
    t.queue.fill(b, cl.int2([8, 9]), { byteOffset: 16 });
    t.queue.copy(b, b, { byteLength: 4, targetByteOffset: 20 });
    assert.deepEqual(await contentOf(b), [-7, 4, 5, -7, 8, -7]);
    t.queue.fill(a, Int16Array.of(1, 0), { byteLength: 8 });
    assert.deepEqual(await contentOf(a), [1, 1, 2, 3, 4, 5]);
  });

  it('reads, writes and copies rectangles, and leaves the gaps alone', async () => {
    const grid = t.context.createBuffer(range(32, Uint8Array));
    const box = { origin: [1, 1], region: [2, 2, 2], rowPitch: 4, slicePitch: 16 };
    assert.deepEqual(await contentOf(grid, box), [5, 6, 9, 10, 21, 22, 25, 26]);
    const into = new Uint8Array(7).fill(99);
    await t.queue.read(grid, {
      origin: [1, 1],
      region: [2, 2],
      rowPitch: 4,
      into,
      hostOrigin: 1,
      hostRowPitch: 3,
    });
    assert.deepEqual([...into], [99, 5, 6, 99, 9, 10, 99]);

    const small = t.context.createBuffer(9);
    t.queue.write(small, into, {
      origin: [0, 1],
      region: [2, 2],
      rowPitch: 3,
      hostOrigin: 1,
      hostRowPitch: 3,
    });
    t.queue.copy(grid, small, {
      sourceOrigin: 3,
      sourceRowPitch: 4,
      targetOrigin: 2,
      targetRowPitch: 3,
      region: [1, 3],
    });
    assert.deepEqual(await contentOf(small), [0, 0, 3, 5, 6, 7, 9, 10, 11]);
  });

  it('moves large arrays in pieces, in order with what is around them', async () => {
    const data = noise(20 * MiB + 3);
    const buffer = t.context.createBuffer(data.length + 5);
    t.queue.fill(buffer, 1, { byteLength: 16 });
    t.queue.write(buffer, data, { byteOffset: 5 });
    t.queue.fill(buffer, 2, { byteOffset: 6, byteLength: 1 });
    const all = t.queue.read(buffer);
    const region = {
      origin: [8, 1],
      region: [5000, 1000, 2],
      rowPitch: 6000,
      slicePitch: 6000 * 1500,
    };
    const box = t.queue.read(buffer, region);
    buffer.release();

    const expected = Buffer.concat([Buffer.alloc(5, 1), data]).fill(2, 6, 7);
    assertSameBytes(await all, expected);
    const rows = Array.from({ length: 2000 }, (_, row) => {
      const start = 8 + (1 + (row % 1000)) * 6000 + Math.floor(row / 1000) * region.slicePitch;
      return expected.subarray(start, start + 5000);
    });
    assertSameBytes(await box, Buffer.concat(rows));
  });

  it('agrees with plain arrays, for any size of box or fill, on an idle queue or a busy one', async () => {
    const { context, queue } = t;
    const source = noise(4 * MiB);
    const model = Buffer.alloc(source.length);
    const buffer = context.createBuffer(model.length + 4096).subBuffer({ byteOffset: 4096 });
    const step = fc.record({
      kind: fc.constantFrom('write', 'read', 'fill'),
      width: fc.oneof(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 2000, max: 9000 })),
      rows: fc.constantFrom(1, 3, 40, 130),
      gap: fc.constantFrom(0, 0, 7),
      start: fc.nat(300),
      patternSize: fc.constantFrom(1, 2, 8, 32, 128),
      isAwaited: fc.boolean(),
    });
    function start({ kind, width, rows, gap, start, patternSize }) {
      const rowAt = (row) => model.subarray(start + row * (width + gap)).subarray(0, width);
      const box = { byteOffset: start, region: [width, rows, 2], rowPitch: width + gap };
      const parts = Array.from({ length: rows * 2 }, (_, row) => rowAt(row));
      if (kind === 'read') {
        const expected = Buffer.concat(parts);
        return queue.read(buffer, box).then((bytes) => assertSameBytes(bytes, expected));
      }
      if (kind === 'write') {
        parts.forEach((part, row) =>
          part.set(source.subarray(row * (width + 1)).subarray(0, width)),
        );
        return queue.write(buffer, source, { ...box, hostRowPitch: width + 1 });
      }
      const pattern = source.subarray(rows, rows + patternSize);
      const [byteOffset, byteLength] = [start * patternSize, width * patternSize];
      model.fill(pattern, byteOffset, byteOffset + byteLength);
      return queue.fill(buffer, pattern, { byteOffset, byteLength });
    }
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 8 }), async (steps) => {
        const started = [];
        for (const one of steps) {
          started.push(start(one));
          if (one.isAwaited) await started.at(-1);
        }
        await Promise.all(started);
        assertSameBytes(await queue.read(buffer), model);
      }),
      { seed: 12, numRuns: 40, endOnFailure: true },
    );
  });

  it('lets a write follow a read into the same array', async () => {
    const [from, to] = [range(3), new Int32Array(3)].map((data) => t.context.createBuffer(data));
    const between = new Int32Array(3);
    t.queue.read(from, { into: between });
    t.queue.write(to, between);
    assert.deepEqual(await contentOf(to), [0, 1, 2]);
  });

  it('lets reads into one host array land in order', async () => {
    const into = t.context.createHostArray(Int32Array, 4);
    t.queue.read(t.context.createBuffer(range(2)), { into, region: [4, 2], hostRowPitch: 8 });
    await t.queue.read(t.context.createBuffer(new Int32Array(4).fill(7)), { into });
    assert.deepEqual([...into], [7, 7, 7, 7]);
  });

  it('maps, and empties the array at unmap', async () => {
    const buffer = t.context.createBuffer(range(4));
    const { data, unmap } = await t.queue.map(buffer, { byteOffset: 4, byteLength: 8 });
    assert.deepEqual(data, Int32Array.of(1, 2));
    data[1] = 20;
    const unmapping = unmap();
    assert.equal(data.length, 0);
    assert.equal(unmap(), unmapping);
    assert.deepEqual(await contentOf(buffer), [0, 1, 20, 3]);

    const blank = await t.queue.map(buffer, { mode: 'write', discard: true });
    blank.data.fill(5);
    await blank[Symbol.asyncDispose]();
    assert.deepEqual([buffer.mapCount, await contentOf(buffer)], [0, [5, 5, 5, 5]]);
  });

  it('uses host arrays for transfers and as storage', async () => {
    const host = t.context.createHostArray(Int32Array, 2048);
    assert.deepEqual(host, new Int32Array(2048));
    host.set([1, 2, 3]);
    const buffer = t.context.createBuffer({ type: Int32Array, length: 3, pinned: true });
    t.queue.write(buffer, host.subarray(0, 3));
    t.queue.run(t.add, { global: 3, args: [buffer, 10] });
    await t.queue.read(buffer, { into: host.subarray(3, 6) });
    assert.deepEqual([...host.subarray(0, 7)], [1, 2, 3, 11, 12, 13, 0]);

    const over = t.context.createBuffer(host, { useHostMemory: true });
    t.queue.run(t.add, { global: 2, args: [over, 100] });
    const mapping = await t.queue.map(over, { mode: 'read' });
    assert.deepEqual([...host.subarray(0, 3)], [101, 102, 3]);
    await mapping.unmap();
  });

  it('cuts sub-buffers, which outlive their parents', async () => {
    const step = Math.max(t.context.device.memBaseAddrAlign / 8, 4);
    const whole = t.context.createBuffer(range(step));
    const part = whole.subBuffer({ byteOffset: step });
    const inner = part.subBuffer({ byteOffset: step, byteLength: 4 });
    assert.deepEqual(
      [inner.parent, inner.byteOffset, inner.type, inner.length],
      [part, step, Int32Array, 1],
    );
    const launch = () => t.queue.run(t.add, { global: 1, args: [inner, 1000] });
    if (isRemote(t.context)) {
      throws(launch, 'OPENCL_UNSUPPORTED', /sub-buffer with an offset as argument 0 of add/);
      t.queue.write(inner, Int32Array.of(step / 2 + 1000));
    } else {
      launch();
    }
    assert.equal((await contentOf(whole))[step / 2], step / 2 + 1000);
    throws(() => t.queue.copy(whole, part, { byteLength: step + 4 }), RangeError, /overlap/);
    throws(
      () => whole.subBuffer({ byteOffset: step, byteLength: step * 4 }),
      RangeError,
      /within the Buffer's/,
    );
    if (step > 4)
      throws(
        () => whole.subBuffer({ byteOffset: 4 }),
        RangeError,
        /multiple of the device's alignment/,
      );
    whole.release();
    part.release();
    assert.deepEqual(await contentOf(inner), [step / 2 + 1000]);
  });

  it('reinterprets, and releases all interpretations together', async () => {
    const floats = t.context.createBuffer(Float32Array.of(1));
    const bits = floats.as(Uint32Array);
    assert.deepEqual(await contentOf(bits), [0x3f800000]);
    assert.equal(bits.as(Float32Array), floats);
    throws(() => floats.as(Float64Array), RangeError, /multiple of Float64Array's 8 bytes/);
    bits.release();
    assert.equal(floats.released, true);
  });

  it('keeps to its access flags', async () => {
    const buffer = t.context.createBuffer(range(2), { access: 'read', hostAccess: 'read' });
    assert.deepEqual(
      [buffer.access, buffer.hostAccess, await contentOf(buffer)],
      ['read', 'read', [0, 1]],
    );
    assert.equal(new Uint32Array(buffer.getInfo(0x1101))[0] & 0x3c7, (1 << 2) | (1 << 8));
    throws(() => t.queue.write(buffer, range(2)), TypeError, /does not let the host write/);
    throws(() => t.queue.map(buffer), TypeError, /does not let the host write/);
    const hidden = t.context.createBuffer(MiB, { hostAccess: 'none' });
    throws(() => t.queue.read(hidden), TypeError, /does not let the host read/);
    t.queue.copy(hidden, buffer, { byteLength: 8 });
    assert.deepEqual(await contentOf(buffer), [0, 0]);
  });

  it('reports the host access of a buffer whose data the addon uploads', async () => {
    const flags = await inChild(
      async ({ cl }) => {
        const buffer = (await cl.createContext()).createBuffer(Int32Array.of(1), {
          hostAccess: 'read',
        });
        return new Uint32Array(buffer.getInfo(0x1101))[0];
      },
      { env: faulty({ platform: 'NVIDIA CUDA' }) },
    );
    assert.equal(flags & 0x380, 1 << 8);
  });

  it('migrates, and keeps the content', async () => {
    const buffer = t.context.createBuffer(range(2));
    t.queue.migrate([buffer]);
    t.queue.migrate(buffer, { to: 'host' });
    assert.deepEqual(await contentOf(buffer), [0, 1]);
  });

  it('passes properties to the driver', async () => {
    const create = (properties) => t.context.createBuffer(range(2), { properties });
    if (versionOf(t.context.device) < 3) {
      throws(() => create([0]), 'OPENCL_UNSUPPORTED', /memory properties.*OpenCL 3\.0/);
      return;
    }
    assert.deepEqual(await contentOf(create([0])), [0, 1]);
    // Intel's runtime ignores a property that it does not know.
    if (isIntel(t.context)) return;
    assert.throws(() => create([0x7fff, 1n]), { routine: 'clCreateBufferWithProperties' });
  });

  it('reaches past 4 GiB', async function () {
    const size = 2 ** 32 + 4096;
    skipUnless(this, t.context.device.maxMemAllocSize >= size);
    const buffer = t.context.createBuffer({
      type: Int32Array,
      byteLength: size,
      uninitialized: true,
    });
    t.queue.write(buffer, Int32Array.of(1), { byteOffset: 8 });
    t.queue.write(buffer, Int32Array.of(2), { byteOffset: 2 ** 32 + 8 });
    t.queue.run(t.add, { global: 1, offset: 2 ** 30 + 2, args: [buffer, 40] });
    assert.deepEqual(await contentOf(buffer, { byteOffset: 2 ** 32 + 8, byteLength: 4 }), [42]);
    assert.deepEqual(await contentOf(buffer, { byteOffset: 8, byteLength: 4 }), [1]);
    buffer.release();
  });

  it('explains each misuse', () => {
    const { context, queue } = t;
    const x = context.createBuffer(range(4));
    for (const [action, kind, message] of [
      [
        () => queue.read(x, { byteOffset: 12, byteLength: 8 }),
        RangeError,
        /Buffer's 16 bytes but received bytes 12 to 20/,
      ],
      [() => queue.read(x, { byteOffset: 20 }), RangeError, /Buffer's 16 bytes/],
      [
        () => queue.read(x, { byteOffset: 2 ** 32, byteLength: 4 }),
        RangeError,
        /4294967296 to 4294967300/,
      ],
      [() => queue.read(x, { byteLength: 2 ** 50 }), RangeError, /Buffer's 16 bytes/],
      [
        () => queue.read(x, { into: range(2), byteLength: 16 }),
        RangeError,
        /array's 8 bytes but received bytes 0 to 16/,
      ],
      [() => queue.read(x, { into: range(5) }), RangeError, /Buffer's 16 bytes/],
      [() => queue.read(x, { into: [] }), TypeError, /an ArrayBuffer or a view of one for into/],
      [() => queue.read(x, { byteLength: 3 }), RangeError, /multiple of Int32Array's 4 bytes/],
      [() => queue.read(x, { byteOffset: -1 }), RangeError, /byteOffset but received -1/],
      [() => queue.read(x, { offset: 4 }), TypeError, /Unknown option 'offset'/],
      [() => queue.read(x, range(4)), TypeError, /an object for options/],
      [() => queue.read(x, { region: [8, 2], rowPitch: 4 }), RangeError, /row pitch of at least 8/],
      [() => queue.read(x, { region: [4, 2], rowPitch: 2 ** 50 }), RangeError, /Buffer's 16 bytes/],
      [() => queue.read(x, { region: [2, 2], rowPitch: 4 }), RangeError, /4 bytes for.*each row/],
      [() => context.createBuffer(queue.marker()), TypeError, /may lack an await/],
      [() => queue.read(x, { origin: 4 }), TypeError, /origin needs a region/],
      [() => queue.write(x, range(5)), RangeError, /bytes 0 to 20/],
      [() => queue.write(x, new Uint8Array(9 * MiB)), RangeError, /Buffer's 16 bytes/],
      [() => queue.write(x, range(1), { byteLength: 8 }), RangeError, /array's 4 bytes/],
      [() => queue.copy(x, context.createBuffer(8)), RangeError, /Buffer's 8 bytes/],
      [() => queue.copy(x, x, { byteLength: 8, targetByteOffset: 4 }), RangeError, /overlap/],
      [() => queue.fill(x, 0.5), RangeError, /whole number/],
      [() => queue.fill(x, new Uint8Array(3)), RangeError, /pattern of 1, 2, 4/],
      [
        () => queue.fill(x, 1, { byteOffset: 2, byteLength: 4 }),
        RangeError,
        /multiples of the pattern's 4/,
      ],
      [() => queue.map(x, { mode: 'rw' }), TypeError, /one of 'read', 'write', 'readwrite'/],
      [() => queue.map(x, { byteLength: 20 }), RangeError, /Buffer's 16 bytes/],
      [() => queue.map(x, { byteLength: 0 }), RangeError, /at least one byte/],
      [() => context.createBuffer(0), RangeError, /size from 1 to/],
      [() => context.createBuffer(2 ** 52), RangeError, /maxMemAllocSize/],
      [() => context.createBuffer([1, 2]), TypeError, /a typed array.*an Array of 2/],
      [() => context.createBuffer({ type: Array, length: 1 }), TypeError, /typed array class/],
      [() => context.createBuffer({ type: Int32Array }), TypeError, /length and byteLength/],
      [() => context.createBuffer(range(4), { useHostMemory: true }), TypeError, /createHostArray/],
      [() => new cl.Buffer(), TypeError, /Buffer cannot be constructed/],
    ]) {
      throws(action, kind, message);
    }
  });
});

describe('shared virtual memory', () => {
  const t = useShared();
  const needs = (test, capability) =>
    skipUnless(test, t.context.device.svmCapabilities?.has(capability));

  it('takes the same commands as a buffer', async function () {
    needs(this, 'coarse-grain-buffer');
    const [a, b] = [0, 1].map(() => t.context.createSVMBuffer({ type: Int32Array, length: 4 }));
    const plain = t.context.createBuffer(range(4));
    assert.deepEqual(await t.queue.read(a), new Int32Array(4));
    t.queue.fill(a, 5);
    t.queue.write(a, Int32Array.of(1), { byteOffset: 4 });
    t.queue.run(t.add, { global: 4, args: [a, 10] });
    t.queue.copy(a, b);
    t.queue.migrate([a, b]);
    t.queue.copy(plain, b, { sourceByteOffset: 12, targetByteOffset: 12 });
    const mapping = await t.queue.map(b);
    assert.deepEqual([...mapping.data], [15, 11, 15, 3]);
    mapping.data[0] = -1;
    mapping.unmap();
    t.queue.copy(b, plain);
    assert.deepEqual([...(await t.queue.read(plain))], [-1, 11, 15, 3]);
    assert.deepEqual([...(await t.queue.read(b, { region: [4, 2], rowPitch: 8 }))], [-1, 15]);
    throws(() => a.data, TypeError, /cannot reach.*directly/);
  });

  it('leaves a kernel usable once it is freed', async function () {
    needs(this, 'coarse-grain-buffer');
    const svm = t.context.createSVMBuffer({ type: Int32Array, length: 1 });
    await t.queue.run(t.add, { global: 1, args: [svm, 1] });
    svm.release();
    await t.context.trim();
    const plain = t.context.createBuffer(range(1));
    t.queue.run(t.add, { global: 1, args: [plain, 2] });
    assert.deepEqual([...(await t.queue.read(plain))], [2]);
  });

  it('is zeroed when it is reused, and is never a buffer of the same size', async function () {
    needs(this, 'coarse-grain-buffer');
    await t.context.trim();
    const first = t.context.createSVMBuffer({ type: Int32Array, length: 1000 });
    await t.queue.fill(first, 7);
    const { address } = first;
    first.release();
    const buffer = t.context.createBuffer(range(1000));
    const second = t.context.createSVMBuffer({ type: Int32Array, length: 999 });
    assert.equal(second.address, address);
    assert.deepEqual(await t.queue.read(second), new Int32Array(999));
    assert.deepEqual(await t.queue.read(buffer), range(1000));
  });

  it('can be written from its own data', async function () {
    needs(this, 'fine-grain-buffer');
    const length = MiB / 4;
    const svm = t.context.createSVMBuffer({
      type: Int32Array,
      length: length + 16,
      fineGrained: true,
    });
    svm.data.set(range(length));
    await t.queue.write(svm, svm.data.subarray(0, length), { byteOffset: 64 });
    assertSameBytes(svm.data.subarray(16), range(length));
  });

  it('follows pointers that are stored in it', async function () {
    needs(this, 'coarse-grain-buffer');
    const program = await t.context.build(
      'kernel void follow(global ulong *p) { *(global int *)*p = 42; }',
    );
    const target = t.context.createSVMBuffer({ type: Int32Array, length: 1 });
    const pointer = t.context.createSVMBuffer({ type: BigUint64Array, length: 1 });
    t.queue.write(pointer, BigUint64Array.of(target.address));
    t.queue.run(program.kernel('follow'), { global: 1, args: [pointer], svmPointers: [target] });
    assert.deepEqual([...(await t.queue.read(target))], [42]);
  });

  it('is shared without commands where it is fine-grained', async function () {
    needs(this, 'fine-grain-buffer');
    const svm = t.context.createSVMBuffer({ type: Int32Array, length: 2, fineGrained: true });
    const { data } = svm;
    data[1] = 5;
    await t.queue.run(t.add, { global: 2, args: [svm, 1] });
    svm.release();
    assert.deepEqual([...data], [1, 6]);
  });
});
