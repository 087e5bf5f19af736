// The commands of one call, which act as one.
import { CommandQueue } from '../index.js';
import { checkNames, mismatch } from './checks.js';

/**
 * @import { Argument, Buffer, Context, Enqueued, RunOptions } from '../index.js'
 * @import { Kernels } from './program.js'
 * @typedef {Pick<RunOptions, 'waitFor' | 'signal' | 'label'> & { length?: number }} CallOptions
 */

export class Steps {
  /** @type {Buffer[]} */
  #scratch = [];
  /** @type {any} */
  #last;

  /** @param {CommandQueue} queue @param {CallOptions} options */
  constructor(queue, options) {
    this.queue = queue;
    this.options = options;
  }

  /** In order too, each step waits: a cancellation passes on only to steps that share memory. */
  get #waitFor() {
    return (this.queue.outOfOrder && this.#last) || this.options.waitFor;
  }

  /** Memory that goes back to the pool when the steps have ended. @param {number} byteLength */
  scratch(byteLength, uninitialized = true) {
    const buffer = this.queue.context.createBuffer(Math.max(byteLength, 8), { uninitialized });
    this.#scratch.push(buffer);
    return buffer;
  }

  /**
   * @param {Kernels} kernels @param {string} name @param {number} groups @param {Argument[]} args
   * @returns {Enqueued<void>}
   */
  run({ byName, group }, name, groups, args) {
    const { signal, label } = this.options;
    const global = Math.max(groups, 1) * group;
    return (this.#last = this.queue.run(byName[name], {
      global,
      local: group,
      args,
      waitFor: this.#waitFor,
      signal,
      label,
    }));
  }

  /**
   * @template T
   * @param {Buffer} buffer @param {(bytes: Uint8Array) => T} convert
   */
  read(buffer, convert) {
    const { signal, label } = this.options;
    return this.queue.read(buffer, { convert, waitFor: this.#waitFor, signal, label });
  }

  release() {
    for (const buffer of this.#scratch) buffer.release();
  }
}

/**
 * The function that users call.
 * @template {CallOptions} O
 * @template R
 * @param {Context} context @param {string[]} names Of its own options.
 * @param {(steps: Steps, options: O) => Enqueued<R>} enqueue Checks all before its first step.
 * @returns {(queue: CommandQueue, options: O) => Enqueued<R>}
 */
export function commandOf(context, names, enqueue) {
  const all = [...names, 'length', 'waitFor', 'signal', 'label'];
  return (queue, options) => {
    if (!(queue instanceof CommandQueue)) throw mismatch('a CommandQueue', 'queue', queue);
    if (queue.context !== context)
      throw new TypeError('The CommandQueue belongs to another context');
    const steps = new Steps(queue, checkNames(options, all, 'option'));
    try {
      return enqueue(steps, options);
    } finally {
      steps.release();
    }
  };
}
