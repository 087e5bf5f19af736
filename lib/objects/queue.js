import { copy, fill, handOver } from '../commands/device-memory.js';
import { checkWaits, enqueueMarker, QueueState } from '../commands/enqueue.js';
import { run } from '../commands/launch.js';
import { map } from '../commands/map.js';
import { read, write } from '../commands/transfer.js';
import { checkFlag, checkOptions, checkSize } from '../backend/checks.js';
import { number } from '../backend/info.js';
import { native, words } from '../backend/native.js';
import { info, Resource, stateOf } from '../backend/resource.js';
import { deviceHandle, DeviceState } from './device.js';

/**
 * @import { CopyOptions, MigrateOptions } from '../commands/device-memory.js'
 * @import { WaitOptions } from '../commands/enqueue.js'
 * @import { RunOptions } from '../commands/launch.js'
 * @import { MapOptions, Mapping } from '../commands/map.js'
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

/** @param {unknown} queue @param {'marker' | 'barrier'} type @param {WaitOptions} [options] */
function mark(queue, type, options) {
  const state = stateOf(queue, QueueState);
  const { waitFor } = checkOptions(options, ['waitFor']);
  const followsAll = waitFor === undefined || (Array.isArray(waitFor) && waitFor.length === 0);
  const command = enqueueMarker(state, type, checkWaits(state, waitFor), followsAll);
  if (type === 'barrier' && state.traits.outOfOrder) state.barrier = command;
  return command.expose();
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
    return stateOf(this, QueueState).traits.onDevice ? info(this, 0x1094, number) : undefined;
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
    return run(stateOf(this, QueueState), kernel, options);
  }

  /**
   * @template {AnyMemory} M
   * @overload
   * @param {M} source
   * @param {TransferOptions & { into?: undefined }} [options]
   * @returns {Enqueued<ArrayOf<M>>}
   */
  /**
   * @template {Bytes} I
   * @overload
   * @param {AnyMemory} source
   * @param {TransferOptions & { into: I }} options
   * @returns {Enqueued<I>}
   */
  /** @param {AnyMemory} source @param {TransferOptions & { into?: Bytes }} [options] */
  read(source, options) {
    return read(stateOf(this, QueueState), source, options);
  }

  /**
   * Leave `data` alone until the promise settles.
   * @param {AnyMemory} target @param {Bytes} data @param {TransferOptions} [options]
   * @returns {Enqueued<void>}
   */
  write(target, data, options) {
    return write(stateOf(this, QueueState), target, data, options);
  }

  /**
   * @param {AnyMemory} source
   * @param {AnyMemory} target
   * @param {CopyOptions} [options]
   * @returns {Enqueued<void>}
   */
  copy(source, target, options) {
    return copy(stateOf(this, QueueState), source, target, options);
  }

  /**
   * @param {AnyMemory} target
   * @param {number | bigint | TypedValue | Bytes | readonly number[]} value An element, a pattern
   *   or a colour.
   * @param {RangeOptions & WaitOptions} [options]
   * @returns {Enqueued<void>}
   */
  fill(target, value, options) {
    return fill(stateOf(this, QueueState), target, value, options);
  }

  /**
   * @template {AnyMemory} M
   * @param {M} target @param {MapOptions} [options]
   * @returns {Enqueued<Mapping<ArrayOf<M>>>}
   */
  map(target, options) {
    return map(stateOf(this, QueueState), target, options);
  }

  /**
   * @param {AnyMemory | readonly AnyMemory[]} memory
   * @param {MigrateOptions} [options]
   * @returns {Enqueued<void>}
   */
  migrate(memory, options) {
    return handOver(stateOf(this, QueueState), 'migrate', memory, options);
  }

  /**
   * @param {AnyMemory | readonly AnyMemory[]} memory
   * @param {WaitOptions} [options]
   * @returns {Enqueued<void>}
   */
  acquireGL(memory, options) {
    return handOver(stateOf(this, QueueState), 'acquire-gl', memory, options);
  }

  /**
   * @param {AnyMemory | readonly AnyMemory[]} memory
   * @param {WaitOptions} [options]
   * @returns {Enqueued<void>}
   */
  releaseGL(memory, options) {
    return handOver(stateOf(this, QueueState), 'release-gl', memory, options);
  }

  /**
   * Ends when `waitFor` has, or without it, all earlier commands.
   * @param {WaitOptions} [options]
   * @returns {Enqueued<void>}
   */
  marker(options) {
    return mark(this, 'marker', options);
  }

  /**
   * A marker that later commands wait for.
   * @param {WaitOptions} [options]
   * @returns {Enqueued<void>}
   */
  barrier(options) {
    return mark(this, 'barrier', options);
  }

  /**
   * Ends when all earlier commands have.
   * @returns {Enqueued<void>}
   */
  finish() {
    return mark(this, 'marker');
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
  const bits = +traits.outOfOrder | (+traits.profiling << 1) | (+onDevice << 2) | (+isDefault << 3);
  const handle = native.createQueue(words(contextHandle, deviceHandle(device), bits, size));
  return new CommandQueue(new QueueState(handle, context, device, traits));
}
