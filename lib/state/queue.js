import { State } from '../backend/resource.js';

/**
 * @import { Context } from '../objects/context.js'
 * @import { Device } from '../objects/device.js'
 * @import { CommandQueue } from '../objects/queue.js'
 * @typedef {{ outOfOrder: boolean, profiling: boolean, onDevice: boolean, highWaterMark: number,
 *   isTimed: boolean, isOnGpu: boolean }}
 *   QueueTraits
 */

export class QueueState extends State {
  static shown = ['device', 'outOfOrder', 'profiling', 'pending'];
  static expected = 'CommandQueue';

  /** @type {CommandQueue} Set by `attach`. */
  queue = /** @type {any} */ (undefined);
  pending = 0;
  /** Why a command last failed. @type {{ error: unknown } | undefined} */
  lastCause = undefined;
  /** @type {{ promise: Promise<void>, resolve: () => void } | undefined} */
  room = undefined;

  /**
   * @param {number} handle @param {Context} context @param {Device} device
   * @param {QueueTraits} traits
   */
  constructor(handle, context, device, traits) {
    super('CommandQueue', handle);
    this.context = context;
    this.device = device;
    this.traits = traits;
  }

  /** @param {any} owner */
  attach(owner) {
    super.attach(owner);
    this.queue = owner;
  }

  commandSettled() {
    if (--this.pending > this.traits.highWaterMark / 2) return;
    this.room?.resolve();
    this.room = undefined;
  }
}
