// What the cache tells of itself: messages on a channel, under NODE_DEBUG and in the trace, and warnings.
import { builtin } from '../backend/builtins.js';
import { cacheDir } from '../backend/settings.js';
import { isTracing, Track, traceTime } from '../backend/trace.js';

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
 *
 * @typedef {object} SaveResult
 * @property {string} name
 * @property {string} [key]
 * @property {string} [error]
 * @property {boolean} matters Without it the next start compiles again, which is worth a warning.
 * @property {number} durationMs
 */

/** @type {Set<string>} */
const warned = new Set();
const track = new Track(() => 'cache');

/** Whether anyone would read a message, and so whether work for one is worth it. */
export const isObserved = () => channel.hasSubscribers || debug.enabled || isTracing;

/** @param {CacheMessage} message */
function publish(message) {
  const { type, name, reason, detail, durationMs } = message;
  const why = [reason, detail].filter(Boolean).join(': ');
  debug('cache %s for %s in %s ms%s', type, name, durationMs.toFixed(1), why && ` (${why})`);
  channel.publish(message);
  if (!isTracing) return;
  const end = traceTime();
  track.add({
    name: `cache ${type} ${name}`,
    category: 'cache',
    start: end - durationMs * 1000,
    end,
    details: { reason, detail },
  });
}

/** @param {string} topic @param {string} code @param {string} message */
function warnOnce(topic, code, message) {
  if (!warned.has(topic)) process.emitWarning(message, { code });
  warned.add(topic);
}

/** @param {string} name @param {string} why */
export const warnUncertain = (name, why) =>
  warnOnce(
    why,
    'OPENCL_CACHE_UNCERTAIN',
    `${name} cannot be cached, and is compiled at every start: ${why}`,
  );

/** @param {SaveResult} result */
export function reportSave({ name, key, error, matters, durationMs }) {
  if (error === undefined) return publish({ type: 'save', name, key, durationMs });
  publish({ type: 'error', name, detail: error, durationMs });
  const message = `Compiled kernels cannot be saved in ${cacheDir()}, so the next start will compile them again (${error})`;
  if (matters) warnOnce('unwritable', 'OPENCL_CACHE_UNWRITABLE', message);
}

/**
 * Starts a clock, and gives the function that reports what it timed.
 * @param {string} name
 */
export function startReport(name) {
  const start = process.uptime();
  return (/** @type {Omit<CacheMessage, 'name' | 'durationMs'>} */ fields) =>
    publish({ ...fields, name, durationMs: (process.uptime() - start) * 1000 });
}
