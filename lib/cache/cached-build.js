// `context.build` with a cache: a checked entry if there is one, else source, which is then saved.
import * as C from '../backend/constants.js';
import { CLError } from '../backend/errors.js';
import { ifKnown, number, queryBytes } from '../backend/info.js';
import { native } from '../backend/native.js';
import { pause } from '../backend/tasks.js';
import { compileSources } from '../compile/source-build.js';
import { readSources } from '../compile/sources.js';
import { addTypes } from './add-types.js';
import { isObserved, startReport, warnUncertain } from './diagnostics.js';
import { explainMiss } from './explain.js';
import { MOST_DRIVER_FILES } from './format.js';
import { inputsOf, keyOf, whyVariablesForbidCaching } from './key.js';
import { legacyKeysOf } from './legacy-keys.js';
import { takeEntry } from './read-ahead.js';
import { includeInFlush } from './requests.js';
import { addMissingFiles, saveAfterLaunches, saveBuild } from './save.js';
import { currentVolume, isWritable, markUsed } from './store.js';
import { loadTargets } from './targets.js';

/**
 * @import { Result } from '../compile/native-build.js'
 * @import { SourceBuild } from '../compile/source-build.js'
 * @import { Sources } from '../compile/sources.js'
 * @import { CacheMessage } from './diagnostics.js'
 * @import { Contents } from './format.js'
 * @import { Inputs } from './key.js'
 * @import { Volume } from './store.js'
 *
 * @typedef {object} Attempt
 * @property {SourceBuild} build
 * @property {Sources} sources
 * @property {Volume} volume
 * @property {Inputs[]} inputs One for each device, as are the keys.
 * @property {string[]} keys
 * @property {object} owner Equal for builds of one context.
 * @typedef {(fields: Omit<CacheMessage, 'name' | 'durationMs'>) => void} Report
 * @typedef {Pick<CacheMessage, 'reason' | 'detail'>} Miss
 */

/**
 * The last build that was started for each list of keys, while it runs.
 * @type {Map<string, Promise<unknown>>}
 */
const inProgress = new Map();
/**
 * Programs that were compiled here and are not on the volume yet.
 * @type {Map<string, { owner: object, result: Result }>}
 */
const unsaved = new Map();
/** How much longer misses may wait, in all, for the saver of a process that has ended. */
let patienceSeconds = 5;

/** @param {Attempt} attempt @param {Result} result */
const hasVariables = ({ build }, { handle }) =>
  Boolean(
    ifKnown(() =>
      number(
        queryBytes(handle, C.CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, {
          device: build.devices[0].handle,
        }),
      ),
    ),
  );

/** @param {Attempt} attempt @param {string[]} keys @returns {Promise<Result | Miss>} */
async function load(attempt, keys) {
  const { build, volume } = attempt;
  const entries = await Promise.all(keys.map((key) => takeEntry(volume, key)));
  const miss = entries.find((entry) => 'reason' in entry);
  if (miss) return miss;
  const canWrite = await isWritable(volume);
  const targets = /** @type {Contents[]} */ (entries).map((entry) => entry.targets[0]);
  const homes = keys.map((key, index) => ({
    id: key,
    name: build.source.name,
    entry: { volume, key },
    changesVolume: canWrite && targets[index].driverFiles.length < MOST_DRIVER_FILES,
  }));
  try {
    const { context, devices, request } = build;
    const result = await loadTargets(context, devices, targets, request.flags, homes, build.signal);
    if (!canWrite) return result;
    for (const key of keys) markUsed(volume, key);
    await addTypes(attempt, /** @type {Contents[]} */ (entries), result);
    await addMissingFiles(volume, devices, /** @type {Contents[]} */ (entries));
    saveAfterLaunches(result, volume, devices, keys, build.source.name);
    return result;
  } catch (error) {
    if (error instanceof CLError && !build.signal?.aborted)
      return { reason: 'refused', detail: error.message };
    throw error;
  }
}

/** @param {Attempt} attempt */
async function loadLegacyEntry(attempt) {
  const keys = await legacyKeysOf(attempt.build, attempt.sources);
  const found = keys && (await load(attempt, keys));
  if (!found || !('handle' in found)) return undefined;
  // Such an entry's files came from two compiles, which may have laid the variables out
  // differently.
  if (!hasVariables(attempt, found)) return { result: found, key: keys[0] };
  native.release(found.handle);
  return undefined;
}

/**
 * A test runner kills its process and may start again at once, while the saver is still finishing.
 * Such a saver marks the volume's folder as in use.
 * @param {Attempt} attempt @param {Result | Miss} found
 */
async function waitForEarlierSaver(attempt, found) {
  const [start, patience] = [process.uptime(), patienceSeconds];
  const isAbsent = () => 'reason' in found && found.reason === 'absent';
  while (isAbsent() && patienceSeconds > 0 && native.folderIsHeld(attempt.volume.folder)) {
    await pause();
    found = await load(attempt, attempt.keys);
    patienceSeconds = Math.min(patienceSeconds, patience - (process.uptime() - start));
  }
  return found;
}

/** @param {Attempt} attempt @returns {Promise<{ result: Result, key: string } | Miss>} */
async function find(attempt) {
  const { keys, owner } = attempt;
  const shared = unsaved.get(String(keys));
  if (shared?.owner === owner) {
    return {
      result: { ...shared.result, handle: native.duplicate(shared.result.handle) },
      key: keys[0],
    };
  }
  const found = await waitForEarlierSaver(attempt, await load(attempt, keys));
  if ('handle' in found) return { result: found, key: keys[0] };
  return (found.reason === 'absent' && (await loadLegacyEntry(attempt))) || found;
}

/** @param {Attempt} attempt @param {Miss} miss */
async function explained({ build, volume, inputs, keys }, miss) {
  if (miss.reason !== 'absent' || !isObserved()) return miss;
  const { source, request, devices } = build;
  const subject = {
    name: source.name,
    options: request.flags,
    device: devices[0].identity,
    inputs: inputs[0],
  };
  return { ...miss, detail: await explainMiss(volume, keys[0], subject).catch(() => undefined) };
}

/** @param {Report} report @param {string} name @param {string} why */
function reportUncertain(report, name, why) {
  report({ type: 'miss', reason: 'uncertain', detail: why });
  warnUncertain(name, why);
}

/** @param {Attempt} attempt @param {Report} report @returns {Promise<Result>} */
async function findOrCompile(attempt, report) {
  const { build, sources, keys, owner } = attempt;
  const found = await find(attempt);
  if ('result' in found) {
    report({ type: 'hit', key: found.key });
    return { ...found.result, isFromCache: true };
  }

  const [miss, compiled] = await Promise.all([
    explained(attempt, found),
    compileSources(build, sources),
  ]);
  const { result } = compiled;
  const whyUncacheable =
    compiled.whyUnfollowed ?? whyVariablesForbidCaching(build.devices[0].vendor);
  if (whyUncacheable) {
    reportUncertain(report, build.source.name, whyUncacheable);
    return result;
  }
  report({ type: 'miss', key: keys[0], ...miss });

  const held = native.duplicate(result.handle);
  const { saved } = await saveBuild(attempt, compiled, held, miss.reason === 'refused');
  const shared = { owner, result: { ...result, handle: held } };
  // Two programs must not share variables of program scope.
  if (!hasVariables(attempt, result)) unsaved.set(String(keys), shared);
  saved.finally(() => {
    if (unsaved.get(String(keys)) === shared) unsaved.delete(String(keys));
    native.release(held);
  });
  return result;
}

/** @param {SourceBuild} build @param {object} owner */
async function buildInTurn(build, owner) {
  const report = startReport(build.source.name);
  const sources = await readSources(build);
  const whyUncacheable =
    sources.whyUnfollowed ?? sources.clock ?? whyVariablesForbidCaching(build.devices[0].vendor);
  if (whyUncacheable) {
    const { result } = await compileSources(build, sources);
    reportUncertain(report, build.source.name, whyUncacheable);
    return result;
  }

  const inputs = build.devices.map((device) => inputsOf(build, sources, device));
  const keys = build.devices.map((device, index) => keyOf(build, inputs[index], device));
  const attempt = { build, sources, volume: currentVolume(), inputs, keys, owner };
  // Builds of one program run one after another, so that all but the first find it compiled. Each
  // tries for itself, since the one before may have been aborted.
  const id = String(keys);
  const start = () => (build.signal?.throwIfAborted(), findOrCompile(attempt, report));
  const latest = Promise.resolve(inProgress.get(id)).then(start, start);
  inProgress.set(id, latest);
  return latest.finally(() => inProgress.get(id) === latest && inProgress.delete(id));
}

/** @param {SourceBuild} build @param {object} owner Equal for builds of one context. */
export const buildThroughCache = (build, owner) => includeInFlush(buildInTurn(build, owner));
