import { AsyncLocalStorage } from 'node:async_hooks';
import { getEventListeners } from 'node:events';
import { driverLog, faulty, faultyWithThreads } from './support/faulty.js';
import { inChild, outputOf, projectPath, runNode, startScenario } from './support/processes.js';
import { skipUnless, useShared } from './support/shared.js';
import {
  ABANDONED,
  assert,
  cl,
  collectGarbage,
  MiB,
  range,
  rejects,
  sleep,
  throws,
} from './support/tools.js';

describe('queues and events', () => {
  const t = useShared();
  const add = (queue, x, amount, waitFor) =>
    queue.run(t.add, { global: 1, args: [x, amount], waitFor });
  const valueOf = async (x, queue = t.queue) => (await queue.read(x))[0];

  it('gives real promises with events, and keeps order without awaits', async () => {
    const x = t.context.createBuffer(range(1));
    const order = [];
    const launches = Array.from({ length: 1000 }, (_, i) => add(t.queue, x, i));
    launches.forEach((launch, i) => launch.then(() => order.push(i)));
    const { event } = launches[0];
    assert.equal(launches[0].constructor, Promise);
    assert.ok(event instanceof cl.Event);
    assert.deepEqual(
      [event.commandType, event.status, event.queue, event.context],
      ['run', 'pending', t.queue, t.context],
    );
    assert.equal(await valueOf(x), 499500);
    assert.deepEqual(
      [event.status, event.profile, order],
      ['complete', undefined, [...range(1000)]],
    );
  });

  it('waits for user events and for other queues', async () => {
    const x = t.context.createBuffer(range(1));
    const other = t.context.createQueue();
    const gate = t.context.createUserEvent();
    const first = add(t.queue, x, 1, [gate]);
    const second = other.read(x, { waitFor: [first, first.event] });
    await sleep(30);
    assert.deepEqual(
      [gate.status, first.event.status, second.event.status],
      Array(3).fill('pending'),
    );
    gate.complete();
    assert.equal(gate.status, 'complete');
    assert.deepEqual([...(await second)], [1]);
    await Promise.all([gate.wait(), other.marker({ waitFor: [gate, first] })]);
    throws(() => gate.fail(), TypeError, /already complete/);
    throws(
      () => other.marker({ waitFor: Promise.resolve() }),
      TypeError,
      /Events, or the promises/,
    );
  });

  it('lets commands overtake on an out-of-order queue, up to a barrier', async function () {
    skipUnless(this, t.context.device.queueProperties.has('out-of-order'));
    const queue = t.context.createQueue({ outOfOrder: true });
    const [x, y] = [range(1), range(1)].map((data) => t.context.createBuffer(data));
    const gate = t.context.createUserEvent();
    add(queue, x, 1, gate);
    const quick = add(queue, y, 2);
    await queue.marker({ waitFor: quick });
    const finished = queue.finish();
    assert.equal(await valueOf(y, queue), 2);
    queue.barrier();
    const behind = queue.read(x);
    await sleep(30);
    assert.deepEqual([finished.event.status, behind.event.status], ['pending', 'pending']);
    gate.complete();
    assert.deepEqual([...(await behind)], [1]);
    assert.equal(finished.event.status, 'complete');
  });

  for (const [where, platform, waitsInDriver] of [
    ['on the device where the driver is known', false, true],
    ['on the host elsewhere', 'Another platform', false],
  ]) {
    it(`keeps the waits of a chain ${where}, and rejects all behind a failure`, async () => {
      const { log, lines } = driverLog();
      const seen = await inChild(
        async ({ setUp, range }) => {
          const { context, queue, add } = await setUp({ fromSource: true });
          const queues = [queue, context.createQueue(), context.createQueue({ outOfOrder: true })];
          async function chain(failing) {
            const x = context.createBuffer(range(8));
            let waitFor;
            const links = Array.from({ length: 900 }, (_, i) => {
              const offset = i === failing ? 7 : 0;
              return (waitFor = queues[i % 3].run(add, {
                global: 1,
                offset,
                args: [x, 1],
                waitFor,
              }));
            });
            const failures = (await Promise.allSettled(links)).filter(({ reason }) => reason);
            const causes = new Set(failures.map(({ reason }) => reason.cause ?? reason));
            return failures.length ? [failures.length, causes.size] : (await queue.read(x))[0];
          }
          return [await chain(), await chain(500), await chain()];
        },
        { env: faulty({ platform, 'failing-offset': 7, log }) },
      );
      assert.deepEqual(seen, [900, [400, 1], 900]);
      assert.equal(lines().includes('launch that waits'), waitsInDriver);
    });
  }

  it('profiles commands', async function () {
    skipUnless(this, t.context.device.queueProperties.has('profiling'));
    const queue = t.context.createQueue({ profiling: true });
    const x = t.context.createBuffer({ type: Int32Array, byteLength: 9 * MiB });
    const commands = [
      add(queue, x, 1),
      queue.read(x, { byteLength: 4 }),
      queue.read(x),
      queue.marker(),
    ];
    await Promise.all(commands);
    for (const { event } of commands.slice(0, 3)) {
      const { queued, submit, start, end, duration } = event.profile;
      assert.ok(queued <= submit && start <= end, event.commandType);
      assert.equal(duration, Number(end - start));
      assert.equal(new BigUint64Array(event.getInfo(0x1283))[0], end);
    }
    assert.ok(commands[0].event.profile.duration > 0);
    assert.ok(commands[0].event.profile.end <= commands[1].event.profile.end);
  });

  it('says when there is room for more', async () => {
    const queue = t.context.createQueue({ highWaterMark: 4 });
    const gate = t.context.createUserEvent();
    await queue.ready;
    for (let i = 0; i < 4; i++) queue.marker({ waitFor: gate });
    assert.equal(await Promise.race([queue.ready, sleep(30, 'full')]), 'full');
    assert.equal(queue.pending, 4);
    gate.complete();
    await queue.ready;
    assert.ok(queue.pending <= 2);
  });

  it("keeps no request's AsyncLocalStorage store, though its queue and signal live on", async () => {
    const storage = new AsyncLocalStorage();
    const { signal } = new AbortController();
    const queue = t.context.createQueue({
      outOfOrder: t.context.device.queueProperties.has('out-of-order'),
    });
    const request = (store) =>
      storage.run(store, async () => (await queue.barrier({ signal }), new WeakRef(store)));
    const stores = await Promise.all([request({}), request({})]);
    await collectGarbage();
    assert.deepEqual(
      stores.map((store) => store.deref()),
      [undefined, undefined],
    );
    assert.deepEqual([getEventListeners(signal, 'abort'), queue.pending], [[], 0]);
    storage.disable();
  });

  it('settles promises although timers were faked before the package was loaded', async () => {
    const script = `
      import { mock } from 'node:test';
      mock.timers.enable();
      const context = await (await import('opencl-napi')).createContext();
      await context.build('kernel void f() {} // include' + ' '.repeat(3e6));
      console.log((await context.queue.read(context.createBuffer(Int32Array.of(7))))[0]);`;
    const output = await outputOf(
      runNode(['--input-type=module', '-e', script], { cwd: projectPath('') }),
    );
    assert.match(output, /^7$/m);
  });

  it('keeps a transfer in order whose array is the data of fine-grained SVM', async function () {
    skipUnless(this, t.context.device.svmCapabilities?.has('fine-grain-buffer'));
    const svm = t.context.createSVMBuffer({ type: Int32Array, length: 1, fineGrained: true });
    const [x, y] = [Int32Array.of(0), Int32Array.of(100)].map((data) =>
      t.context.createBuffer(data),
    );
    const gate = t.context.createUserEvent();
    add(t.queue, svm, 7, gate);
    t.queue.write(x, svm.data);
    t.queue.read(y, { into: svm.data });
    add(t.queue, svm, 1);
    gate.complete();
    assert.deepEqual([await valueOf(x), svm.data[0]], [7, 101]);
  });

  it('starts what follows a large read while the JS thread is busy', async function () {
    skipUnless(this, t.context.device.svmCapabilities?.has('fine-grain-buffer'));
    const flag = t.context.createSVMBuffer({ type: Int32Array, length: 1, fineGrained: true });
    const x = t.context.createBuffer(range(MiB / 4));
    const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    await add(t.queue, x, 1);
    add(t.queue, x, 1);
    const read = t.queue.read(x);
    block(50);
    add(t.queue, x, 1);
    add(t.queue, flag, 1);
    for (let tries = 0; tries < 2000 && !flag.data[0]; tries++) block(5);
    assert.equal(flag.data[0], 1);
    assert.deepEqual([...(await read).subarray(0, 3)], [2, 1, 2]);
  });

  it('waits for an event before its results are used, and does not only poll it', async () => {
    const { log, lines } = driverLog();
    const value = await inChild(
      async ({ setUp, range }) => {
        const { context, queue, add } = await setUp();
        const [x, other] = [context.createBuffer(range(1)), context.createQueue()];
        await queue.run(add, { global: 1, args: [x, 1] });
        await other.run(add, { global: 1, args: [x, 2] });
        return (await queue.read(x))[0];
      },
      { env: faulty({ 'late-results': true, log }) },
    );
    assert.deepEqual([value, ...lines()], [3, 'binary', 'add', 'wait', 'add', 'wait']);
  });

  it('serves more reads at once than a GPU has pinned staging for', async function () {
    skipUnless(this, t.context.device.type === 'gpu');
    const buffer = t.context.createBuffer(new Uint8Array(16 * MiB).fill(3));
    for (let round = 0; round < 3; round++) {
      const queues = Array.from({ length: 32 }, () => t.context.createQueue());
      const copies = await Promise.all(queues.map((queue) => queue.read(buffer)));
      assert.ok(copies.every((copy) => copy[0] === 3 && copy.at(-1) === 3));
      for (const queue of queues) queue.release();
    }
  });

  describe('beside a long kernel', () => {
    it("ends a request on another queue, where events end in the context's order", async () => {
      const value = await inChild(
        async ({ setUp, holdQueue, range }) => {
          const shared = await setUp({ fromSource: true });
          const { context, queue, add } = shared;
          const end = await holdQueue(shared, context.createQueue());
          const x = context.createBuffer(range(1));
          for (let i = 0; i < 3; i++) await queue.run(add, { global: 1, args: [x, 2] });
          const [sum] = await queue.read(x);
          await end();
          return sum;
        },
        {
          env: faultyWithThreads({
            platform: 'NVIDIA CUDA',
            'events-in-order': true,
            'no-callbacks': true,
          }),
          timeout: 30_000,
        },
      );
      assert.equal(value, 6);
    });

    it('holds up nothing else with the commands that wait for it', async () => {
      const seen = await inChild(
        async ({ setUp, holdQueue, range, sleep, MiB }) => {
          const shared = await setUp();
          const { context, queue, add } = shared;
          const [x, y] = [0, 1].map(() => context.createBuffer(range(1)));
          const run = (on, buffer, more) => on.run(add, { global: 1, args: [buffer, 1], ...more });
          await run(queue, x);
          const end = await holdQueue(shared, queue);
          const waitFor = run(queue, x);
          const unordered = context.createQueue({ outOfOrder: true });
          const waiters = Array.from({ length: 300 }, () => run(unordered, x, { waitFor }));
          await run(unordered, y);

          const [blocked, free] = [context.createQueue(), context.createQueue()];
          const fresh = context.createBuffer({ type: Int32Array, byteLength: MiB });
          const aborter = new AbortController();
          waiters.push(run(blocked, x, { waitFor }));
          run(blocked, y, { signal: aborter.signal });
          await sleep(20);
          waiters.push(run(blocked, fresh));
          const [zero] = await free.read(fresh, { byteLength: 4 });
          aborter.abort();
          await Promise.all([end(), ...waiters]);
          return [zero, ...(await queue.read(y))];
        },
        { env: faultyWithThreads(), timeout: 30_000 },
      );
      assert.deepEqual(seen, [0, 1]);
    });

    it('puts off releases that would block, and other queues go on', async () => {
      const { log, lines } = driverLog();
      await inChild(
        async ({ setUp, holdQueue, sleep }) => {
          const shared = await setUp({ fromSource: true });
          const { context, queue, add } = shared;
          const end = await holdQueue(shared, context.createQueue());
          for (let i = 0; i < 17_000; i++) context.createBuffer(4).release();
          await sleep(20);
          for (let i = 0; i < 3; i++)
            await queue.run(add, { global: 1, args: [context.createBuffer(4), 1] });
          await end();
        },
        {
          env: faultyWithThreads({ platform: 'NVIDIA CUDA', 'note-releases': true, log }),
          timeout: 30_000,
        },
      );
      assert.deepEqual(
        [...new Set(lines())].filter((line) => line.startsWith('release')),
        ['release'],
      );
    });

    it("keeps a map that waits in the driver, while another queue's mapping of it ends", async () => {
      const seen = await inChild(
        async ({ setUp, holdQueue, range, sleep }) => {
          const shared = await setUp();
          const { context, queue } = shared;
          const seen = [];
          for (const memory of [
            context.createBuffer(range(4)),
            context.createImage({ width: 1, height: 1, data: range(4, Uint8Array) }),
          ]) {
            const look = async (on) => {
              const { data, unmap } = await on.map(memory, { mode: 'read' });
              seen.push([...data]);
              await unmap();
            };
            await look(queue);
            const end = await holdQueue(shared, queue);
            const looks = [look(queue)];
            await sleep(20);
            looks.push(look(context.createQueue()));
            await sleep(50);
            await Promise.all([end(), ...looks]);
          }
          return seen;
        },
        { env: { ...faultyWithThreads(), MALLOC_PERTURB_: '85' }, timeout: 30_000 },
      );
      assert.deepEqual(seen, Array(6).fill([0, 1, 2, 3]));
    });

    it('frees memory behind a mapping that was dropped', async () => {
      await inChild(
        async ({ setUp, holdQueue, collectGarbage, sleep, MiB }) => {
          const shared = await setUp();
          const { context, queue } = shared;
          const held = [await queue.map(context.createBuffer(2 * MiB))];
          const end = await holdQueue(shared, queue);
          held.pop();
          await collectGarbage();
          await end();
          while (context.memoryUsage().liveBytes > MiB) await sleep(5);
        },
        { env: faultyWithThreads(), timeout: 30_000 },
      );
    });
  });

  describe('after a failure', () => {
    for (const [how, fail, message] of [
      ['failed', (gate) => gate.fail(new Error('why')), /user event was failed/],
      ['released', (gate) => gate.release(), /released before it was set/],
    ]) {
      it(`rejects all that waits for a ${how} user event, then takes new work`, async () => {
        const x = t.context.createBuffer(range(1));
        const other = t.context.createQueue();
        const [gate, never] = [t.context.createUserEvent(), t.context.createUserEvent()];
        const before = add(t.queue, x, 1);
        const waiting = add(t.queue, x, 10, gate);
        const doomed = [
          waiting,
          add(t.queue, x, 100, never),
          t.queue.write(t.context.createBuffer(9 * MiB), new Uint8Array(9 * MiB)),
          other.read(x, { waitFor: waiting }),
        ];
        fail(gate);
        await Promise.all([
          before,
          ...doomed.map((command) => rejects(command, ABANDONED, message)),
        ]);
        assert.equal(waiting.event.status, 'failed');
        assert.equal(
          (await waiting.catch((error) => error)).cause.code,
          'OPENCL_USER_EVENT_FAILED',
        );
        await rejects(add(other, x, 1000, waiting), ABANDONED, message);
        assert.equal(await valueOf(x), 1);
        never.release();
      });
    }

    it('still waits for what a failed marker stood for', async function () {
      skipUnless(this, t.context.device.queueProperties.has('out-of-order'));
      const queue = t.context.createQueue({ outOfOrder: true });
      const [first, second] = [t.context.createUserEvent(), t.context.createUserEvent()];
      const x = t.context.createBuffer(range(1));
      queue.marker({ waitFor: first });
      add(queue, x, 9, second);
      const failed = queue.finish();
      first.fail();
      await rejects(failed, ABANDONED, /user event/);
      queue.barrier();
      const value = valueOf(x, queue);
      await sleep(20);
      second.complete();
      assert.equal(await value, 9);
    });

    it('still ends a mapping, in its turn', async () => {
      const x = t.context.createBuffer(range(1));
      const { unmap } = await t.queue.map(x);
      const gate = t.context.createUserEvent();
      gate.fail();
      await rejects(unmap({ waitFor: gate }), ABANDONED, /user event/);
      assert.equal(x.mapCount, 0);
    });

    it('raises nothing for a disposed mapping, which does not stand for an earlier failure', async () => {
      const counts = await inChild(async ({ setUp, sleep }) => {
        const { context, queue } = await setUp();
        let unhandled = 0;
        process.on('unhandledRejection', () => unhandled++);
        const seen = [];
        for (const handled of [true, false]) {
          const mapping = await queue.map(context.createBuffer(4));
          const gate = context.createUserEvent();
          const failing = queue.marker({ waitFor: gate });
          if (handled) failing.catch(() => {});
          gate.fail();
          mapping[Symbol.dispose]();
          while (queue.pending) await sleep(5);
          await sleep(5);
          seen.push(unhandled);
        }
        return seen;
      });
      assert.deepEqual(counts, [0, 1]);
    });

    it('resolves context.lost only if the context can do no more', async () => {
      await inChild(
        async ({ setUp, assert, rejects, range, sleep }) => {
          const { context, queue, add } = await setUp();
          const x = context.createBuffer(range(10));
          const launch = (offset) => queue.run(add, { global: 1, offset, args: [x, 1] });
          await rejects(launch(7), 'CL_OUT_OF_RESOURCES', /of add/);
          assert.equal(await Promise.race([context.lost, sleep(5, 'kept')]), 'kept');
          launch(9).catch(() => {});
          const { code, cause } = await context.lost;
          assert.deepEqual([code, cause.code], ['OPENCL_CONTEXT_LOST', 'CL_OUT_OF_RESOURCES']);
        },
        { env: faulty({ 'failing-offset': 7, 'losing-offset': 9 }) },
      );
    });

    it('reports a failure that its waiters do not', async () => {
      const messages = await inChild(async ({ setUp, sleep, detach, range }) => {
        const { context, queue } = await setUp();
        const unhandled = [];
        process.on('unhandledRejection', ({ message }) => unhandled.push(message));
        const into = range(64);
        queue.read(context.createBuffer(into), { into });
        detach(into);
        await queue.finish();

        const [early, late] = [context.createUserEvent(), context.createUserEvent()];
        const elsewhere = context.createQueue().marker({ waitFor: late });
        queue.marker({ waitFor: early });
        const waiter = queue.marker({ waitFor: elsewhere });
        early.fail();
        await waiter.catch(() => {});
        late.release();
        while (unhandled.length < 2) await sleep(5);
        return unhandled;
      });
      assert.match(messages.join('\n'), /^The array was detached.*\n.*released before it was set$/);
    });

    it('gives the error the stack of the caller who awaits', async () => {
      const gate = t.context.createUserEvent();
      gate.fail();
      const patientCaller = async () => void (await t.queue.marker({ waitFor: gate }));
      assert.match(
        (await patientCaller().catch((error) => error)).stack,
        /patientCaller .*queues\.test\.js/,
      );
    });

    it('rejects for a user event that is collected, or that nothing is left to set', async () => {
      const messages = await inChild(async ({ setUp, collectGarbage }) => {
        const { context, queue } = await setUp();
        const collected = queue
          .marker({ waitFor: context.createUserEvent() })
          .catch(({ message }) => message);
        await collectGarbage();
        const kept = (globalThis.kept = context.createUserEvent());
        return [
          await collected,
          await queue.marker({ waitFor: kept }).catch(({ message }) => message),
        ];
      });
      assert.match(messages[0], /was collected/);
      assert.match(messages[1], /was never set/);
    });

    it('raises one unhandledRejection, unless a later promise carries it', async () => {
      const counts = await inChild(async ({ setUp, sleep }) => {
        const { context, queue } = await setUp();
        let unhandled = 0;
        process.on('unhandledRejection', () => unhandled++);
        const seen = [];
        for (const last of [
          () => queue.marker(),
          (first) => context.createQueue().marker({ waitFor: first }),
        ]) {
          for (const handled of [true, false]) {
            const gate = context.createUserEvent();
            const promise = last(queue.marker({ waitFor: gate }));
            if (handled) promise.catch(() => {});
            gate.fail();
            while (promise.event.status === 'pending') await sleep(5);
            await sleep(5);
            seen.push(unhandled);
          }
        }
        return seen;
      });
      assert.deepEqual(counts, [0, 1, 1, 2]);
    });

    it('ends a script whose failure nobody awaited', async () => {
      const { code, stderr } = await startScenario(
        async ({ setUp }) => {
          const { context, queue } = await setUp();
          queue.marker({ waitFor: context.createUserEvent() });
        },
        { abrupt: true },
      );
      assert.equal(code, 1);
      assert.match(stderr, /user event was (never set|collected)/);
    });

    for (const fault of ['refused-offset', 'failing-offset']) {
      it(`has the true status with the fault ${fault}, although callbacks are lost`, async () => {
        const { log, lines } = driverLog();
        const outcomes = await inChild(
          async (tools) => {
            const shared = await tools.setUp();
            const { context, queue, add } = shared;
            const x = context.createBuffer(tools.range(8));
            const launch = (offset) => queue.run(add, { global: 1, offset, args: [x, 1] });
            const long = await tools.longKernel(shared, 50);
            const settled = await Promise.allSettled([long(), launch(7), launch(0), queue.read(x)]);
            await launch(1);
            return settled.map(
              ({ reason }) =>
                reason && [reason.code, reason.routine, reason.message.includes('of add')],
            );
          },
          { env: faulty({ [fault]: 7, 'lose-callbacks': true, log }) },
        );
        const blame = ['clEnqueueNDRangeKernel', true];
        assert.deepEqual(outcomes, [
          null,
          ['CL_OUT_OF_RESOURCES', ...blame],
          [ABANDONED, ...blame],
          [ABANDONED, ...blame],
        ]);
        assert.ok(lines().includes('lost callback'));
      });
    }

    it('never hands out memory that it failed to clear or upload', async () => {
      await inChild(
        async ({ setUp, rejects, assertSameBytes, noise, MiB }) => {
          const { context, queue } = await setUp();
          for (const [buffer, routine, expected] of [
            [context.createBuffer(MiB), /clEnqueueFillBuffer/, new Uint8Array(MiB)],
            [context.createBuffer(noise(9 * MiB)), /clEnqueueWriteBuffer/, noise(9 * MiB)],
          ]) {
            await rejects(queue.read(buffer, { byteLength: 4 }), 'CL_OUT_OF_RESOURCES', routine);
            assertSameBytes(await queue.read(buffer), expected);
          }
        },
        { env: faulty({ 'failing-fills': 1, 'failing-writes': 1, discrete: true }) },
      );
    });

    it('reports a failed upload once, where one of its users waits for another', async () => {
      await inChild(
        async (tools) => {
          const shared = await tools.setUp();
          const { context, queue, add } = shared;
          const long = await tools.longKernel(shared, 50);
          const x = context.createBuffer(tools.noise(9 * tools.MiB));
          long();
          await tools.sleep(5);
          const waitFor = queue.run(add, { global: 1, args: [x, 1] });
          const read = context.createQueue().read(x, { byteLength: 4, waitFor });
          // So that JS hears of both failures at once.
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
          await tools.assert.rejects(read, /clEnqueueWriteBuffer/);
        },
        { env: faulty({ 'failing-writes': 1, discrete: true }) },
      );
    });

    it('tells launches that shared an event from the one that was refused', async () => {
      const { log, lines } = driverLog();
      const { statuses, sum } = await inChild(
        async ({ cl, range }) => {
          const context = await cl.createContext();
          const { queue } = context;
          const program = await context.build(`kernel void count(global int *x) { x[0]++; }
            kernel void also(global int *x) { if (!get_global_id(0)) x[0]++; }`);
          const [count, also] = ['count', 'also'].map((name) => program.kernel(name));
          const x = context.createBuffer(range(1));
          await queue.run(count, { global: 1, args: [x] });
          const launches = Array.from({ length: 5000 }, (_, i) =>
            i % 2
              ? queue.run(also, { global: 1 + (i % 3), args: [x] })
              : queue.run(count, { global: 1, offset: i === 4500 ? 7 : 0, args: [x] }),
          );
          const settled = await Promise.allSettled(launches);
          const failed = settled.filter(({ reason }) => reason).length;
          return {
            statuses: [settled.findIndex(({ reason }) => reason), failed],
            sum: (await queue.read(x))[0],
          };
        },
        { env: faulty({ platform: 'NVIDIA CUDA', 'refused-offset': 7, log }) },
      );
      assert.deepEqual([statuses, sum], [[4500, 500], 4501]);
      assert.ok(lines().includes('launch without event'));
    });
  });
});
