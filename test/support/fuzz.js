// Calls the addon directly, with valid requests in which a few numbers are replaced at random.
import * as C from '../../lib/backend/constants.js';
import { native } from '../../lib/backend/native.js';
import { peekState } from '../../lib/backend/resource.js';
import { nextTurn, tasks } from '../../lib/backend/tasks.js';
import { COMMAND_TYPES } from '../../lib/commands/enqueue.js';
import { Packet } from '../../lib/commands/packet.js';
import * as cl from '../../lib/index.js';

const EDGES = [0, 0, 1, 1, 2, 3, 4, 16, 255, 2 ** 53 - 1, -1, NaN, 0.5];

/** Gives how many calls of each kind were answered without an error. */
export async function fuzz({ range }, seed = 1) {
  const pick = (list) => list[(seed = (seed * 48271) % 0x7fffffff) % list.length];
  const context = await cl.createContext();
  // It touches no memory, so any size is safe.
  const program = await context.build(
    'kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(global int *x, int n) {}',
  );
  const objects = [
    ...[context, context.device, program, program.kernel('k'), context.queue],
    context.createQueue({
      profiling: context.device.queueProperties.has('profiling'),
      outOfOrder: context.device.queueProperties.has('out-of-order'),
    }),
    ...[
      context.createBuffer(range(64)),
      context.createBuffer(range(64)),
      context.createImage({ width: 4, height: 4 }),
    ],
  ];
  const handles = objects.map((object) => peekState(object).handle);
  const [inContext, device, built, kernel, inOrder, outOfOrder, x, y] = handles;
  const recent = Array(16).fill(0);

  function command(type) {
    const place = (handle) => ({ handle, origin: [0, 0, 0], rowPitch: 0, slicePitch: 0 });
    const packet = Packet.begin(pick([0, 1, C.FLAG_READS, C.FLAG_FOLLOWS_ALL]))
      .set(C.PACKET_TYPE, COMMAND_TYPES[type])
      .set(C.PACKET_QUEUE, pick([inOrder, outOfOrder]))
      .set(C.PACKET_SUBJECT, kernel)
      .set(C.PACKET_DIMENSIONS, 1)
      .setExtent([16, 1, 1])
      .setPlace(C.PACKET_SOURCE, place(type === 'write' ? 0 : x))
      .setPlace(C.PACKET_TARGET, place(type === 'read' ? 0 : y));
    packet.add(C.ARGUMENT_POINTER).add(x).addValue(4);
    packet.set(C.PACKET_ARGUMENT_COUNT, 2).addMemory(type === 'migrate' ? [x] : []);
    packet.add(pick(recent)).set(C.PACKET_WAIT_COUNT, pick([0, 0, 1]));
    return ['enqueue', packet.words.slice(0, packet.wordCount)];
  }

  const types = ['run', 'read', 'write', 'copy', 'fill', 'map', 'migrate', 'marker', 'barrier'];
  const requests = {
    ...Object.fromEntries(types.map((type) => [type, () => command(type)])),
    abort: () => ['cancel', [pick(recent), pick(recent)]],
    createBuffer: () => ['createBuffer', [inContext, 1, 16, pick([0, 1, 2, 3]), 0, 0]],
    createSubBuffer: () => ['createSubBuffer', [x, 0, 0, 16]],
    createKernel: () => ['createKernel', [built, 0]],
    info: () => ['info', [x, C.CL_MEM_SIZE, 0, 0, 0, 0]],
  };
  const build = () => [
    'startBuild',
    [inContext, 1, device, C.FORM_SOURCE, C.BUILD_STEP_BUILD, 1, 1, 1, 16, 0],
  ];

  const answered = Object.fromEntries([...Object.keys(requests), 'build'].map((name) => [name, 0]));
  for (let round = 0; round < 40_000; round++) {
    // Builds are slow.
    const name = round % 2000 === 0 ? 'build' : pick(Object.keys(requests));
    const [method, numbers] = (requests[name] ?? build)();
    const words = Float64Array.from(numbers);
    for (let left = pick([0, 1, 1, 2, 4]); left > 0; left--) {
      words[pick([...words.keys()])] = pick(pick([EDGES, EDGES, handles, recent]));
    }
    // A launch of 2^53 work-items is valid, and would not end.
    if (words[C.PACKET_TYPE] % C.COMMAND_TYPES < 1 && method === 'enqueue') {
      for (let axis = 0; axis < 3; axis++) words[C.PACKET_EXTENT + axis] %= 8;
    }
    const bytes = new Uint8Array(pick([0, 16, 16, 16, 256])).fill(32);
    try {
      const given = pick([words, words, words, words, words, words, words.subarray(0, 3), 7]);
      const result = native[method](given, bytes, '', '', '');
      answered[name]++;
      if (method.startsWith('create')) native.release(result);
      if (method === 'enqueue' || method === 'startBuild') {
        recent[round % 16] = result;
        tasks.set(result, { end: (outcome) => native.release(outcome?.value?.handle ?? 0) });
      }
    } catch (error) {
      if (!(error instanceof Error)) throw error;
    }
    // The package hears of ends only while it has a task of its own.
    if (round % 64 === 0) await nextTurn();
  }
  native.cancel(Float64Array.from(tasks.keys()));
  return objects.length && answered;
}
