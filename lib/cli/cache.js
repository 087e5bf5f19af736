import { existsSync } from 'node:fs';
import { cacheDir, configure } from '../backend/settings.js';
import { cache } from '../cache/index.js';
import { counted, formatBytes, parseBytes, UsageError } from './command.js';

/**
 * @type {Record<string, (values: Record<string, any>) =>
 *   ReturnType<import('./command.js').Command['run']>>}
 */
const ACTIONS = {
  async list() {
    const entries = await cache.list();
    const lines = entries.map(
      ({ key, byteLength, lastUsed, name, device, problem }) =>
        `${key.slice(0, 12)}  ${formatBytes(byteLength).padStart(10)}  ${lastUsed.toISOString()}  ` +
        (problem ?? `${name}  ${device?.name}, driver ${device?.driverVersion}`),
    );
    return {
      ok: true,
      result: { entries },
      text: [...lines, counted(entries.length, 'entry', 'entries')].join('\n'),
    };
  },

  async verify() {
    const result = await cache.verify();
    const summary = `${result.damaged.length} of ${counted(result.checked, 'entry', 'entries')} damaged`;
    return {
      ok: result.ok,
      result,
      text: [...result.damaged.map(({ problem }) => problem), summary].join('\n'),
    };
  },

  async prune(values) {
    const limit = values['max-bytes'];
    const result = await cache.prune({
      maxBytes: limit === undefined ? undefined : parseBytes(limit, '--max-bytes'),
    });
    const { removed, removedBytes, keptBytes } = result;
    const text = `Removed ${counted(removed, 'file')} (${formatBytes(removedBytes)}), and kept ${formatBytes(keptBytes)}`;
    return { ok: true, result, text };
  },
};

/** @type {import('./command.js').Command} */
export const command = {
  help: `Usage: opencl-napi cache list|verify|prune [options]

  list     Show the entries, most recently used first
  verify   Check every entry's checksum; exits with 1 if any is damaged
  prune    Remove damaged entries, then the least recently used until the rest fit

Options:
  --cache-dir DIR    The cache folder (default: NODE_OPENCL_CACHE_DIR)
  --max-bytes SIZE   For prune: such as 500M, or 0 to remove all (default: 1G)
  --json             Print the result as JSON`,
  options: { 'cache-dir': { type: 'string' }, 'max-bytes': { type: 'string' } },

  async run(values, [action, ...more]) {
    if (!Object.hasOwn(ACTIONS, action) || more.length > 0)
      throw new UsageError('Expected one of list, verify and prune');
    if (action !== 'prune' && values['max-bytes'])
      throw new UsageError('--max-bytes is only for prune');
    configure({ cacheDir: values['cache-dir'] });
    const folder = cacheDir();
    if (!folder) throw new UsageError('Expected --cache-dir, or NODE_OPENCL_CACHE_DIR');
    if (!existsSync(folder)) throw new Error(`There is no folder ${folder}`);
    return ACTIONS[action](values);
  },
};
