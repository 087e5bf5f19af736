// Nothing that JS does to an array can make it, or the driver, reach freed memory.
import { faulty } from './support/faulty.js';
import { inChild } from './support/processes.js';

/** Runs on the device under test, and on one that needs pinned staging. */
function scenario(title, action) {
  it(title, () => inChild(action));
  it(`${title}, with pinned staging`, () => inChild(action, { env: faulty({ discrete: true }) }));
}

describe('host memory', () => {
  scenario(
    'gives right data or a rejection when an array is taken away in flight',
    async (tools) => {
      const { assert, assertSameBytes, detach, noise, MiB, sleep } = tools;
      const { context, queue } = await tools.setUp();
      const thefts = [
        detach,
        (array) => array.buffer.resize(0),
        (array) => array.buffer.resize(8),
        (array) => (array.buffer.transfer ? array.buffer.transfer(1) : detach(array)),
      ];
      const outcomes = new Set();
      for (const size of [4096, 26 * MiB]) {
        const data = noise(size);
        const buffer = context.createBuffer(data);
        for (const [index, steal] of thefts.entries()) {
          for (const direction of ['read', 'write']) {
            const array = new Uint8Array(new ArrayBuffer(size, { maxByteLength: size }));
            array.set(data);
            const transfer =
              direction === 'read'
                ? queue.read(buffer, { into: array })
                : queue.write(buffer, array);
            const outcome = transfer.catch((error) => error);
            // Early, or between two pieces.
            if (index % 2 && size > MiB) await sleep(2);
            const finished = transfer.event.status === 'complete';
            steal(array);
            const result = await outcome;
            if (result instanceof Error)
              assert.match(`${result}`, /^TypeError: The array was detached/);
            else if (direction === 'write') assertSameBytes(await queue.read(buffer), data);
            else assert.ok(finished, 'a read into a lost array resolved');
            outcomes.add(result instanceof Error);
            if (result instanceof Error) await queue.write(buffer, data);
          }
        }
      }
      assert.equal(outcomes.size, 2);
    },
  );

  scenario(
    'keeps arrays that were dropped, and shared ones',
    async ({ setUp, assertSameBytes, collectGarbage, noise, MiB }) => {
      const { context, queue } = await setUp();
      for (const size of [4096, 9 * MiB]) {
        const hostCopy = () => {
          const array = context.createHostArray(Uint8Array, size);
          array.set(noise(size));
          return array;
        };
        for (const make of [() => noise(size), hostCopy]) {
          const buffer = context.createBuffer(size);
          const gate = context.createUserEvent();
          queue.write(buffer, make(), { waitFor: gate });
          const read = queue.read(buffer, { into: new Uint8Array(new SharedArrayBuffer(size)) });
          await collectGarbage();
          gate.complete();
          assertSameBytes(await read, noise(size));
        }
      }
    },
  );

  scenario(
    'copies a large array at the call, for any first use of its buffer or image',
    async ({ setUp, assertSameBytes, detach, noise, throws, MiB }) => {
      const { context, queue, add } = await setUp();
      const size = 9 * MiB;
      const data = noise(size);
      function createFromLostArray(options) {
        const array = noise(size);
        const buffer = context.createBuffer(array, options);
        detach(array.fill(0));
        return buffer;
      }
      for (const options of [{}, { pinned: true }, { hostAccess: 'read' }]) {
        const buffer = createFromLostArray(options);
        const reads = [context.createQueue(), queue].map((one) => one.read(buffer));
        buffer.release();
        for (const read of reads) assertSameBytes(await read, data);
      }

      const closed = createFromLostArray({ hostAccess: 'none' });
      throws(() => queue.write(closed, data), TypeError, /hostAccess/);
      const byteOffset = context.device.version.includes('pocl-remote') ? 0 : MiB;
      const part = closed.subBuffer({ byteOffset, byteLength: 4 });
      queue.run(add, { global: 1, args: [part, 1] });
      const copy = createFromLostArray();
      queue.copy(closed, copy, { byteLength: 2 * MiB });
      const expected = noise(size);
      expected[byteOffset]++;
      assertSameBytes(await queue.read(copy), expected);
      createFromLostArray().release();

      const [width, height] = [1536, 1535];
      const rowPitch = width * 4 + 4;
      const image = context.createImage({ width, height, data, rowPitch, hostAccess: 'read' });
      const rows = Array.from({ length: height }, (_, y) =>
        data.subarray(y * rowPitch, y * rowPitch + width * 4),
      );
      assertSameBytes(await queue.read(image), Buffer.concat(rows));
    },
  );

  scenario(
    'keeps a mapping valid while anything can reach it',
    async ({ setUp, assert, collectGarbage, throws, MiB }) => {
      const { context, queue } = await setUp();
      const mapped = async () => {
        const other = context.createQueue();
        const buffer = context.createBuffer(new Uint8Array(4 * MiB).fill(7));
        const mapping = await other.map(buffer);
        buffer.release();
        other.release();
        return mapping;
      };
      const { data: forgotten } = await mapped();
      const late = await mapped();
      const kept = [forgotten];
      if (ArrayBuffer.prototype.transfer) {
        const { markAsUntransferable } = await import('node:worker_threads');
        const [moved, marked] = [await mapped(), await mapped()];
        kept.push(new Uint8Array(moved.data.buffer.transfer()));
        throws(moved.unmap, TypeError, /stays mapped/);
        markAsUntransferable(marked.data.buffer);
        try {
          await marked.unmap();
        } catch (error) {
          assert.match(error.message, /stays mapped/);
          kept.push(marked.data);
        }
      }
      await collectGarbage();
      await queue.fill(context.createBuffer(16 * MiB), 1);
      for (const array of [...kept, late.data]) assert.deepEqual([array[0], array.at(-1)], [7, 7]);
      await late.unmap();
      assert.equal(late.data.length, 0);
      globalThis.kept = kept;
    },
  );

  it('keeps a host array that a worker sent away before it ended', async () => {
    await inChild(
      async ({ assert, startWorker, once, collectGarbage }) => {
        const worker = startWorker(async ({ cl, parentPort, MiB }) => {
          const array = (await cl.createContext()).createHostArray(Uint8Array, 40 * MiB).fill(7);
          // A byte stream moves a buffer on every Node.
          const stream = new ReadableStream({
            type: 'bytes',
            start: (controller) => controller.enqueue(array),
          });
          const moved = (await stream.getReader().read()).value.buffer;
          parentPort.postMessage(moved, [moved]);
        });
        const [[buffer]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
        await collectGarbage();
        assert.ok(new Uint8Array(buffer).every((byte) => byte === 7));
      },
      { abrupt: true },
    );
  });

  it('frees the host arrays of a worker that ends', async () => {
    await inChild(
      async ({ startWorker, once }) => {
        const worker = startWorker(async ({ cl }) => {
          const context = await cl.createContext();
          globalThis.kept = context.createHostArray(Uint8Array, 4096);
          const { data, unmap } = await context.queue.map(context.createBuffer(8));
          await unmap();
          if (data.length > 0) throw new Error('The mapping is still there');
        });
        await once(worker, 'exit');
      },
      // It counts the pinned buffer.
      { env: faulty({ discrete: true }) },
    );
  });

  it('maps by copy where external buffers are refused', async () => {
    await inChild(
      async ({ setUp, assert, range }) => {
        const { context, queue } = await setUp();
        const buffer = context.createBuffer(range(3));
        const { data, unmap } = await queue.map(buffer);
        assert.deepEqual([data, globalThis.refusedViews], [range(3), 1]);
        data[1] = 9;
        unmap();
        assert.equal(data.length, 0);
        const into = context.createHostArray(Int32Array, 3);
        assert.deepEqual([...(await queue.read(buffer, { into }))], [0, 9, 2]);
      },
      {
        nodeFlags: [
          '--import',
          new URL('support/refuse-external-buffers.js', import.meta.url).href,
        ],
      },
    );
  });
});
