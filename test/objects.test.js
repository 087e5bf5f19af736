// Every method against every state of its receiver and arguments.
import fc from 'fast-check';
import * as otherCopy from '../lib/index.js';
import { inChild } from './support/processes.js';
import { isMesa, isRemote, useShared } from './support/shared.js';
import { assert, cl, collectGarbage, range, throws } from './support/tools.js';

const SOURCE =
  'kernel void look(read_only image2d_t image, sampler_t how, global int *x) { *x = 1; }';

/** One object of each class. */
async function makeObjects(api, binary) {
  const context = await api.createContext();
  const program = await context.createProgramWithBinary(binary).build();
  return {
    context,
    program,
    queue: context.createQueue(),
    kernel: program.kernel('look'),
    buffer: context.createBuffer(range(64)),
    image: context.createImage({ width: 2, height: 2 }),
    sampler: context.createSampler(),
    event: context.queue.marker().event,
    userEvent: context.createUserEvent(),
  };
}

const look = (o, args = [o.image, o.sampler, o.buffer]) =>
  o.queue.run(o.kernel, { global: 1, args });

// Each call, and the objects that it takes as arguments.
const CALLS = [
  [look, ['kernel', 'image', 'sampler', 'buffer']],
  [(o) => o.queue.read(o.buffer), ['buffer']],
  [(o) => o.queue.write(o.image, range(4)), ['image']],
  [(o) => o.queue.copy(o.image, o.buffer), ['image', 'buffer']],
  [(o) => o.queue.fill(o.buffer, 1), ['buffer']],
  [(o) => o.queue.map(o.buffer), ['buffer']],
  [(o) => o.queue.migrate([o.buffer, o.image]), ['buffer', 'image']],
  [(o) => o.queue.marker({ waitFor: [o.event] }), ['event']],
  [(o) => o.queue.barrier({ waitFor: o.event }), ['event']],
  [(o) => o.context.createImage({ width: 2, buffer: o.buffer }), ['buffer']],
];

// These have no images over a buffer.
const callsFor = (context) => (isMesa(context) || isRemote(context) ? CALLS.slice(0, -1) : CALLS);

function membersOf(object) {
  const members = [];
  for (
    let at = Object.getPrototypeOf(object);
    at !== Object.prototype;
    at = Object.getPrototypeOf(at)
  ) {
    for (const [name, { get, value }] of Object.entries(Object.getOwnPropertyDescriptors(at))) {
      if (name !== 'constructor') members.push([name, get ?? value]);
    }
  }
  return members;
}

const failureOf = (action) => (async () => void (await action()))().catch((error) => error);

describe('objects', () => {
  const t = useShared();
  let binary;
  before(async () => ([binary] = await (await t.context.build(SOURCE)).getBinaries()));

  it('throws OPENCL_RELEASED from every member after a release', async () => {
    for (const [kind, object] of Object.entries(await makeObjects(cl, binary)).reverse()) {
      object[Symbol.dispose]();
      object.release();
      assert.equal(object.released, true);
      for (const [name, member] of membersOf(object).filter(
        ([one]) => !one.startsWith('release') || one === 'releaseGL',
      )) {
        const error = await failureOf(() =>
          member.call(object, { getInfo: 1, save: 'file' }[name]),
        );
        assert.equal(error?.code, 'OPENCL_RELEASED', `${kind}.${name}: ${error}`);
      }
    }
  });

  it('throws TypeError from every member for a forged receiver', async () => {
    const objects = {
      ...(await makeObjects(cl, binary)),
      device: t.context.device,
      platform: t.context.platform,
    };
    const foreign = await makeObjects(otherCopy, binary);
    for (const [kind, object] of Object.entries(objects)) {
      const forgeries = [
        undefined,
        7,
        {},
        Object.create(object),
        new Proxy(object, {}),
        foreign[kind],
      ];
      for (const [name, member] of membersOf(object)) {
        for (const forgery of forgeries) {
          const error = await failureOf(() =>
            member.call(forgery, { getInfo: 1, save: 'file' }[name]),
          );
          assert.ok(error instanceof TypeError, `${kind}.${name}: ${error}`);
        }
        // A sibling class may share a member, so here it only has to come back.
        if (!/^(release|wait|save)$/.test(name))
          await failureOf(() => member.call(objects.sampler));
      }
    }
  });

  it('refuses arguments that are released, foreign or of the wrong type', async () => {
    const [own, released, other, copy] = await Promise.all(
      [cl, cl, cl, otherCopy].map((api) => makeObjects(api, binary)),
    );
    Object.values(released).forEach((object) => object.release());
    for (const [call, parameters] of callsFor(t.context)) {
      assert.equal(await failureOf(() => call(own)), undefined, String(call));
      for (const name of parameters) {
        throws(
          () => call({ ...own, [name]: released[name] }),
          'OPENCL_RELEASED',
          /has been released/,
        );
        throws(
          () => call({ ...own, [name]: other[name] }),
          TypeError,
          /belongs to another context/,
        );
        for (const wrong of [copy[name], new Proxy(own[name], {}), own.program, 'text', 1]) {
          throws(() => call({ ...own, [name]: wrong }), TypeError, /^Expected /);
        }
      }
    }
  });

  it('finishes work in flight, whatever is released or collected first', async () => {
    const names = Object.keys(await makeObjects(cl, binary)).filter((name) => name !== 'userEvent');
    const property = fc.asyncProperty(fc.shuffledSubarray(names), async (order) => {
      let objects = await makeObjects(cl, binary);
      const gate = objects.userEvent;
      objects.queue.marker({ waitFor: gate });
      const work = callsFor(t.context)
        .filter(([call]) => !String(call).includes('.map('))
        .map(([call]) => call(objects));
      const read = objects.queue.read(objects.buffer, { byteLength: 8 });
      for (const name of order) objects[name].release();
      objects = undefined;
      await collectGarbage();
      gate.complete();
      await Promise.all(work);
      assert.deepEqual([...(await read)], [1, 1]);
    });
    await fc.assert(property, { seed: 1, numRuns: 12 });
  });

  it('survives getters that release things or enqueue in mid-call', async () => {
    for (const name of ['queue', 'kernel', 'image', 'sampler', 'context']) {
      const o = await makeObjects(cl, binary);
      const args = Object.defineProperty([o.image, o.sampler, null], 2, {
        get: () => (o[name].release(), o.buffer),
      });
      assert.equal(
        (await failureOf(() => look(o, args)))?.code,
        name === 'context' ? undefined : 'OPENCL_RELEASED',
      );
    }
    const [x, y] = [range(1), range(1)].map((data) => t.context.createBuffer(data));
    const args = Object.defineProperty([x, 0], 1, {
      get: () => (t.queue.run(t.add, { global: 1, args: [y, 20] }), 1),
    });
    t.queue.run(t.add, { global: 1, args });
    assert.deepEqual([...(await t.queue.read(x)), ...(await t.queue.read(y))], [1, 20]);
  });

  it('matches a plain JS model over random sequences of calls', async () => {
    const LENGTH = 8;
    const [slot, at] = [fc.nat(2), fc.nat(LENGTH + 1)];
    const steps = fc.array(
      fc.record({
        call: fc.constantFrom(
          'create',
          'release',
          'write',
          'fill',
          'copy',
          'add',
          'read',
          'map',
          'finish',
        ),
        ...{ a: slot, b: slot, start: at, count: at, value: fc.nat(99), queue: fc.nat(1) },
      }),
      { maxLength: 60, size: 'max' },
    );
    const queues = [
      t.queue,
      t.context.createQueue({ outOfOrder: t.context.device.queueProperties.has('out-of-order') }),
    ];

    const property = fc.asyncProperty(steps, async (sequence) => {
      const create = () => ({
        real: t.context.createBuffer({ type: Int32Array, length: LENGTH }),
        model: new Int32Array(LENGTH),
      });
      const slots = [create(), create(), create()];
      const checks = [];
      let waitFor = [];
      for (const { call, a, b, start, count, value, queue: index } of sequence) {
        const [{ real, model }, other, queue] = [slots[a], slots[b], queues[index]];
        const bytes = { byteOffset: start * 4, byteLength: count * 4, waitFor };
        const part = model.subarray(start, start + count);
        const expectPart = (promise, expected = part.slice()) => (
          checks.push(promise.then((got) => assert.deepEqual(got, expected))),
          promise
        );
        const enqueue = {
          write: () => [
            queue.write(real, new Int32Array(count).fill(value), bytes),
            part.fill(value),
          ],
          fill: () => [queue.fill(real, value, bytes), part.fill(value)],
          copy: () => [
            queue.copy(real, other.real, {
              sourceByteOffset: start * 4,
              byteLength: count * 4,
              waitFor,
            }),
            other.model.set(part),
          ],
          add: () => [
            queue.run(t.add, { global: LENGTH, args: [real, value], waitFor }),
            model.forEach((_, i) => (model[i] += value)),
          ],
          read: () => [expectPart(queue.read(real, bytes))],
          async map() {
            const { data, unmap } = await queue.map(real, bytes);
            assert.deepEqual(data, part);
            data[0] = part[0] = value;
            return [unmap()];
          },
        }[call];

        const outside = call !== 'add' && start + count > LENGTH;
        const refused =
          outside ||
          (call === 'map' && count === 0) ||
          (call === 'copy' && a === b && start < count);
        if (call === 'create') slots[a] = create();
        else if (call === 'release') real.release();
        else if (call === 'finish') await queue.finish();
        else if (real.released || (call === 'copy' && other.real.released))
          assert.equal((await failureOf(enqueue)).code, 'OPENCL_RELEASED');
        else if (refused) assert.ok((await failureOf(enqueue)) instanceof RangeError);
        else [waitFor] = await enqueue();
      }
      await Promise.all(checks);
      for (const { real, model } of slots) {
        if (!real.released) assert.deepEqual(await t.queue.read(real, { waitFor }), model);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });

  it('refuses to be cloned', async () => {
    for (const object of Object.values(await makeObjects(cl, binary))) {
      assert.throws(() => structuredClone({ object }), /belongs to the thread that made it/);
    }
  });

  it('cannot be crashed by calling the addon with arbitrary numbers', async () => {
    const answered = await inChild(async (tools, path) => (await import(path)).fuzz(tools), {
      input: new URL('support/fuzz.js', import.meta.url).href,
      abrupt: true,
    });
    for (const [call, count] of Object.entries(answered))
      assert.ok(count > 0, `no ${call} was valid`);
  });
});
