// `context.build` with a cache: a checked entry if there is one, else source, saved afterwards.
import { poclFolderOf } from '../build/driver-files.js';
import { fullSource } from '../build/request.js';
import { checkSignatures } from '../build/signatures.js';
import { buildSource, findIncludes } from '../build/source-build.js';
import { quirksOf } from '../objects/quirks.js';
import { CLError } from '../runtime/errors.js';
import { native } from '../runtime/native.js';
import { finishOf, ignore } from '../runtime/tasks.js';
import { startReport } from './diagnostics.js';
import { EntryWriter } from './entry-writer.js';
import { exportInChild } from './export-process.js';
import { digestOf, doubtAbout, identityOf, keyOf } from './identity.js';
import { buildTargets, targetOf } from './program-file.js';
import { includeInFlush, saveSoon } from './saver.js';
import { checkWritable, markUsed, readEntry } from './store.js';

/**
 * @import { Includes } from '../build/includes.js'
 * @import { SourceBuild } from '../build/source-build.js'
 * @import { Program, ProgramState, Result } from '../objects/program.js'
 * @import { CacheMessage } from './diagnostics.js'
 * @import { Contents } from './format.js'
 *
 * @typedef {{ program: Program, state: ProgramState, order: SourceBuild, includes: Includes, keys:
 *   string[] }} Attempt
 * @typedef {Pick<CacheMessage, 'reason' | 'detail'>} Miss
 */

/**
 * The last build that was started for each list of keys, while it runs.
 * @type {Map<string, Promise<void>>}
 */
const inProgress = new Map();
/**
 * Programs that were compiled here and are not on the volume yet.
 * @type {Map<string, { state: ProgramState, result: Result, writer: EntryWriter }>}
 */
const unsaved = new Map();

/**
 * The first device of each kind.
 * @param {string[]} keys
 */
const distinct = (keys) => [...new Set(keys)].map((key) => keys.indexOf(key));

/** @param {Attempt} attempt @param {Result} result @param {EntryWriter} writer */
function acceptHit({ program, state }, result, writer) {
  state.accept(program, result);
  state.input = { ...state.input, origin: 'cache' };
  state.afterLaunch = writer.afterLaunch;
}

/** @param {Attempt} attempt */
function shareUnsaved(attempt) {
  const earlier = unsaved.get(String(attempt.keys));
  if (earlier?.state.context !== attempt.state.context) return false;
  const { result, writer } = earlier;
  acceptHit(attempt, { ...result, handle: native.duplicate(result.handle) }, writer);
  return true;
}

/** @param {Attempt} attempt @returns {Promise<Miss | undefined>} */
async function load(attempt) {
  const { state, order, keys } = attempt;
  const entries = await Promise.all(keys.map(readEntry));
  const miss = entries.find((entry) => 'reason' in entry);
  if (miss) return miss;
  const targets = /** @type {Contents[]} */ (entries).map((entry) => entry.targets[0]);
  const result = await buildTargets(
    order.context,
    order.devices,
    targets,
    order.request.flags,
  ).catch((error) => {
    if (error instanceof CLError) return error;
    throw error;
  });
  if (result instanceof CLError) return { reason: 'refused', detail: result.message };

  const slots = distinct(keys).map((index) => ({
    key: keys[index],
    device: order.devices[index],
    seen: new Set(result.restored),
    poclFolder: poclFolderOf(targets[index].binary),
  }));
  for (const { key } of slots) markUsed(key);
  state.signatures = checkSignatures(targets[0].signatures);
  const writer = new EntryWriter(order.fileName, slots, result.newDriverFiles);
  if (result.newDriverFiles.length > 0) saveSoon(writer);
  acceptHit(attempt, result, writer);
  return undefined;
}

/**
 * @param {Attempt} attempt @param {number} program A handle.
 * @param {{ text: string, flags: string[], env: NodeJS.ProcessEnv, cwd: string }} compiled What the
 *   driver had.
 */
async function exportBinaries({ order, keys }, program, { text, flags, ...surroundings }) {
  /** @type {ArrayBuffer[] | undefined} */
  let fromThisProcess;
  /** @param {number} index */
  async function exportOne(index) {
    const device = order.devices[index];
    if (quirksOf(device).exportStallsLaunches) {
      const request = { device: identityOf(device), text, flags };
      const binary = await exportInChild(request, surroundings).catch(ignore);
      if (binary) return binary;
    }
    fromThisProcess ??= /** @type {ArrayBuffer[]} */ (
      await finishOf(native.exportBinaries(program))
    );
    return new Uint8Array(fromThisProcess[index]);
  }
  const binaries = [];
  for (const index of distinct(keys)) binaries.push(await exportOne(index));
  return binaries;
}

/**
 * The entries, if another thread or process has saved them since the miss.
 * @param {string[]} keys @param {Miss} miss
 */
async function savedMeanwhile(keys, { reason }) {
  // One that the driver refused looks sound.
  if (reason === 'refused') return undefined;
  const entries = await Promise.all(distinct(keys).map((index) => readEntry(keys[index])));
  return entries.every((entry) => 'targets' in entry) ? entries : undefined;
}

/** @param {Attempt} attempt @param {Miss} miss */
async function compile(attempt, miss) {
  const { program, state, order, includes, keys } = attempt;
  const surroundings = { env: { ...process.env }, cwd: process.cwd() };
  const { built, ...given } = await buildSource(order, includes);
  const compiled = { ...given, ...surroundings };
  const isCurrent = async () => (await findIncludes(order)).stamp === includes.stamp;
  const result = { ...built, flags: order.request.flags };
  state.accept(program, result);
  // A header that changed during the build may or may not be in it.
  if (!(await isCurrent())) return;

  const description = state.describe();
  const held = { ...result, handle: native.duplicate(result.handle) };
  const create = async () => {
    try {
      await checkWritable();
      const saved = await savedMeanwhile(keys, miss);
      if (saved) return saved;
      const binaries = await exportBinaries(attempt, held.handle, compiled);
      if (!(await isCurrent())) return [];
      const { fileName: name, request } = order;
      return distinct(keys).map((index, at) => ({
        name,
        options: request.flags,
        linked: true,
        targets: [targetOf(description, index, binaries[at])],
      }));
    } finally {
      if (unsaved.get(String(keys))?.result === held) unsaved.delete(String(keys));
      native.release(held.handle);
    }
  };
  const slots = distinct(keys).map((index) => ({
    key: keys[index],
    device: order.devices[index],
    seen: new Set(),
  }));
  const writer = new EntryWriter(order.fileName, slots, built.newDriverFiles, create);
  saveSoon(writer);
  state.afterLaunch = writer.afterLaunch;
  // Two programs must not share variables of program scope.
  if (!program.globalVariableTotalSize) unsaved.set(String(keys), { state, result: held, writer });
}

/** @param {Program} program @param {ProgramState} state @param {SourceBuild} order */
async function build(program, state, order) {
  const { devices, request, source, fileName } = order;
  const report = startReport(fileName);
  const includes = await findIncludes(order);
  const doubt = includes.doubt ?? doubtAbout(request.flags);
  if (doubt) {
    state.accept(program, { ...(await buildSource(order, includes)).built, flags: request.flags });
    report({ type: 'miss', reason: 'uncertain', detail: doubt });
    return;
  }

  const subject = digestOf(fullSource(request, source, fileName), request.flags, includes.digest);
  const keys = devices.map((device) => keyOf(device, subject));
  const attempt = { program, state, order, includes, keys };
  // Builds of one program take turns, so that all but the first find it compiled.
  const turn = (inProgress.get(String(keys)) ?? Promise.resolve()).then(async () => {
    const miss = shareUnsaved(attempt) ? undefined : await load(attempt);
    if (miss) await compile(attempt, miss);
    report({ type: miss ? 'miss' : 'hit', key: keys[0], ...miss });
  });
  inProgress.set(String(keys), turn);
  await turn.finally(
    () => inProgress.get(String(keys)) === turn && inProgress.delete(String(keys)),
  );
}

/** @param {Program} program @param {ProgramState} state @param {SourceBuild} order */
export const buildThroughCache = (program, state, order) =>
  includeInFlush(build(program, state, order));
