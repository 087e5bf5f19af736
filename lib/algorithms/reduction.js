// The one reduction, which scan, filter and top-k start with too.
import group from './kernels/group.cl';
import reduce from './kernels/reduce.cl';
import { named, returning } from './source.js';

/**
 * @import { Argument } from '../index.js'
 * @import { Element } from './elements.js'
 * @import { Parameters } from './parameters.js'
 * @import { Kernels, Recipe, Segments } from './program.js'
 * @import { Steps } from './steps.js'
 * @typedef {{ combine?: string, identity?: string }} Operator
 */

// So many in one work-group take less time than a second command.
const FEW_TILES = 5;
const COMMUTING = /^(a[+*&|^]b|b[+*&|^]a)$/;
// Of floats, these may give the first or the second of 0 and -0.
const COMMUTING_FOR_INTEGERS = /^m(in|ax)\((a,b|b,a)\)$/;

/** @type {WeakSet<Kernels>} */
const launched = new WeakSet();

/** What kernels/group.cl needs. @param {Element} element @param {Operator} operator */
export function operatorOf({ name, declaration, isFloat }, { combine = 'a + b', identity = '0' }) {
  const first = declaration && identity === '0' ? '{0}' : identity;
  const code = `static inline ${name} alg_combine(${name} a, ${name} b) ${returning('combine', combine)}
    static inline ${name} alg_identity(void) {${named('identity', `${name} alg_first =`)}${named('identity', first)}; return alg_first; }\n`;
  const plain = combine.replace(/\s/g, '');
  const commutes = COMMUTING.test(plain) || (!isFloat && COMMUTING_FOR_INTEGERS.test(plain));
  return {
    code,
    macros: { AlgValue: name, ALG_COMMUTES: Number(commutes), ALG_IS_FLOAT: Number(isFloat) },
    files: [group],
  };
}

/**
 * @param {Element} element @param {Operator} operator @param {Parameters} parameters
 * @param {string} value An expression over `i`.
 * @returns {Omit<Recipe, 'name'>}
 */
export function reductionOf(element, operator, parameters, value) {
  const { code, macros, files } = operatorOf(element, operator);
  return {
    ...{ elements: [element], size: element.size, files: [...files, reduce] },
    macros: { ...macros, ...parameters.macros },
    parameters: parameters.declared,
    code: `${code}static inline ${element.name} alg_value(const ulong i${parameters.declared}) ${returning('value', value)}`,
  };
}

/** @param {Kernels} kernels @param {number} length @returns {Segments} */
export const segmentsToReduce = (kernels, length) =>
  length <= FEW_TILES * kernels.tile ? { count: 1, length } : kernels.segmentsOf(length);

/**
 * Gives a buffer with the totals of the first segments.
 * @param {Steps} steps @param {Kernels} kernels @param {number} size Of a total.
 * @param {number} length @param {Segments} segments @param {Argument[]} args
 */
export function totalsOf(steps, kernels, size, length, segments, args) {
  const totals = steps.scratch(segments.count * size);
  // PoCL compiles a kernel at its first launch, which must not wait for a longer input.
  if (segments.count > 0 || !launched.has(kernels)) {
    launched.add(kernels);
    const groups = Math.min(segments.count, kernels.mostGroups);
    steps.run(kernels, 'reduce', groups, [
      length,
      segments.length,
      segments.count,
      null,
      totals,
      ...args,
    ]);
  }
  return totals;
}

/** No segment comes after the last, so none needs its total. @param {Segments} segments */
export const allButLast = ({ count, length }) => ({ count: count - 1, length });
