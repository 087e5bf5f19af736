import { checkFlag, checkOptions, checkSize } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { number } from '../backend/info.js';
import { checkLabel, withLabels } from '../backend/labels.js';
import { native, words } from '../backend/native.js';
import { info, peekState, Resource, stateOf } from '../backend/resource.js';
import { isTracing } from '../backend/trace.js';
import { copy, fill, handOver } from '../commands/device-memory.js';
import { mark } from '../commands/enqueue.js';
import { run, suggestLocalSize } from '../commands/launch.js';
import { map } from '../commands/map.js';
import { read, write } from '../commands/transfer.js';
import { QueueState } from '../state/queue.js';
import { deviceHandle, DeviceState, rootOf } from './device.js';
import { withEvent } from './event.js';
import { createMapping } from './mapping.js';

/**
 * @import { Command } from '../commands/command.js'
 * @import { CopyOptions, MigrateOptions } from '../commands/device-memory.js'
 * @import { WaitOptions } from '../commands/enqueue.js'
 * @import { RunOptions } from '../commands/launch.js'
 * @import { MapOptions } from '../commands/map.js'
 * @import { SignalOptions } from '../backend/signals.js'
 * @import { Mapping } from './mapping.js'
 * @import { RangeOptions, TransferOptions } from '../commands/transfer.js'
 * @import { Bytes } from '../backend/checks.js'
 * @import { TypedValue } from '../backend/values.js'
 * @import { Buffer, SVMBuffer } from './buffer.js'
 * @import { Context } from './context.js'
 * @import { Device } from './device.js'
 * @import { Enqueued } from './event.js'
 * @import { Image, Pixels } from './image.js'
 * @import { Kernel } from './kernel.js'
 *
 * @typedef {Buffer<any> | SVMBuffer<any> | Image<any>} AnyMemory
 *
 * @typedef {object} QueueOptions
 * @property {Device} [device] The context's first, unless given.
 * @property {string} [label]
 * @property {boolean} [profiling]
 * @property {boolean} [outOfOrder]
 * @property {number} [highWaterMark] How many pending commands make `ready` wait.
 * @property {boolean} [onDevice] A queue that kernels enqueue to.
 * @property {boolean} [default] With `onDevice`: the one that `get_default_queue()` gives.
 * @property {number} [size] With `onDevice`: its size in bytes.
 */
/**
 * @template M
 * @typedef {M extends Image<infer C> ? Pixels<C> : M extends Buffer<infer T> ? T :
 *   M extends SVMBuffer<infer T> ? T : never} ArrayOf
 */

/**
 * Starts a command, and has it and its errors name the labels of what it is about.
 * @param {CommandQueue} queue @param {string} type @param {{ label?: string } | undefined} options
 * @param {unknown} subject A kernel or a memory object.
 * @param {(queue: QueueState) => Command} start @param {unknown} [source] Of a copy.
 */
function submit(queue, type, options, subject, start, source) {
  const state = stateOf(queue, QueueState);
  try {
    const command = start(state);
    command.subject ||= peekState(subject)?.label ?? '';
    return withEvent(command);
  } catch (error) {
    const { kind = '', label } = peekState(subject) ?? {};
    throw withLabels(error, [
      [type, options?.label],
      ['source', peekState(source)?.label],
      [source ? 'target' : kind, label],
      ['queue', state.label],
    ]);
  }
}

export class CommandQueue extends Resource {
  /** @returns {Context} */
  get context() {
    return stateOf(this, QueueState).context;
  }

  /** @returns {Device} */
  get device() {
    return stateOf(this, QueueState).device;
  }

  get outOfOrder() {
    return stateOf(this, QueueState).traits.outOfOrder;
  }

  get profiling() {
    return stateOf(this, QueueState).traits.profiling;
  }

  get onDevice() {
    return stateOf(this, QueueState).traits.onDevice;
  }

  /** The bytes in a device-side queue. */
  get size() {
    return stateOf(this, QueueState).traits.onDevice
      ? info(this, C.CL_QUEUE_SIZE, number)
      : undefined;
  }

  /** How many commands have not settled yet. */
  get pending() {
    return stateOf(this, QueueState).pending;
  }

  /**
   * Resolves when there is room for more commands.
   * @returns {Promise<void>}
   */
  get ready() {
    const state = stateOf(this, QueueState);
    if (state.pending < state.traits.highWaterMark) return Promise.resolve();
    if (!state.room) {
      let resolve = () => {};
      state.room = { promise: new Promise((settle) => (resolve = settle)), resolve };
    }
    return state.room.promise;
  }

  /** @param {Kernel} kernel @param {RunOptions} options @returns {Enqueued<void>} */
  run(kernel, options) {
    return submit(this, 'run', options, kernel, (queue) => run(queue, kernel, options));
  }

  /**
   * The local size that `run` would use with these options. The kernel does not run.
   * @param {Kernel} kernel @param {Omit<RunOptions, 'local'>} options
   * @returns {Enqueued<number[]>}
   */
  suggestLocalSize(kernel, options) {
    return submit(this, 'suggestion', options, kernel, (queue) =>
      suggestLocalSize(queue, kernel, options),
    );
  }

  /**
   * @template {AnyMemory} M
   * @overload
   * @param {M} source
   * @param {TransferOptions & { into?: undefined, convert?: undefined }} [options]
   * @returns {Enqueued<ArrayOf<M>>}
   */
  /**
   * @template {AnyMemory} N
   * @template R
   * @overload
   * @param {N} source
   * @param {TransferOptions & { convert: (array: ArrayOf<N>) => R }} options
   * @returns {Enqueued<R>}
   */
  /**
   * @template {Bytes} I
   * @overload
   * @param {AnyMemory} source
   * @param {TransferOptions & { into: I }} options
   * @returns {Enqueued<I>}
   */
  /** @param {AnyMemory} source @param {TransferOptions & { into?: Bytes, convert?: (array: any) => unknown }} [options] */
  read(source, options) {
    return submit(this, 'read', options, source, (queue) => read(queue, source, options));
  }

  /**
   * Leave `data` alone until the promise settles.
   * @param {AnyMemory} target @param {Bytes} data @param {TransferOptions} [options]
   * @returns {Enqueued<void>}
   */
  write(target, data, options) {
    return submit(this, 'write', options, target, (queue) => write(queue, target, data, options));
  }

  /**
   * @param {AnyMemory} source
   * @param {AnyMemory} target
   * @param {CopyOptions} [options]
   * @returns {Enqueued<void>}
   */
  copy(source, target, options) {
    return submit(
      this,
      'copy',
      options,
      target,
      (queue) => copy(queue, source, target, options),
      source,
    );
  }

  /**
   * @param {AnyMemory} target
   * @param {number | bigint | TypedValue | Bytes | readonly number[]} value An element, a pattern
   *   or a colour.
   * @param {RangeOptions & WaitOptions} [options]
   * @returns {Enqueued<void>}
   */
  fill(target, value, options) {
    return submit(this, 'fill', options, target, (queue) => fill(queue, target, value, options));
  }

  /**
   * @template {AnyMemory} M
   * @param {M} target @param {MapOptions} [options]
   * @returns {Enqueued<Mapping<ArrayOf<M>>>}
   */
  map(target, options) {
    return submit(this, 'map', options, target, (queue) => {
      const { command, type, writes } = map(queue, target, options);
      command.onSuccess = (mapped) => (command.value = createMapping(queue, mapped, type, writes));
      return command;
    });
  }

  /**
   * @param {AnyMemory | readonly AnyMemory[]} memory
   * @param {MigrateOptions} [options]
   * @returns {Enqueued<void>}
   */
  migrate(memory, options) {
    return submit(this, 'migrate', options, memory, (queue) =>
      handOver(queue, 'migrate', memory, options),
    );
  }

  /**
   * @param {AnyMemory | readonly AnyMemory[]} memory
   * @param {WaitOptions} [options]
   * @returns {Enqueued<void>}
   */
  acquireGL(memory, options) {
    return submit(this, 'acquire-gl', options, memory, (queue) =>
      handOver(queue, 'acquire-gl', memory, options),
    );
  }

  /**
   * @param {AnyMemory | readonly AnyMemory[]} memory
   * @param {WaitOptions} [options]
   * @returns {Enqueued<void>}
   */
  releaseGL(memory, options) {
    return submit(this, 'release-gl', options, memory, (queue) =>
      handOver(queue, 'release-gl', memory, options),
    );
  }

  /**
   * Ends when `waitFor` has, or without it, all earlier commands.
   * @param {WaitOptions} [options]
   * @returns {Enqueued<void>}
   */
  marker(options) {
    return submit(this, 'marker', options, null, (queue) => mark(queue, 'marker', options));
  }

  /**
   * A marker that later commands wait for.
   * @param {WaitOptions} [options]
   * @returns {Enqueued<void>}
   */
  barrier(options) {
    return submit(this, 'barrier', options, null, (queue) => mark(queue, 'barrier', options));
  }

  /**
   * Ends when all earlier commands have.
   * @param {SignalOptions & { label?: string }} [options]
   * @returns {Enqueued<void>}
   */
  finish(options) {
    return withEvent(
      mark(stateOf(this, QueueState), 'marker', checkOptions(options, ['signal', 'label'])),
    );
  }

  /** Makes a device-side queue the one that `get_default_queue()` gives. */
  makeDefault() {
    native.makeDefaultQueue(stateOf(this, QueueState).handle);
  }
}

/**
 * @param {Context} context
 * @param {number} contextHandle
 * @param {Device} usualDevice
 * @param {QueueOptions} [options]
 */
export function createQueue(context, contextHandle, usualDevice, options) {
  const given = checkOptions(options, [
    'device',
    'profiling',
    'outOfOrder',
    'highWaterMark',
    'onDevice',
    'default',
    'size',
    'label',
  ]);
  const { device = usualDevice } = given;
  const onDevice = checkFlag(given.onDevice, 'onDevice');
  const isDefault = checkFlag(given.default, 'default');
  const size = checkSize(given.size ?? 0, 'size', 0, 0xffffffff);
  if (!onDevice && (isDefault || size))
    throw new TypeError('The options default and size need onDevice: true');
  const traits = {
    outOfOrder: checkFlag(given.outOfOrder, 'outOfOrder') || onDevice,
    profiling: checkFlag(given.profiling, 'profiling'),
    onDevice,
    highWaterMark: checkSize(given.highWaterMark ?? 1024, 'highWaterMark', 1),
  };
  if (given.device !== undefined) stateOf(device, DeviceState, 'device');
  const label = checkLabel(given.label);
  const isTimed =
    traits.profiling || (isTracing && !onDevice && rootOf(device).queueProperties.has('profiling'));
  const isOnGpu = rootOf(device).type === 'gpu';
  const bits =
    (traits.outOfOrder ? C.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0) |
    (isTimed ? C.CL_QUEUE_PROFILING_ENABLE : 0) |
    (onDevice ? C.CL_QUEUE_ON_DEVICE : 0) |
    (isDefault ? C.CL_QUEUE_ON_DEVICE_DEFAULT : 0);
  const handle = native.createQueue(words(contextHandle, deviceHandle(device), bits, size));
  return new CommandQueue(
    Object.assign(new QueueState(handle, context, device, { ...traits, isTimed, isOnGpu }), {
      label,
    }),
  );
}
