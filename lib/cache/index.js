// `cl.cache`. Its code loads on first use, so programs without a cache do not pay for it.
import { builtin } from '../backend/builtins.js';
import { checkOptions, checkSize } from '../backend/checks.js';
import { native } from '../backend/native.js';
import { cacheDir } from '../backend/settings.js';

export const cache = Object.freeze({
  /** Resolves when all that was built so far, on any thread, is on disk. */
  async flush() {
    if (cacheDir() || native.savesAreDue()) await (await import('./requests.js')).flush();
  },

  /** Every entry, most recently used first. */
  async list() {
    return (await import('./maintenance.js')).list();
  },

  /** Checks every entry against its checksum, and changes nothing. */
  async verify() {
    return (await import('./maintenance.js')).verify();
  },

  /**
   * Removes damaged entries, then the least recently used until the rest fit.
   * @param {{ maxBytes?: number }} [options] `cacheMaxBytes`, unless given.
   */
  async prune(options) {
    const { maxBytes } = checkOptions(options, ['maxBytes']);
    if (maxBytes !== undefined) checkSize(maxBytes, 'maxBytes');
    return (await import('./maintenance.js')).prune(maxBytes);
  },
});

const isMainThread = () => builtin('node:worker_threads').isMainThread;

// A script that ends by itself waits for what any of its threads has left to the saver.
process.on('beforeExit', () => {
  if (native.savesAreDue() && native.saverIsRunning() && isMainThread())
    cache.flush().catch(() => {});
});
// After process.exit(), nothing of the process's should go on running.
process.on('exit', () => native.savesAreDue() && isMainThread() && native.abandonSaves());
