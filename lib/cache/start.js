// The cache's part in making a context, most of which it does while the driver is starting.
import { checkRequest, sourceOf } from '../compile/request.js';
import { readSources } from '../compile/sources.js';
import { ignore } from '../runtime/tasks.js';
import { vendorOf } from '../vendors/index.js';
import { inputsOf } from './key.js';
import { readAhead } from './read-ahead.js';
import { currentVolume } from './store.js';

export { createThroughCache } from './cached-context.js';

let hasStarted = false;

/** V8 compiles each function at its first call, which would otherwise be a third of a first hit. */
async function rehearseKey() {
  const build = {
    ...{
      devices: [{ vendor: vendorOf(''), extensions: [] }],
      source: sourceOf('/**/ #include "h"'),
    },
    request: checkRequest({ options: '-w' }),
  };
  const sources = await readSources({ ...build, headers: [['h', '']] });
  inputsOf(build, sources, build.devices[0]);
}

/** @param {() => boolean} isStarting */
export function whileDriversStart(isStarting) {
  if (hasStarted) return;
  hasStarted = true;
  readAhead(currentVolume(), isStarting).catch(ignore);
  rehearseKey().catch(ignore);
}
