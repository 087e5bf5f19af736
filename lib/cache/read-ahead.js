// While a driver starts, this thread has nothing to do. So it reads, checks and unpacks the entries
// that were used last, which are most likely those that the application is about to build.
import { builtin } from '../backend/builtins.js';
import { setTimeout } from '../backend/tasks.js';
import { vendorOf } from '../vendors/index.js';
import { isWritable, listEntries, readEntry } from './store.js';
import { openTarget } from './targets.js';

/**
 * @import { Contents } from './format.js'
 * @import { StoredFile, Volume } from './store.js'
 */

const MOST_BYTES = 32 * 2 ** 20;
// On a larger volume, finding the last used would take as long as the driver does.
const MOST_ENTRIES = 512;
const READERS = 4;
const KEPT_MS = 3000;

/** @type {Map<string, { file: StoredFile, contents: Promise<Contents | undefined> }>} */
const ahead = new Map();

/** @param {Volume} volume @param {string} key */
async function prepare(volume, key) {
  const contents = await readEntry(volume, key);
  if ('reason' in contents) return undefined;
  await isWritable(volume);
  const [target] = contents.targets;
  const vendor = vendorOf(target.device);
  await openTarget(target, { identity: target.device, vendor, isHost: true }, contents.options);
  return contents;
}

/** @param {Volume} volume @param {() => boolean} isWanted False once the thread has other work. */
export async function readAhead(volume, isWanted) {
  let count = 0;
  const { entries } = await listEntries(volume, () => ++count <= MOST_ENTRIES && isWanted());
  let room = count > MOST_ENTRIES ? 0 : MOST_BYTES;
  const read = async () => {
    for (let file; isWanted() && (file = entries.pop()) && (room -= file.byteLength) >= 0;) {
      const contents = prepare(volume, file.key).catch(() => undefined);
      ahead.set(file.key, { file, contents });
      await contents;
    }
  };
  await Promise.all(Array.from({ length: READERS }, read));
  setTimeout(() => ahead.clear(), KEPT_MS).unref();
}

/**
 * It may have been pruned or replaced. The system has just read it, so asking does not block.
 * @param {StoredFile} file
 */
function isUnchanged({ path, byteLength }) {
  try {
    return builtin('node:fs').statSync(path).size === byteLength;
  } catch {
    return false;
  }
}

/**
 * An entry, as `readEntry` gives it.
 * @param {Volume} volume @param {string} key
 */
export async function takeEntry(volume, key) {
  const early = ahead.get(key);
  ahead.delete(key);
  const contents = await early?.contents;
  return early && contents && isUnchanged(early.file) ? contents : readEntry(volume, key);
}
