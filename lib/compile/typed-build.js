// Builds source together with the probe of its types, and asks again about those that were missed.
import * as C from '../backend/constants.js';
import { CLError } from '../backend/errors.js';
import { digestOf } from '../backend/files.js';
import { native } from '../backend/native.js';
import { ignore, realTime } from '../backend/tasks.js';
import { nativeBuild } from './native-build.js';
import { answersOf, mapKernels, readParameters, unknownTypeOf } from './signatures.js';
import { guessTypes } from './type-names.js';
import { blames, clearsProbe, isProbe, probeFor } from './type-probe.js';

/**
 * @import { Built, Order } from './native-build.js'
 * @import { Sources } from './sources.js'
 * @import { Answers, Question } from './type-probe.js'
 */

/** Objects that differ in a define or a flag can be linked. @param {Order} order @param {Sources} sources */
const identityOf = ({ flags }, { files }) =>
  digestOf(JSON.stringify([flags, files.map(({ digest }) => digest)]));

/**
 * Leaves out the types that spoil the probe, such as a struct that is declared in a parameter list.
 * Gives undefined if none is left.
 * @param {Order} order @param {Buffer} source @param {string} digest @param {Question} question
 * @returns {Promise<{ built: Built, text: Buffer } | undefined>}
 */
async function buildWithProbe(order, source, digest, question) {
  if (question.types.length === 0) return undefined;
  const text = Buffer.concat([source, probeFor(digest, question)]);
  try {
    return { built: await nativeBuild({ ...order, parts: [text] }), text };
  } catch (error) {
    if (!(error instanceof CLError) || clearsProbe(error.log ?? '')) throw error;
    const types = question.types.filter((type) => !blames(error.log ?? '', type));
    if (types.length === question.types.length) return undefined;
    return buildWithProbe(order, source, digest, { ...question, types });
  }
}

/** @param {Order} order @param {Buffer} source @param {string[]} types */
async function askAgain(order, source, types) {
  const probed = await buildWithProbe(order, source, '0', { types, isGuess: false }).catch(ignore);
  if (!probed) return undefined;
  try {
    return answersOf(probed.built)[0]?.types;
  } finally {
    native.release(probed.built.handle);
  }
}

/**
 * @param {Order} order @param {Buffer} source @param {Sources} sources
 * @returns {Promise<{ built: Built & { answers: Answers[] }, text: Buffer, builtAt: number }>} With what the driver
 *   was given.
 */
export async function buildWithTypes(order, source, sources) {
  // An object has no argument info to show what was missed, so there every candidate is tried.
  const isObject = order.step === C.BUILD_STEP_COMPILE;
  const guess = await guessTypes(sources, isObject);
  // An object's probe that named no function would be taken for that of a whole program.
  const functions = isObject ? [...guess.functions, '0'] : [];
  const question = { types: guess.types, functions, isGuess: true };
  const digest = isObject ? identityOf(order, sources) : '0';
  const { built, text } = (await buildWithProbe(order, source, digest, question)) ?? {
    built: await nativeBuild({ ...order, parts: [source] }),
    text: source,
  };
  const builtAt = realTime();
  const guessed = answersOf(built)[0]?.types ?? new Map();
  const parameters = mapKernels(
    built,
    (kernel) => readParameters(kernel) ?? [],
    (name) => !isProbe(name),
  );
  const needed = new Set(
    Object.values(parameters)
      .flat()
      .flatMap((one) => (guess.unsized.has(one.type) ? [] : (unknownTypeOf(one) ?? []))),
  );
  const more = await askAgain(
    order,
    source,
    [...needed].filter((type) => !guessed.has(type)),
  );
  const types = new Map([...guessed, ...(more ?? [])]);
  return { built: { ...built, answers: [{ types, functions: new Set() }] }, text, builtAt };
}
