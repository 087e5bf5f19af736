// AbortSignals. Each has one listener however many tasks share it, and none once they have ended.
import { builtin } from './builtins.js';
import { typeError } from './checks.js';

/**
 * @typedef {{ signal?: AbortSignal }} SignalOptions
 */

/**
 * Like Node, it takes another realm's signal.
 * @param {any} signal
 */
export function checkSignal(signal) {
  const isSignal =
    typeof signal?.aborted === 'boolean' &&
    typeof signal.addEventListener === 'function' &&
    typeof signal.removeEventListener === 'function';
  if (signal !== undefined && !isSignal) {
    throw typeError('an AbortSignal', 'signal', signal);
  }
  return /** @type {AbortSignal | undefined} */ (signal);
}

/** @template T */
export class SignalWatch {
  /** @type {WeakMap<AbortSignal, { items: Set<T>, listener: Disposable }>} */
  #watched = new WeakMap();

  /** @param {(items: T[], reason: unknown) => void} onAbort Gets them oldest first. */
  constructor(onAbort) {
    this.onAbort = onAbort;
  }

  /** @param {AbortSignal} signal @param {T} item */
  add(signal, item) {
    const known = this.#watched.get(signal);
    if (known) return void known.items.add(item);
    const items = new Set([item]);
    const listener = builtin('node:events').addAbortListener(signal, () =>
      this.onAbort([...items], signal.reason),
    );
    this.#watched.set(signal, { items, listener });
  }

  /** @param {AbortSignal} signal @param {T} item */
  delete(signal, item) {
    const known = this.#watched.get(signal);
    if (!known?.items.delete(item) || known.items.size > 0) return;
    known.listener[Symbol.dispose]();
    this.#watched.delete(signal);
  }
}

/** @type {SignalWatch<(reason: unknown) => void>} */
const callbacks = new SignalWatch((all, reason) => all.forEach((callback) => callback(reason)));

/**
 * Calls `onAbort` if the signal is aborted before the promise has settled.
 * @template T
 * @param {AbortSignal | undefined} signal @param {Promise<T>} promise
 * @param {(reason: unknown) => void} onAbort
 */
export function whileWatching(signal, promise, onAbort) {
  if (!signal) return promise;
  callbacks.add(signal, onAbort);
  return promise.finally(() => callbacks.delete(signal, onAbort));
}

/**
 * Settles as the work does, or rejects at once on abort. The work must look at the signal itself.
 * @template T
 * @param {AbortSignal | undefined} signal @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export function untilAborted(signal, work) {
  if (signal?.aborted) return Promise.reject(signal.reason);
  return new Promise((resolve, reject) =>
    whileWatching(signal, work(), reject).then(resolve, reject),
  );
}
