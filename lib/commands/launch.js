import { checkOptions, checkSize, checkSizes, listOf, typeError } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { stateOf } from '../backend/resource.js';
import { KernelState } from '../state/kernel.js';
import { BufferState } from '../state/memory.js';
import { binderFor, untypedBinder } from './arguments.js';
import { enqueue, WAIT_OPTIONS } from './enqueue.js';
import { Packet } from './packet.js';

/**
 * @import { Buffer, SVMBuffer } from '../objects/buffer.js'
 * @import { Image } from '../objects/image.js'
 * @import { Pipe } from '../objects/pipe.js'
 * @import { CommandQueue } from '../objects/queue.js'
 * @import { Sampler } from '../objects/sampler.js'
 * @import { Bytes } from '../backend/checks.js'
 * @import { LocalMemory, TypedValue } from '../backend/values.js'
 * @import { QueueState } from '../state/queue.js'
 * @import { WaitOptions } from './enqueue.js'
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

const RUN_OPTIONS = ['global', 'args', 'local', 'offset', 'svmPointers', ...WAIT_OPTIONS];
const SUGGEST_OPTIONS = RUN_OPTIONS.filter((name) => name !== 'local');
/** @type {readonly unknown[]} */
const NONE = [];

/**
 * Gives the number of dimensions.
 * @param {Packet} packet @param {number} field @param {unknown} value @param {string} name
 * @param {number} least @param {number} padding
 */
function setSizes(packet, field, value, name, least, padding) {
  if (typeof value === 'number') {
    packet.setSizes(field, checkSize(value, name, least), padding, padding);
    return 1;
  }
  const sizes = checkSizes(value, name, least);
  packet.setSizes(field, sizes[0], sizes[1] ?? padding, sizes[2] ?? padding);
  return sizes.length;
}

/**
 * @param {Packet} packet @param {number} field @param {unknown} value @param {string} name
 * @param {number} least
 */
function setOptionalSizes(packet, field, value, name, least) {
  if (value === undefined) return void packet.setSizes(field, 0, 0, 0);
  const given = setSizes(packet, field, value, name, least, least);
  const dimensions = packet.words[C.PACKET_DIMENSIONS];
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

/**
 * @param {QueueState} queue @param {'run' | 'suggest-local-size'} type @param {KernelState} kernel
 * @param {Partial<RunOptions>} given
 */
function launch(queue, type, kernel, given) {
  const { global, local, offset, args = NONE, svmPointers } = given;
  const packet = Packet.begin().set(C.PACKET_SUBJECT, kernel.handle);
  packet.set(C.PACKET_DIMENSIONS, setSizes(packet, C.PACKET_EXTENT, global, 'global', 0, 1));
  setOptionalSizes(packet, C.PACKET_LOCAL, local, 'local', 1);
  setOptionalSizes(packet, C.PACKET_OFFSET, offset, 'offset', 0);

  const values = inOrder(kernel, args);
  const binders = (kernel.binders ??= makeBinders(kernel));
  for (let i = 0; i < binders.length; i++) binders[i](packet, values[i]);
  packet.set(C.PACKET_ARGUMENT_COUNT, binders.length);
  if (svmPointers !== undefined) {
    packet.addMemory(
      listOf(svmPointers).map((one) => stateOf(one, BufferState, 'svmPointers').handle),
    );
  }
  const command = enqueue(queue, type, packet, given);
  command.subject = kernel.name;
  return command;
}

/** @param {QueueState} queue @param {unknown} target @param {RunOptions} options */
export function run(queue, target, options) {
  const kernel = stateOf(target, KernelState, 'kernel');
  const command = launch(queue, 'run', kernel, checkOptions(options, RUN_OPTIONS));
  command.onSuccess = kernel.afterLaunch;
  return command;
}

/** @param {QueueState} queue @param {unknown} target @param {Omit<RunOptions, 'local'>} options */
export function suggestLocalSize(queue, target, options) {
  const kernel = stateOf(target, KernelState, 'kernel');
  const given = checkOptions(options, SUGGEST_OPTIONS);
  const command = launch(queue, 'suggest-local-size', kernel, given);
  command.onSuccess = ({ local }) => (command.value = local);
  return command;
}
