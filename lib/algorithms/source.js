// Puts a user's text and an algorithm's kernels together, so that each error has the right name.
import { CLError } from '../index.js';
import { checkCode } from './checks.js';
import common from './kernels/common.cl';

/**
 * @import { Context } from '../index.js'
 * @import { Element } from './elements.js'
 * @import { Recipe, Spec } from './program.js'
 */

/** @type {Record<string, string>} */
const EXTENSIONS = { half: 'cl_khr_fp16', double: 'cl_khr_fp64' };

/** Has the compiler blame a user's text by its name. @param {string} name @param {unknown} code */
export const named = (name, code) =>
  `\n#line 1 "${name}"\n${checkCode(code, name).replace(/^\uFEFF/, '')}\n`;

/** A function's body. A wrong type is blamed at the `return`. @param {string} name @param {unknown} expression */
export const returning = (name, expression) =>
  `{${named(name, 'return (')}${named(name, expression)}); }\n`;

/** @param {Context} context @param {Element} element */
function headOf({ devices }, { name, declaration, isFloat }) {
  const extension = isFloat && EXTENSIONS[name.replace(/\d+$/, '')];
  if (!extension) return declaration;
  if (devices.every(({ extensions }) => extensions.has(extension)))
    return `#pragma OPENCL EXTENSION ${extension} : enable\n`;
  throw new CLError(`No support for ${name}: it needs ${extension}`, {
    code: 'OPENCL_UNSUPPORTED',
  });
}

/**
 * Some compilers count lines from the start, whatever a `#line` says.
 * @param {unknown} error @param {string} source
 */
export function withNamedLines(error, source) {
  if (!(error instanceof CLError) || !error.log) return error;
  const lines = source.split('\n');
  /** @param {string} text */
  const mend = (text) =>
    text.replace(/\bsource:(\d+)/g, (place, number) => {
      const at = lines.slice(0, number - 1).findLastIndex((line) => line.startsWith('#line 1 "'));
      return at < 0 ? place : `${lines[at].split('"')[1]}:${number - 1 - at}`;
    });
  return Object.assign(error, {
    log: mend(error.log),
    stack: mend(String(error.stack)),
    message: mend(error.message),
  });
}

/**
 * Ends each of the user's macros that has the name of one of our variables, such as `size`.
 * @param {Spec} spec @param {string} ours
 */
function withoutClashes({ defines, options, preamble }, ours) {
  const defined = `${options} ${preamble}`.matchAll(/(?:-D|#\s*define\s)\s*(\w+)\b(?!\()/g);
  const words = new Set(ours.match(/\b\w+\b(?!\()/g));
  return [...Object.keys(defines ?? {}), ...Array.from(defined, ([, name]) => name)]
    .filter((name) => words.has(name))
    .map((name) => `#undef ${name}\n`)
    .join('');
}

/** @param {Context} context @param {Spec} spec @param {Recipe} recipe @param {object} shape More macros. */
export function sourceOf(context, spec, recipe, shape) {
  const { name, elements = [], macros, code = '', parameters, files } = recipe;
  const ours = [common, ...files].join('').replace(/\/\/.*/g, '');
  return [
    ...elements.map((element) => headOf(context, element)),
    ...Object.entries({ ...macros, ...shape }).map(
      ([macro, value]) => `#define ${macro} ${value}\n`,
    ),
    named('preamble', spec.preamble ?? ''),
    code,
    // A brace that the user left open is found here.
    'static inline void alg_end_of_code(void) {}\n',
    withoutClashes(spec, ours),
    named(
      name,
      ours.replaceAll(' ALG_PARAMETERS', () => parameters + named(name, '')),
    ),
  ].join('');
}
