import { mismatch } from './checks.js';
import { bitsOfSize, checkOperand, elementOf, lengthOf, scalarOf } from './elements.js';
import normal from './kernels/normal.cl';
import random from './kernels/random.cl';
import { buildKernels, checkSpec } from './program.js';
import { commandOf } from './steps.js';

/**
 * @import { Context, ScalarName } from '../index.js'
 * @import { Memory } from './elements.js'
 * @import { Spec } from './program.js'
 * @import { CallOptions } from './steps.js'
 */

const LEAST_SEGMENT = 1024;

/** Its low and its high half. @param {unknown} value @param {string} name @param {number} bits */
function halvesOf(value, name, bits) {
  if (typeof value !== 'bigint' && typeof value !== 'number')
    throw mismatch('a number or a BigInt', name, value);
  const whole = typeof value === 'bigint' || Number.isSafeInteger(value) ? BigInt(value) : -1n;
  if (BigInt.asUintN(bits, whole) !== whole)
    throw mismatch(`a whole number from 0 to 2^${bits} - 1`, name, value, RangeError);
  return [BigInt.asUintN(bits / 2, whole), whole >> BigInt(bits / 2)];
}

/** What kernels/normal.cl needs, worked out here so that no device divides. @param {string} real */
function constantsFor(real) {
  /** @param {number} value */
  const literal = (value) => value.toExponential(17) + (real === 'float' ? 'f' : '');
  const inverses = Array.from({ length: 22 }, (_, at) => literal(at && 1 / at));
  return `#define ALG_LN_2 ${literal(Math.LN2)}\n#define ALG_HALF_PI ${literal(Math.PI / 2)}
    constant ${real} alg_inverses[] = { ${inverses.join(', ')} };\n`;
}

/**
 * Fills a buffer with random numbers, which depend only on `seed` and `counter`.
 * @param {Context} context
 * @param {Spec & { type: ScalarName, distribution?: 'uniform' | 'normal' }} spec
 */
export async function buildRandom(context, spec) {
  const { type, distribution = 'uniform' } = checkSpec(context, spec, ['type', 'distribution']);
  const element = scalarOf(type);
  const isNormal = distribution === 'normal';
  if (distribution !== 'uniform' && !(isNormal && element.isFloat))
    throw mismatch(
      element.isFloat ? "'uniform' or 'normal'" : `'uniform', since ${type} is whole,`,
      'distribution',
      distribution,
    );
  const isHalf = type === 'half';
  const real = isHalf ? elementOf('float') : element;
  const perStep = 16 / real.size;
  const kernels = await buildKernels(context, spec, {
    ...{
      name: 'random',
      elements: [real],
      size: 16,
      files: isNormal ? [normal, random] : [random],
    },
    code: isNormal ? constantsFor(real.name) : '',
    macros: {
      ...{
        AlgBits: bitsOfSize(element.size),
        AlgStep: isHalf ? 'uint2' : 'uint4',
        ALG_PER_STEP: perStep,
      },
      ...(element.isFloat && {
        AlgReal: real.name,
        ALG_IS_NORMAL: Number(isNormal),
        ALG_IS_HALF: Number(isHalf),
      }),
    },
  });

  return commandOf(
    context,
    ['output', 'seed', 'counter'],
    (
      steps,
      /** @type {CallOptions & { output: Memory, seed: number | bigint, counter?: number | bigint }} */ options,
    ) => {
      const output = checkOperand(context, 'output', options.output, element, 'write');
      const length = lengthOf(options.length, [output]);
      const [key, counter] = [
        halvesOf(options.seed, 'seed', 64),
        halvesOf(options.counter ?? 0, 'counter', 128),
      ];
      const segments = kernels.segmentsOf(Math.floor(length / perStep), LEAST_SEGMENT);
      return steps.run(kernels, 'draw', segments.count, [
        length,
        segments.length,
        key,
        counter,
        output.bytes,
      ]);
    },
  );
}
