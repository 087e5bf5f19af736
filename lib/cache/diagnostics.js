import { builtin } from '../runtime/builtins.js';

const channel = builtin('node:diagnostics_channel').channel('opencl-napi:cache');
const debug = builtin('node:util').debuglog('opencl-napi');

/**
 * @typedef {object} CacheMessage
 * @property {'hit' | 'miss' | 'save' | 'error'} type
 * @property {string} name The file's name, 'source' or 'context'.
 * @property {string} [key]
 * @property {'absent' | 'damaged' | 'unreadable' | 'refused' | 'uncertain'} [reason] Of a miss.
 * @property {string} [detail]
 * @property {number} durationMs
 */

/**
 * Starts a clock, and gives the function that reports what it timed.
 * @param {string} name
 */
export function startReport(name) {
  const start = process.uptime();
  return (/** @type {Omit<CacheMessage, 'name' | 'durationMs'>} */ fields) => {
    const message = { ...fields, name, durationMs: (process.uptime() - start) * 1000 };
    const why = [fields.reason, fields.detail].filter(Boolean).join(': ');
    debug(
      'cache %s for %s in %s ms%s',
      fields.type,
      name,
      message.durationMs.toFixed(1),
      why && ` (${why})`,
    );
    channel.publish(message);
  };
}
