import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { driverLog, faulty, faultyWithThreads } from './support/faulty.js';
import { inChild, startScenario, tempFolder } from './support/processes.js';
import { ACTIONS, compareWithModel } from './support/queue-model.js';
import { useShared } from './support/shared.js';
import { ABANDONED, assert, MiB, range, rejects, throws } from './support/tools.js';

const rejectsWith = (promise, { reason }) => assert.rejects(promise, (error) => error === reason);

describe('cancelling', () => {
  const t = useShared();

  it('rejects every kind of command at once, and none of them runs', async () => {
    const x = t.context.createBuffer(range(2));
    const large = t.context.createBuffer(9 * MiB);
    const into = Int32Array.of(9, 9);
    const all = (options) => [
      t.queue.run(t.add, { global: 1, args: [x, 5], ...options }),
      t.queue.read(x, { into, ...options }),
      t.queue.write(x, into, options),
      t.queue.write(large, new Uint8Array(9 * MiB).fill(1), options),
      t.queue.copy(large, x, { byteLength: 8, ...options }),
      t.queue.fill(x, 5, options),
      t.queue.map(x, options),
      t.queue.migrate(x, options),
      t.queue.marker(options),
      t.queue.barrier(options),
      t.queue.finish({ signal: options.signal }),
    ];
    const controller = new AbortController();
    const { signal } = controller;
    const never = t.context.createUserEvent();
    const waiting = all({ signal, waitFor: never });
    controller.abort(new Error('why'));
    for (const command of [...waiting, ...all({ signal })]) {
      assert.deepEqual([command.event.status, t.queue.pending], ['failed', 0]);
      await rejectsWith(command, signal);
    }
    const [first] = await t.queue.read(large, { byteLength: 1 });
    assert.deepEqual(
      [await t.queue.read(x), [...into], first, x.mapCount],
      [range(2), [9, 9], 0, 0],
    );
    for (const other of [controller, { aborted: false }]) {
      throws(() => t.queue.marker({ signal: other }), TypeError, /an AbortSignal for signal/);
    }
    never.release();
  });

  it('takes only those with it that use bytes which it could have written', async () => {
    const { context, queue } = t;
    const step = context.device.memBaseAddrAlign / 8;
    const whole = context.createBuffer({ type: Int32Array, byteLength: 2 * step });
    const [low, high] = [0, step].map((byteOffset) =>
      whole.subBuffer({ byteOffset, byteLength: step }),
    );
    const [input, readOnly] = [{}, { access: 'read' }].map((how) =>
      context.createBuffer(range(1), how),
    );
    const [gate, controller] = [context.createUserEvent(), new AbortController()];
    const options = { global: 1, signal: controller.signal, waitFor: gate };
    queue.run(t.accumulate, { args: [input, low], ...options });
    queue.run(t.add, { args: [readOnly, 0], ...options });
    const spared = [high, input, readOnly].map((buffer) => queue.read(buffer));
    spared.push(queue.read(whole, { byteOffset: step }), queue.finish());
    const taken = [queue.read(whole), context.createQueue().read(low, { waitFor: gate })];
    controller.abort();
    await Promise.all([...spared, ...taken.map((one) => rejects(one, ABANDONED, /was cancelled/))]);
    gate.release();
  });

  for (const outOfOrder of [false, true]) {
    const kind = outOfOrder ? 'an out-of-order' : 'an in-order';
    it(`keeps ${kind} queue behind a barrier, one of whose waits was cancelled`, async function () {
      const { context } = t;
      if (outOfOrder && !context.device.queueProperties.has('out-of-order')) this.skip();
      const [gate, controller] = [context.createUserEvent(), new AbortController()];
      const [x, queue] = [context.createBuffer(range(1)), context.createQueue({ outOfOrder })];
      const filling = t.queue.fill(x, 7, { waitFor: gate });
      const barrier = queue.barrier({
        waitFor: [filling, t.queue.marker({ signal: controller.signal })],
      });
      const read = queue.read(x);
      controller.abort();
      await rejects(barrier, ABANDONED, /was cancelled/);
      await sleep(20);
      gate.complete();
      assert.deepEqual([...(await read)], [7]);
    });
  }

  it('orders nothing by a barrier whose signal was aborted already', async function () {
    if (!t.context.device.queueProperties.has('out-of-order')) this.skip();
    const [gate, queue] = [
      t.context.createUserEvent(),
      t.context.createQueue({ outOfOrder: true }),
    ];
    const held = queue.marker({ waitFor: gate });
    queue.barrier({ signal: AbortSignal.abort() });
    await queue.read(t.context.createBuffer(4));
    gate.complete();
    await held;
  });

  it('passes a failure and its cause through commands that were cancelled', async () => {
    await inChild(async ({ setUp, assert, sleep }) => {
      const { context } = await setUp();
      for (const outOfOrder of [false, context.device.queueProperties.has('out-of-order')]) {
        const queue = context.createQueue({ outOfOrder });
        const [gate, early, late] = [
          context.createUserEvent(),
          ...[0, 1].map(() => new AbortController()),
        ];
        const first = queue.marker({ waitFor: gate });
        if (!outOfOrder) first.catch(() => late.abort());
        queue.finish({ signal: early.signal });
        early.abort();
        for (let i = 0; i < (outOfOrder ? 0 : 3000); i++) queue.marker({ signal: late.signal });
        const last = queue.finish();
        gate.fail();
        await assert.rejects(last, ({ cause }) => cause.code === 'OPENCL_USER_EVENT_FAILED');
        await sleep(5);
      }
    });
  });

  it('leaves a mapping open for an aborted signal, and ends it if the abort comes later', async () => {
    const x = t.context.createBuffer(range(1));
    const { data, unmap } = await t.queue.map(x);
    await assert.rejects(unmap({ signal: AbortSignal.abort() }), { name: 'AbortError' });
    data[0] = 4;
    const [never, controller] = [t.context.createUserEvent(), new AbortController()];
    const unmapping = unmap({ waitFor: never, signal: controller.signal });
    controller.abort();
    await rejectsWith(unmapping, controller.signal);
    assert.deepEqual([...(await t.queue.read(x)), x.mapCount], [4, 0]);
    never.release();
  });

  it('drops the result of what the driver has, and keeps from it what can wait', async () => {
    await inChild(
      async ({ setUp, assert, holdQueue, range, sleep, noise, assertSameBytes, MiB }) => {
        const shared = await setUp();
        const { context, queue, add } = shared;
        const x = context.createBuffer(range(1));
        let controller = new AbortController();
        const end = await holdQueue(shared, queue, { signal: controller.signal });
        await sleep(5);
        queue.run(add, { global: 1, args: [x, 1], signal: controller.signal });
        await sleep(20);
        controller.abort();
        const finished = queue.finish();
        assert.equal(await Promise.race([finished, sleep(20, 'waits')]), 'waits');
        await assert.rejects(end(), { name: 'AbortError' });
        assert.equal((await queue.read(x))[0], 0);

        // These have ended in the driver, and JS has not heard of it.
        controller = new AbortController();
        const [into, y] = [Int32Array.of(9), context.createBuffer(range(1))];
        queue.read(x, { into, signal: controller.signal });
        queue.map(y, { signal: controller.signal });
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
        controller.abort();
        await context.createQueue().fill(y, 3);
        assert.deepEqual([into[0], y.mapCount, ...(await queue.read(y))], [9, 0, 3]);

        // In the middle of its pieces.
        const [data, large] = [noise(40 * MiB), context.createBuffer(noise(40 * MiB))];
        controller = new AbortController();
        const copy = new Uint8Array(data.length);
        queue.read(large, { into: copy, signal: controller.signal });
        while (!copy[1]) await new Promise(setImmediate);
        controller.abort();
        const before = copy.slice();
        assertSameBytes(await queue.read(large), data);
        assertSameBytes(copy, before);
        assert.equal(copy.at(-2), 0);
      },
      { env: faultyWithThreads() },
    );
  });

  it('lets a script end whose kernel hangs, with no unhandled rejection', async () => {
    const { code, stderr } = await startScenario(
      async ({ setUp, holdQueue }) => {
        const shared = await setUp();
        shared.context.lost.then(() => process.exit(1));
        const controller = new AbortController();
        globalThis.kept = await holdQueue(shared, shared.queue, { signal: controller.signal });
        controller.abort();
      },
      { env: faulty(), abrupt: true, timeout: 30_000 },
    );
    assert.equal(code, 0, stderr);
  });

  for (const hasCache of [false, true]) {
    it(`rejects builds at once, and spares the driver those that wait${hasCache ? ', with a cache' : ''}`, async () => {
      const { log, lines } = driverLog();
      await inChild(
        async ({ cl, assert, fs, sleep }, path) => {
          const context = await cl.createContext();
          const source = 'kernel void f() {}';
          const [program, object] = [source, source].map((text) => context.createProgram(text));
          const controller = new AbortController();
          const { signal } = controller;
          const builds = [context.build(source, { signal })];
          while (!fs.readFileSync(path, 'utf8').includes('build begins')) await sleep(2);
          builds.push(context.build(source, { signal }), program.build({ signal }));
          const kept = context.build(source);
          await sleep(20);
          controller.abort();
          builds.push(
            object.compile({ signal }),
            context.link([object], { signal }),
            context.buildFile('missing.cl', { signal }),
            context.loadProgram('missing', { signal }),
          );
          for (const { reason } of await Promise.allSettled(builds))
            assert.equal(reason, signal.reason);
          assert.doesNotMatch(fs.readFileSync(path, 'utf8'), /build ends/);
          assert.deepEqual([(await kept).kernelNames, program.buildStatus], [['f'], 'none']);
        },
        {
          input: log,
          env: {
            ...faulty({ 'build-ms': 700, platform: 'Other', log }),
            ...(hasCache && { NODE_OPENCL_CACHE_DIR: tempFolder() }),
          },
        },
      );
      assert.equal(lines().filter((line) => line === 'source').length, hasCache ? 1 : 2);
    });
  }

  it('finds who is affected among many ranges, as a scan of them all does', async () => {
    const span = fc.record({
      byteOffset: fc.nat(200),
      byteLength: fc.integer({ min: 1, max: 12 }),
    });
    const step = fc.record({ at: fc.nat(2), span, writes: fc.boolean() });
    const buffers = [0, 1, 2].map(() => t.context.createBuffer(256));
    const overlap = ({ at, span: a }, { at: other, span: b }) =>
      at === other &&
      a.byteOffset < b.byteOffset + b.byteLength &&
      b.byteOffset < a.byteOffset + a.byteLength;
    const property = fc.asyncProperty(
      fc.array(step, { maxLength: 80, size: 'max' }),
      async (steps) => {
        const [gate, controller] = [t.context.createUserEvent(), new AbortController()];
        t.queue.marker({ waitFor: gate });
        const commands = steps.map(({ at, span, writes }) =>
          writes
            ? t.queue.fill(buffers[at], Uint8Array.of(1), { ...span, signal: controller.signal })
            : t.queue.read(buffers[at], span),
        );
        controller.abort();
        assert.deepEqual(
          commands.map(({ event }) => event.status === 'failed'),
          steps.map(
            (one, i) =>
              one.writes ||
              steps.slice(0, i).some((earlier) => earlier.writes && overlap(one, earlier)),
          ),
        );
        gate.complete();
        await t.queue.finish();
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it('matches a plain JS model over random commands, waits, failures and aborts', async () => {
    const step = fc.record({
      action: fc.constantFrom(...Object.keys(ACTIONS), 'marker', 'barrier', 'abort'),
      ...{ queue: fc.nat(2), a: fc.nat(2), b: fc.nat(2), value: fc.nat(99) },
      signal: fc.nat(5),
      gate: fc.nat(24),
      waits: fc.array(fc.nat(), { maxLength: 2 }),
    });
    const outcomes = new Set();
    const property = fc.asyncProperty(
      fc.array(step, { maxLength: 40, size: 'max' }),
      fc.boolean(),
      async (steps, isHeld) => {
        for (const outcome of await compareWithModel(t, steps, isHeld)) outcomes.add(outcome);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.TEST_ROUNDS ?? 200) });
    assert.deepEqual([...outcomes].sort(), ['aborted', 'cancelled', 'done', 'failed']);
  });
});
