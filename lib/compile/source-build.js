// Compiles source, from the bytes that were read and no others.
import * as C from '../backend/constants.js';
import { CLError, unsupportedError } from '../backend/errors.js';
import { digestOf } from '../backend/files.js';
import { native } from '../backend/native.js';
import { shareLoop } from '../backend/tasks.js';
import { prepareOpenSearch } from './open-search.js';
import { withoutPreamble } from './preamble.js';
import { writeSnapshot } from './snapshot.js';
import { readSources } from './sources.js';
import { buildWithTypes } from './typed-build.js';

/**
 * @import { BuildDevice } from '../vendors/index.js'
 * @import { Result } from './native-build.js'
 * @import { Request, Source } from './request.js'
 * @import { Sources } from './sources.js'
 *
 * @typedef {object} SourceBuild
 * @property {number} context A handle that stays open.
 * @property {readonly BuildDevice[]} devices
 * @property {Request} request
 * @property {Source} source
 * @property {AbortSignal} [signal]
 * @property {[string, string][]} [headers] With these, it is compiled and not linked.
 *
 * @typedef {object} Prepared What to give the compiler.
 * @property {Buffer} text
 * @property {string[]} flags
 * @property {(log: string) => string} mendLog
 * @property {(log: string) => string | undefined} unfollowedIn What could not be followed, if that
 *   is why a build failed.
 *
 * @typedef {object} Compiled
 * @property {Result} result
 * @property {Buffer} text What the driver was given.
 * @property {number} builtAt
 * @property {string} [whyUnfollowed] Why the compiler had to look for files by itself.
 */

/**
 * Code from a web page often has no-break spaces. Nobody can see them, and PoCL does not name them.
 * @param {string} log @param {Source} source
 */
function withHiddenCauses(log, { bytes }) {
  if (!log || !bytes.includes('\u00a0')) return log;
  const lines = bytes.toString().split('\n');
  return log.replace(/^error: [^:\n]*:(\d+):.*/gm, (message, line) =>
    lines[line - 1]?.includes('\u00a0')
      ? `${message} (the line has a no-break space, U+00A0)`
      : message,
  );
}

/**
 * As much of a digest as a number holds exactly.
 * @param {SourceBuild} build @param {Sources} sources
 */
function jobKeyOf({ devices, request }, { files }) {
  const inputs = [devices[0].identity, request.flags, files.map(({ digest }) => digest)];
  return parseInt(digestOf(JSON.stringify(inputs)).slice(0, 13), 16);
}

/** @param {SourceBuild} build @param {Sources} sources @param {string} [whyUnfollowed] */
async function prepare({ devices: [{ vendor }], headers, source }, sources, whyUnfollowed) {
  if (whyUnfollowed && vendor.isRemote) {
    throw unsupportedError(
      `A remote device's compiler cannot read this machine's files, and ${whyUnfollowed}`,
    );
  }
  const prepared = await (whyUnfollowed
    ? prepareOpenSearch(sources, headers)
    : writeSnapshot(sources, vendor));
  return vendor.quotesSourceLines ? withoutPreamble(prepared, source.name) : prepared;
}

/**
 * @param {SourceBuild} build @param {Sources} sources
 * @param {string} [whyUnfollowed]
 * @returns {Promise<Compiled>}
 */
export async function compileSources(build, sources, whyUnfollowed = sources.whyUnfollowed) {
  const { context, devices, request, source, headers } = build;
  native.require(devices[0].handle, 'clCreateProgramWithSource');
  const prepared = await prepare(build, sources, whyUnfollowed);
  /** @type {string | undefined} */
  let unfollowed;
  const order = {
    ...{
      context,
      devices,
      form: C.FORM_SOURCE,
      step: headers ? C.BUILD_STEP_COMPILE : C.BUILD_STEP_BUILD,
    },
    flags: [
      ...request.flags,
      ...prepared.flags,
      ...((headers && devices[0].vendor.objectFlags) ?? []),
    ],
    signal: build.signal,
    key: jobKeyOf(build, sources),
    mendLog(/** @type {string} */ log) {
      unfollowed ??= prepared.unfollowedIn(log);
      return withHiddenCauses(prepared.mendLog(log), source);
    },
  };
  await shareLoop();
  try {
    const { built, text, builtAt } = await buildWithTypes(order, prepared.text, sources);
    return { result: { ...built, flags: request.flags }, text, builtAt, whyUnfollowed };
  } catch (error) {
    // Only now is it known that the compiler needs what could not be followed.
    if (error instanceof CLError && unfollowed) return compileSources(build, sources, unfollowed);
    throw error;
  }
}

/** @param {SourceBuild} build */
export const buildSource = async (build) =>
  (await compileSources(build, await readSources(build))).result;
