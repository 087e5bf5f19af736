// Turns what a caller asks to build into checked source and options.
import { builtin } from '../backend/builtins.js';
import {
  checkPath,
  checkRecord,
  checkText,
  listOf,
  rangeError,
  typeError,
} from '../backend/checks.js';
import { startsLikeSealed } from '../backend/files.js';

/**
 * @typedef {object} CompilerOptions
 * @property {string | readonly string[]} [options] The compiler's own flags.
 * @property {Record<string, string | number | bigint | boolean>} [defines]
 * @property {string | URL | readonly (string | URL)[]} [includeDirs]
 * @property {AbortSignal} [signal]
 *
 * @typedef {object} Request
 * @property {string[]} flags Without include folders.
 * @property {string[]} includeDirs Absolute paths.
 * @property {{ name: string, line: string }[]} defines As directives, in the caller's order.
 *
 * @typedef {object} Source
 * @property {string} name For the compiler's log.
 * @property {string} text
 * @property {Buffer} bytes What the compiler gets, which from a file need not be UTF-8.
 * @property {string} [folder] Of a file.
 */

export const COMPILER_OPTIONS = ['options', 'defines', 'includeDirs'];
const MAX_SOURCE_BYTES = 64 * 2 ** 20;
const SMALL_FILE_BYTES = 2 ** 20;

/** @param {number} byteLength @param {string} name */
export function checkSourceSize(byteLength, name) {
  if (byteLength > MAX_SOURCE_BYTES)
    throw rangeError(`at most 64 MiB (${MAX_SOURCE_BYTES} bytes)`, name, byteLength);
}

/** @param {unknown} source @param {string} [name] */
export function checkSource(source, name = 'source') {
  if (typeof source !== 'string') throw typeError('a string', name, source);
  checkSourceSize(
    source.length > MAX_SOURCE_BYTES ? source.length : Buffer.byteLength(source),
    name,
  );
  return checkText(source, name).replace(/^\uFEFF/, '');
}

/** @param {unknown} given @returns {Source} */
export function sourceOf(given) {
  const text = checkSource(given);
  return { name: 'source', text, bytes: Buffer.from(text) };
}

/** @param {string} path @returns {Promise<Source>} */
export async function readSource(path) {
  const fs = builtin('node:fs');
  const status = fs.statSync(path);
  if (status.isDirectory()) throw new TypeError(`Expected a kernel file but ${path} is a folder`);
  checkSourceSize(status.size, path);
  // A device has no size, and may have no end.
  if (status.isCharacterDevice())
    throw new TypeError(`Expected a kernel file but ${path} is a device`);
  // Reading a small file takes a tenth of the time that waiting for Node's thread pool would.
  const isSmall = status.isFile() && status.size < SMALL_FILE_BYTES;
  const bytes = isSmall ? fs.readFileSync(path) : await fs.promises.readFile(path);
  if (bytes.length > 1 && startsLikeSealed(bytes))
    throw new TypeError(`${path} is a sealed program file, which loadProgram opens`);
  const { basename, dirname } = builtin('node:path');
  const text = checkSource(bytes.toString(), path);
  return { name: basename(path), text, bytes, folder: dirname(path) };
}

/** @param {string} text @returns {string[]} */
export const splitFlags = (text) => text.match(/(?:[^\s"]|"[^"]*")+/g) ?? [];

/**
 * Joins -D and -I to their values, and takes the include folders out.
 * @param {string[]} tokens
 */
export function separateFolders(tokens) {
  /** @type {string[]} */
  const flags = [];
  /** @type {string[]} */
  const folders = [];
  for (let flag; (flag = tokens.shift());) {
    if (/^-[DI]$/.test(flag)) flag += tokens.shift() ?? '';
    if (/^-I./s.test(flag)) folders.push(flag.slice(2).replaceAll('"', ''));
    else flags.push(flag);
  }
  return { flags, folders };
}

/**
 * An item of an array is one argument, spaces and all, unless it is a run of flags.
 * @param {string} item @param {unknown} before The item before it.
 */
function argumentsIn(item, before) {
  if (before === '-I') return [item];
  const takesValue = before === '-D' || /^-[DI]/.test(item);
  const isOne = takesValue && !/\s-(?:cl-|[DIUWOX]|f[a-z-]{3}|[gw](?:\s|$))/.test(item);
  const words = splitBalanced(item);
  return isOne && words.length > 1 ? [item.trim().replace(/^(-[DI])\s+/, '$1')] : words;
}

/** @param {string} text */
function splitBalanced(text) {
  if (text.split('"').length % 2 === 0) throw typeError('balanced quotes', 'options', text);
  return splitFlags(text);
}

/** @param {CompilerOptions['options']} options */
function checkFlags(options = []) {
  const tokens = Array.isArray(options)
    ? [...options].flatMap((item, at, items) =>
        argumentsIn(checkText(item, 'options'), items[at - 1]),
      )
    : splitBalanced(checkText(options, 'options'));
  const { flags: all, folders } = separateFolders(tokens);
  // Drivers would split these again, so they go into the source.
  const spaced = all.filter((flag) => flag.startsWith('-D') && splitFlags(flag)[0] !== flag);
  const flags = all.filter((flag) => !spaced.includes(flag));
  const defines = spaced.map((flag) => flag.slice(2).split(/=(.*)/s, 2));
  // PoCL crashes on this.
  const bare = flags.find((flag) => /^-[DI]$/.test(flag));
  if (bare) throw new TypeError(`Expected a value after ${bare} in options`);
  // PoCL expands some flags into a buffer that has room for each only once.
  const kept = flags.filter(
    (flag, at) => !/^-(cl-|g$)/.test(flag) || flags.lastIndexOf(flag) === at,
  );
  const debugFlags = kept.filter((flag) => flag.startsWith('-g'));
  if (debugFlags.length > 4) throw rangeError('at most 4 -g flags', 'options', debugFlags.length);
  return { flags: kept, folders, defines: Object.fromEntries(defines) };
}

/**
 * A macro's body on one line, where nothing in it can reach the lines after.
 * @param {unknown} value
 * @param {string} label
 */
function macroBody(value, label) {
  if (typeof value === 'boolean') return value ? '1' : '0';
  // In C, -0 is an integer, which has no sign.
  if (Object.is(value, -0)) return '(-0.0f)';
  if (typeof value === 'number' && !Number.isFinite(value)) {
    return Number.isNaN(value) ? 'NAN' : `(${value < 0 ? '-' : ''}INFINITY)`;
  }
  if (typeof value === 'number' || typeof value === 'bigint') return String(value);
  if (typeof value !== 'string') throw typeError('a string, a number or a boolean', label, value);
  const literalOrComment = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\/\/[^\r\n]*|\/\*.*?(?:\*\/|$)/gs;
  const body = checkText(value, label)
    .replace(/\\\r?\n/g, '')
    .replace(/\?\?\//g, '?\\?/')
    .replace(literalOrComment, (token) =>
      token[0] === '/' ? ' ' : token.replace(/\r?\n|\r/g, '\\n'),
    )
    .replace(/[\r\n]/g, ' ');
  // A last backslash would join the next line to this one.
  return /\\\s*$/.test(body) ? `${body} /**/` : body;
}

/**
 * Drivers split and unquote -D differently, so defines go into the source.
 * @param {CompilerOptions['defines']} defines
 */
function checkDefines(defines = {}) {
  return Object.entries(checkRecord(defines, 'defines')).map(([name, value]) => {
    if (!/^[A-Za-z_]\w*(\([\w ,.]*\))?$/.test(name))
      throw typeError('a macro name', 'a key of defines', name);
    const line = `#define ${name} ${macroBody(value, `defines.${name}`)}\n`;
    return { name: name.split('(')[0], line };
  });
}

/** @param {CompilerOptions} given @returns {Request} */
export function checkRequest({ options, defines, includeDirs = [] }) {
  const { flags, folders, defines: spaced } = checkFlags(options);
  const paths = [...listOf(includeDirs), ...folders].map((folder) =>
    checkPath(folder, 'includeDirs'),
  );
  return {
    flags,
    includeDirs: [...new Set(paths)],
    defines: [...checkDefines(spaced), ...checkDefines(defines)],
  };
}
