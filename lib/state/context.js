import { CLError } from '../backend/errors.js';
import { State } from '../backend/resource.js';

/**
 * @import { Device } from '../objects/device.js'
 * @import { CommandQueue } from '../objects/queue.js'
 */

export class ContextState extends State {
  static shown = ['devices'];

  /** @type {CommandQueue | undefined} */
  queue = undefined;
  /** Of that queue. */
  profiling = false;
  /** @type {(error: CLError) => void} */
  #resolveLost = () => {};
  /** @type {Promise<CLError>} */
  lost = new Promise((resolve) => (this.#resolveLost = resolve));

  /** @param {number} handle @param {readonly Device[]} devices */
  constructor(handle, devices) {
    super('Context', handle);
    this.devices = devices;
  }

  release() {
    super.release();
    this.queue?.release();
  }

  /** @param {Error} cause */
  lose(cause) {
    const message = `The context is lost, and can do no more work: ${cause.message}`;
    this.#resolveLost(new CLError(message, { code: 'OPENCL_CONTEXT_LOST', cause }));
  }
}
