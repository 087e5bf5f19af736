import fc from 'fast-check';
import { driverLog, faulty, faultyWithThreads } from './support/faulty.js';
import { inChild, startScenario } from './support/processes.js';
import { skipUnless } from './support/shared.js';
import {
  assert,
  assertSameBytes,
  MiB,
  noise,
  range,
  rejects,
  setUp,
  sleep,
  throws,
} from './support/tools.js';

const CL_MEM_SIZE = 0x1102;

describe('buffers from the pool', () => {
  let t;
  let pools;
  beforeEach(async () => {
    t = await setUp();
    pools = t.context.platform.name !== 'Oclgrind';
  });
  afterEach(() => t.context.release());
  const usage = () => Object.values(t.context.memoryUsage());

  it('counts what is live and what is pooled, and gives that back', async () => {
    assert.deepEqual(t.context.memoryUsage(), { liveBytes: 0, pooledBytes: 0, peakBytes: 0 });
    const [x, y] = [MiB, 1000].map((size) => t.context.createBuffer(size));
    const image = t.context.createImage({ width: 5, height: 5 });
    const part = x.subBuffer({ byteLength: 16 });
    assert.deepEqual(usage(), [MiB + 1100, 0, MiB + 1100]);
    image.release();
    y.release();
    x.release();
    assert.deepEqual(usage(), [MiB, pools ? 1024 : 0, MiB + 1100]);
    part.release();
    assert.equal(await t.context.trim(), undefined);
    assert.deepEqual(usage(), [0, 0, MiB + 1100]);
    t.context.release();
    throws(() => t.context.memoryUsage(), 'OPENCL_RELEASED', /Context/);
    await rejects(t.context.trim(), 'OPENCL_RELEASED', /Context/);
  });

  it("never shows another's bytes, and keeps sizes and ranges exact", async () => {
    const { context, queue } = t;
    const queues = [queue, context.createQueue()];
    const size = fc.oneof(
      ...[600, 70_000, 300_000, 4.2 * MiB].map((most) =>
        fc.integer({ min: Math.ceil(most * 0.7), max: Math.ceil(most) }),
      ),
    );
    let reuses = 0;
    await fc.assert(
      fc.asyncProperty(size, fc.nat(1), async (byteLength, way) => {
        const before = context.memoryUsage().pooledBytes;
        const x = context.createBuffer(byteLength);
        reuses += context.memoryUsage().pooledBytes < before;
        assert.equal(new BigUint64Array(x.getInfo(CL_MEM_SIZE))[0], BigInt(byteLength));
        throws(() => queue.read(x, { byteLength: byteLength + 1 }), RangeError, /within/);
        throws(() => x.subBuffer({ byteLength: byteLength + 1 }), RangeError, /within/);
        assertSameBytes(await queues[way].read(x), new Uint8Array(byteLength));
        await queue.write(x, noise(byteLength));
        x.release();
      }),
      { seed: 12, numRuns: 60 },
    );
    assert.equal(reuses > 30, pools);
  });

  it('reuses nothing that a command, a mapping or a sub-buffer still has', async () => {
    const { context, queue, add } = t;
    const other = context.createQueue();
    const gate = context.createUserEvent();
    const [launched, mapped, cut] = [0, 0, 0].map(() => context.createBuffer(range(256)));
    const launch = other.run(add, { global: 256, args: [launched, 1], waitFor: gate });
    const mapping = await queue.map(mapped);
    const part = cut.subBuffer();
    for (const one of [launched, mapped, cut]) one.release();
    const later = [0, 0, 0].map(() => context.createBuffer({ type: Int32Array, length: 256 }));
    for (const one of later) await queue.fill(one, 7);
    gate.complete();
    await launch;
    assert.deepEqual([mapping.data, await queue.read(part)], [range(256), range(256)]);
    await mapping.unmap();
    for (const one of later) assert.deepEqual(await queue.read(one), new Int32Array(256).fill(7));
  });

  it('is bounded, and empties by itself', async function () {
    skipUnless(this, pools);
    const sizes = [...Array(5000).fill(64), ...Array(40).fill(32 * MiB)];
    const buffers = sizes.map((size) => t.context.createBuffer(size, { uninitialized: true }));
    for (const buffer of buffers.slice(0, 5000)) buffer.release();
    assert.equal(usage()[1], 4096 * 128);
    for (const buffer of buffers) buffer.release();
    assert.ok(usage()[1] >= 32 * MiB && usage()[1] <= 1024 * MiB);
    while (usage()[1]) await sleep(50);
  });

  it('lets Oclgrind find an overrun', async function () {
    skipUnless(this, !pools);
    const { stderr } = await startScenario(async ({ setUp, range }) => {
      const { context, queue, add } = await setUp();
      context.createBuffer(range(32)).release();
      await queue.run(add, { global: 32, args: [context.createBuffer(range(31)), 1] });
    });
    assert.match(stderr, /Invalid write of size 4/);
  });

  for (const [when, faults] of [
    ['is made', {}],
    ['is first used', { 'late-memory': true }],
  ]) {
    it(`gives way, in every context, where memory runs out as a buffer ${when}`, async () => {
      const seen = await inChild(
        async ({ setUp, MiB }) => {
          const [first, { context, queue, add }] = [await setUp(), await setUp()];
          for (const one of [first.context, context]) one.createBuffer(6 * MiB).release();
          const pooled = () => [first.context, context].map((one) => one.memoryUsage().pooledBytes);
          const before = pooled();
          const x = context.createBuffer({ type: Int32Array, byteLength: 15 * MiB });
          queue.run(add, { global: 1, args: [x, 5] });
          return [before, (await queue.read(x, { byteLength: 4 }))[0], pooled()];
        },
        { env: faulty({ memory: 16 * MiB, ...faults }) },
      );
      assert.deepEqual(seen, [[6 * MiB, 6 * MiB], 5, [0, 0]]);
    });
  }

  it('keeps nothing that was in use when the driver failed a command', async () => {
    const pooled = await inChild(
      async ({ setUp, range, assert }) => {
        const { context, queue, add } = await setUp();
        const x = context.createBuffer(range(16));
        await assert.rejects(queue.run(add, { global: 1, offset: 7, args: [x, 1] }));
        x.release();
        return context.memoryUsage().pooledBytes;
      },
      { env: faulty({ 'failing-offset': 7 }) },
    );
    assert.equal(pooled, 0);
  });

  it('has given the driver everything when trim resolves, also beside work', async () => {
    const { log, lines } = driverLog();
    const released = await inChild(
      async ({ setUp, fs, MiB }, path) => {
        const { context, queue, add } = await setUp({ fromSource: true });
        const x = context.createBuffer({ type: Int32Array, length: 1 });
        let isTrimming = true;
        const work = (async () => {
          while (isTrimming) await queue.run(add, { global: 1, args: [x, 1] });
        })();
        for (const size of [4, MiB, 20 * MiB]) context.createBuffer(size).release();
        await context.trim();
        isTrimming = false;
        const text = fs.readFileSync(path, 'utf8');
        return work.then(() => text.match(/^release$/gm).length);
      },
      {
        input: log,
        env: faultyWithThreads({ platform: 'NVIDIA CUDA', 'note-releases': true, log }),
      },
    );
    assert.equal(released, 3, lines().join());
  });

  it('pins staging for sizes that recur, and moves the same bytes through it', async () => {
    const { log, lines } = driverLog();
    await inChild(
      async ({ setUp, noise, assertSameBytes, MiB }) => {
        const { context, queue } = await setUp();
        for (let round = 0; round < 40; round++) {
          const sizes = [100 + round, 100_000 - round, 3 * MiB + round];
          await Promise.all(
            sizes.map(async (size) => {
              const data = noise(size + round).subarray(round);
              const [x, y] = [data, size].map((source) => context.createBuffer(source));
              queue.write(y, data);
              for (const one of [x, y]) assertSameBytes(await queue.read(one), data);
              for (const one of [x, y]) one.release();
            }),
          );
        }
      },
      { env: faulty({ discrete: true, 'note-pinning': true, log }) },
    );
    const sizes = new Set(lines().filter((line) => line.startsWith('pinned')));
    assert.ok(sizes.has('pinned 16384') && sizes.has('pinned 131072'), [...sizes].join());
  });
});
