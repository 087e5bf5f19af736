// Builds source together with the probe of its types, and asks again about those that were missed.
import * as C from '../backend/constants.js';
import { CLError } from '../backend/errors.js';
import { digestOf } from '../backend/files.js';
import { native } from '../backend/native.js';
import { realTime } from '../backend/tasks.js';
import { nativeBuild } from './native-build.js';
import { answersOf, mapKernels, readParameters, unknownTypeOf } from './signatures.js';
import { guessTypes } from './type-names.js';
import { blames, clearsProbe, isProbe, probeFor } from './type-probe.js';

/**
 * @import { Built, Order } from './native-build.js'
 * @import { Sources } from './sources.js'
 * @import { Guess } from './type-names.js'
 * @import { Answers } from './type-probe.js'
 */

/** @param {unknown} error */
const logOf = (error) => (error instanceof CLError && error.log) || '';

/** Sources that differ in a define or a flag can be linked. @param {Order} order @param {Sources} sources */
const identityOf = ({ flags }, { files }) =>
  digestOf(
    JSON.stringify([
      flags.filter((flag) => flag.startsWith('-D')),
      files.map(({ digest }) => digest),
    ]),
  );

/** @param {Order} order @param {Buffer} text @param {Sources} sources @param {Guess} guess */
async function buildWithGuess(order, text, sources, { types, functions }) {
  if (types.length > 0) {
    const isObject = order.step === C.BUILD_STEP_COMPILE;
    // An object's probe that named no function would be taken for that of a whole program.
    const question = { types, functions: isObject ? [...functions, '0'] : [], isGuess: true };
    const probed = Buffer.concat([text, probeFor(identityOf(order, sources), question)]);
    try {
      return { built: await nativeBuild({ ...order, parts: [probed] }), text: probed };
    } catch (error) {
      if (!(error instanceof CLError) || clearsProbe(logOf(error))) throw error;
    }
  }
  return { built: await nativeBuild({ ...order, parts: [text] }), text };
}

/**
 * @param {Order} order @param {Buffer} text @param {string[]} types
 * @returns {Promise<Answers['types'] | undefined>}
 */
async function askAgain(order, text, types) {
  if (types.length === 0) return undefined;
  try {
    const parts = [Buffer.concat([text, probeFor('0', { types, isGuess: false })])];
    const probed = await nativeBuild({ ...order, parts, signal: undefined });
    try {
      return answersOf(probed)[0]?.types;
    } finally {
      native.release(probed.handle);
    }
  } catch (error) {
    // Such as an incomplete struct, or one that is declared in a parameter list.
    const rest = types.filter((type) => !blames(logOf(error), type));
    return rest.length < types.length ? askAgain(order, text, rest) : undefined;
  }
}

/**
 * @param {Order} order @param {Buffer} source @param {Sources} sources
 * @returns {Promise<{ built: Built & { answers: Answers[] }, text: Buffer, builtAt: number }>} With what the driver
 *   was given.
 */
export async function buildWithTypes(order, source, sources) {
  const guess = await guessTypes(sources);
  const { built, text } = await buildWithGuess(order, source, sources, guess);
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
      .flatMap((one) =>
        one.type.endsWith('*') && guess.unsized.has(one.type.slice(0, -1))
          ? []
          : (unknownTypeOf(one) ?? []),
      ),
  );
  const more = await askAgain(
    order,
    source,
    [...needed].filter((type) => !guessed.has(type)),
  );
  const types = new Map([...guessed, ...(more ?? [])]);
  return { built: { ...built, answers: [{ types, functions: new Set() }] }, text, builtAt };
}
