// `cl.cache`. Its code loads on first use, so programs without a cache do not pay for it.
import { checkOptions, checkSize } from '../runtime/checks.js';
import { cacheDir } from '../runtime/settings.js';

export const cache = Object.freeze({
  /** Resolves when all that was built and launched so far is on disk. */
  async flush() {
    if (cacheDir()) await (await import('./saver.js')).flush();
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
