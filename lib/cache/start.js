// The cache's part in making a context, most of which it does while the driver is starting.
import { ignore, setTimeout } from '../backend/tasks.js';
import { checkRequest, sourceOf } from '../compile/request.js';
import { readSources } from '../compile/sources.js';
import { vendorOf } from '../vendors/index.js';
import { keepContextFiles } from './cached-context.js';
import { inputsOf } from './key.js';
import { readAhead } from './read-ahead.js';
import { currentVolume } from './store.js';

// A GPU that is awake lists its devices about this soon, and its context should not wait for us.
const HEAD_START_MS = 5;

let hasStarted = false;

/** V8 compiles each function at its first call, which would otherwise be a third of a first hit. */
async function rehearseKey() {
  const build = {
    devices: [{ vendor: vendorOf({ platform: '', version: '' }), extensions: [] }],
    source: sourceOf('/**/ #include "h"'),
    request: checkRequest({ options: '-w' }),
  };
  const sources = await readSources({ ...build, headers: [['h', '']] });
  inputsOf(build, sources, build.devices[0]);
}

/**
 * @param {Promise<import('../vendors/index.js').BuildDevice>} chosen Once its context is being
 *   made.
 * @param {Promise<unknown>} made
 */
export async function helpStart(chosen, made) {
  const keeping = chosen.then((device) => keepContextFiles(device, made));
  keeping.catch(ignore);
  if (!hasStarted) {
    hasStarted = true;
    let isStarting = true;
    made.catch(ignore).then(() => (isStarting = false));
    await Promise.race([chosen, new Promise((resolve) => setTimeout(resolve, HEAD_START_MS))]);
    readAhead(currentVolume(), () => isStarting).catch(ignore);
    rehearseKey().catch(ignore);
  }
  await keeping;
}
