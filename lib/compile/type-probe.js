// No query says what a typedef stands for, or how large a struct is. So a source gets one more kernel,
// which never runs. The compiler works the answers out as the lengths of arrays in its parameters'
// types, and argument info gives them back.
import { VALUE_TYPE_NAMES } from '../backend/values.js';

/**
 * @import { Parameter } from './signatures.js'
 *
 * @typedef {object} Meaning
 * @property {string} [base] The scalar or vector type, if it is one.
 * @property {number} byteLength
 * @property {boolean} isEnum
 *
 * @typedef {{ types: string[], functions?: string[], isGuess: boolean }} Question
 *
 * @typedef {object} Answers Of one source.
 * @property {Map<string, Meaning>} types
 * @property {Set<string>} functions Those that it may define, if it was compiled for linking.
 */

const PROBE_FILE = 'opencl-napi-types';
const PROBE_NAME = /^opencl_napi_types_([0-9a-f]+)_\d+$/;
const MENTION = /opencl_napi_|opencl-napi-types/;
// Every device takes 256 bytes of parameters.
const PARAMETERS_OF_A_KERNEL = 32;
const ENUM = VALUE_TYPE_NAMES.length + 1;

/** @param {string} kernelName */
export const isProbe = (kernelName) => PROBE_NAME.test(kernelName);

/** A sum that gives the number of a value type from 1 on, or 0. @param {RegExp} among */
const codeAmong = (among) =>
  VALUE_TYPE_NAMES.flatMap((name, index) =>
    among.test(name)
      ? `+ ${index + 1} * (opencl_napi_is(T, ${name})${name === 'char' ? ' || opencl_napi_is(T, signed char)' : ''})`
      : [],
  ).join(' ');

/** @param {string} scalar @param {string} extension Without which its vectors have no names. */
const optionalCode = (scalar, extension) => `#ifdef ${extension}
#pragma OPENCL EXTENSION ${extension} : enable
#define opencl_napi_${scalar}(T) ${codeAmong(new RegExp(`^${scalar}`))}
#else
#define opencl_napi_${scalar}(T) ${scalar === 'half' ? codeAmong(/^half$/) : ''}
#endif`;

// An enum is compatible with its integer type, and with no other enum. Headers that are shared with C
// often define OpenCL's words away.
const head =
  () => `${['__kernel', '__global', ...VALUE_TYPE_NAMES].map((word) => `#undef ${word}`).join('\n')}
#define opencl_napi_is __builtin_types_compatible_p
#define opencl_napi_paste(a, b) a##b
#define opencl_napi_join(a, b) opencl_napi_paste(a, b)
${optionalCode('half', 'cl_khr_fp16')}
${optionalCode('double', 'cl_khr_fp64')}
enum opencl_napi_signed { opencl_napi_negative = -1 };
enum opencl_napi_unsigned { opencl_napi_zero };
#define opencl_napi_enum(T, B, E) (opencl_napi_is(T, B) && !opencl_napi_is(T, enum E))
#define opencl_napi_code(T) 1 ${codeAmong(/^(?!half|double)/)} opencl_napi_half(T) opencl_napi_double(T) \\
  + ${ENUM} * (opencl_napi_enum(T, int, opencl_napi_signed) || opencl_napi_enum(T, uint, opencl_napi_unsigned))`;

/** @param {string} type */
const aliasOf = (type) =>
  `opencl_napi_${type.includes(' ') ? type.replace(' ', '_') : `type_${type}`}`;

/**
 * Through an alias, a wrong name gives one error and not one for each comparison.
 * @param {string} type @param {boolean} isGuess A macro of that name is then left to be itself.
 */
function askAbout(type, isGuess) {
  const [word, alias] = [type.split(' ').at(-1), aliasOf(type)];
  /** @param {string} line */
  const placed = (line) => `#ifndef ${word}\n#line 1 "${PROBE_FILE}/${type}"\n${line}\n#endif`;
  return {
    before: `${isGuess ? '' : `#undef ${word}\n`}${placed(`typedef ${type} ${alias}_t;`)}\n`,
    parameter: placed(
      `, __global char (*${alias})[sizeof(${alias}_t) + 1][opencl_napi_code(${alias}_t)]`,
    ),
  };
}

/**
 * The text to put after a source.
 * @param {string} digest Of the source, since linked kernels need different names.
 * @param {Question} question
 */
export function probeFor(digest, { types, functions = [], isGuess }) {
  const questions = types.map((type) => askAbout(type, isGuess));
  const parameters = [
    ...questions.map(({ parameter }) => parameter),
    // A function's name may be a macro.
    ...functions.map((name, at) => `, char opencl_napi_join(opencl_napi_function${at}_, ${name})`),
  ];
  /** @type {string[]} */
  const kernels = [];
  while (parameters.length > 0) {
    const some = parameters.splice(0, PARAMETERS_OF_A_KERNEL - 1).join('\n');
    const name = `opencl_napi_types_${digest.slice(0, 16)}_${kernels.length}`;
    kernels.push(`__kernel void ${name}(char opencl_napi_first\n${some}\n) {}`);
  }
  return Buffer.from(`\n\n#line 1 "${PROBE_FILE}"
#if (defined(__clang__) || defined(__NV_CL_C_VERSION)) && !defined(__cplusplus)
${head()}\n${questions.map(({ before }) => before).join('')}${kernels.join('\n')}\n#endif\n`);
}

/** Whether a failed build's log is about the source alone. @param {string} log */
export const clearsProbe = (log) => /:\d+:\d+|\(\d+\):/.test(log) && !MENTION.test(log);

/** Some drivers say something of every kernel. @param {string} log Of a build that succeeded. */
export const withoutProbeLines = (log) =>
  log
    .split('\n')
    .filter((line) => !MENTION.test(line))
    .join('\n');

/**
 * Whether a failed build's log names the type's line, or quotes it.
 * @param {string} log @param {string} type
 */
export const blames = (log, type) =>
  log.includes(`${PROBE_FILE}/${type}:`) || new RegExp(`\\b${aliasOf(type)}_t\\b`).test(log);

/** @param {Answers} answers @param {Parameter} parameter */
function addAnswer({ types, functions }, { name, type }) {
  const [, kind, word] = /^opencl_napi_([a-z]+)\d*_(\w+)$/.exec(name) ?? [];
  const [, size, code] = /\[(\d+)\]\s*\[(\d+)\]/.exec(type) ?? [];
  if (kind === 'function') functions.add(word);
  if (!kind || !size) return;
  types.set(kind === 'type' ? word : `${kind} ${word}`, {
    base: VALUE_TYPE_NAMES[((Number(code) - 1) % ENUM) - 1],
    byteLength: Number(size) - 1,
    isEnum: Number(code) > ENUM,
  });
}

/**
 * @param {Record<string, readonly Parameter[] | undefined>} probes The parameters of each.
 * @returns {Answers[]} One for each source that the program was linked from.
 */
export function answersIn(probes) {
  /** @type {Map<string | undefined, Answers>} */
  const bySource = new Map();
  for (const [name, parameters = []] of Object.entries(probes)) {
    const digest = PROBE_NAME.exec(name)?.[1];
    const answers = bySource.get(digest) ?? { types: new Map(), functions: new Set() };
    bySource.set(digest, answers);
    for (const parameter of parameters) addAnswer(answers, parameter);
  }
  return [...bySource.values()];
}

/**
 * One name can mean different types in two linked sources, so all that may define the kernel must agree.
 * @param {Answers[]} all @param {string} kernelName @param {string} typeName
 */
export function meaningOf(all, kernelName, typeName) {
  const [first, ...others] = all
    .filter(({ functions }) => functions.size === 0 || functions.has(kernelName))
    .map(({ types }) => types.get(typeName));
  return others.every((other) => JSON.stringify(other) === JSON.stringify(first))
    ? first
    : undefined;
}
