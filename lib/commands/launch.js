import { BufferState } from '../objects/buffer.js';
import { KernelState } from '../objects/kernel.js';
import { checkOptions, checkSize, checkSizes, listOf, typeError } from '../backend/checks.js';
import { native } from '../backend/native.js';
import { stateOf } from '../backend/resource.js';
import { binderFor, untypedBinder } from './arguments.js';
import { beginCommand, checkWaits, Command } from './enqueue.js';

/**
 * @import { Buffer, SVMBuffer } from '../objects/buffer.js'
 * @import { Image } from '../objects/image.js'
 * @import { Pipe } from '../objects/pipe.js'
 * @import { CommandQueue } from '../objects/queue.js'
 * @import { Sampler } from '../objects/sampler.js'
 * @import { Bytes } from '../backend/checks.js'
 * @import { LocalMemory, TypedValue } from '../backend/values.js'
 * @import { QueueState, WaitOptions } from './enqueue.js'
 * @import { Packet } from './packet.js'
 * @import { Sizes } from './places.js'
 *
 * @typedef {number | bigint | readonly (number | bigint)[] | Bytes | TypedValue | LocalMemory |
 *   null |
 *   Buffer<any> | SVMBuffer<any> | Image<any> | Sampler | Pipe | CommandQueue} Argument
 *
 * @typedef {object} LaunchOptions
 * @property {Sizes} global
 * @property {Sizes} [local]
 * @property {Sizes} [offset]
 * @property {readonly Argument[] | Record<string, Argument>} [args] By position or by name.
 * @property {readonly SVMBuffer<any>[]} [svmPointers] Reached through pointers stored in memory.
 * @typedef {LaunchOptions & WaitOptions} RunOptions
 */

const RUN_OPTIONS = ['global', 'args', 'local', 'offset', 'waitFor', 'svmPointers'];
/** @type {readonly unknown[]} */
const NONE = [];

/**
 * Adds three words, and gives the number of dimensions.
 * @param {Packet} packet
 * @param {unknown} value
 * @param {string} name
 * @param {number} least
 * @param {number} padding
 */
function addSizes(packet, value, name, least, padding) {
  if (typeof value === 'number') {
    packet
      .add(checkSize(value, name, least))
      .add(padding)
      .add(padding);
    return 1;
  }
  const sizes = checkSizes(value, name, least);
  packet
    .add(sizes[0])
    .add(sizes[1] ?? padding)
    .add(sizes[2] ?? padding);
  return sizes.length;
}

/**
 * @param {Packet} packet
 * @param {unknown} value
 * @param {string} name
 * @param {number} least
 * @param {number} dimensions
 */
function addOptionalSizes(packet, value, name, least, dimensions) {
  if (value === undefined) return void packet.add(0).add(0).add(0);
  const given = addSizes(packet, value, name, least, least);
  if (given !== dimensions) {
    throw new RangeError(
      `Expected ${name} to have the ${dimensions} dimensions of global but it has ${given}`,
    );
  }
}

/** @param {KernelState} kernel */
function signatureOf({ name, parameters }) {
  return `${name}(${parameters?.map((one) => `${one.type} ${one.name}`).join(', ') ?? '...'})`;
}

/** @param {KernelState} kernel @param {unknown} args @returns {readonly unknown[]} */
function inOrder(kernel, args) {
  if (Array.isArray(args)) {
    if (args.length === kernel.parameterCount) return args;
    throw new TypeError(
      `Expected ${kernel.parameterCount} arguments for ${signatureOf(kernel)} but received ${args.length}`,
    );
  }
  if (typeof args !== 'object' || !args || Symbol.iterator in args) {
    throw typeError('an array, or an object keyed by parameter name,', 'args', args);
  }
  const { parameters } = kernel;
  if (!parameters)
    throw new TypeError(`${kernel.name} has no signature, so its arguments must be an array`);
  for (const key in args) {
    if (!parameters.some(({ name }) => name === key)) {
      throw new TypeError(`Unknown argument '${key}' for ${signatureOf(kernel)}`);
    }
  }
  return parameters.map(({ name }) => {
    if (!(name in args))
      throw new TypeError(`Missing argument '${name}' for ${signatureOf(kernel)}`);
    return Reflect.get(args, name);
  });
}

/** @param {KernelState} kernel */
const makeBinders = ({ name, parameters, parameterCount }) =>
  parameters?.map((parameter) => binderFor(parameter, name)) ??
  Array.from({ length: parameterCount }, (_, index) => untypedBinder(index, name));

/** @param {QueueState} queue @param {unknown} target @param {RunOptions} options */
export function run(queue, target, options) {
  const kernel = stateOf(target, KernelState, 'kernel');
  const {
    global,
    local,
    offset,
    args = NONE,
    waitFor,
    svmPointers,
  } = checkOptions(options, RUN_OPTIONS);
  const waits = checkWaits(queue, waitFor);
  const packet = beginCommand(queue.handle, waits).add(kernel.handle);

  const dimensionsAt = packet.add(0).wordCount - 1;
  const dimensions = addSizes(packet, global, 'global', 0, 1);
  packet.words[dimensionsAt] = dimensions;
  addOptionalSizes(packet, local, 'local', 1, dimensions);
  addOptionalSizes(packet, offset, 'offset', 0, dimensions);

  const values = inOrder(kernel, args);
  const binders = (kernel.binders ??= makeBinders(kernel));
  for (let i = 0; i < binders.length; i++) binders[i](packet, values[i]);
  const indirect = svmPointers === undefined ? NONE : listOf(svmPointers);
  packet.add(indirect.length);
  for (const memory of indirect) packet.add(stateOf(memory, BufferState, 'svmPointers').handle);

  const handle = native.launch(packet.end(), packet.bytes, binders.length, packet.byteCount);
  const command = new Command(handle, 'run', queue, waits);
  command.label = kernel.name;
  command.onEnd = kernel.afterLaunch;
  return command.expose();
}
