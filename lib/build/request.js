// Turns what a caller asks to build into the text and the options that the driver gets.
import { builtin } from '../runtime/builtins.js';
import {
  checkPath,
  checkRecord,
  checkText,
  listOf,
  rangeError,
  typeError,
} from '../runtime/checks.js';
import { startsLikeSealed } from '../runtime/files.js';

/**
 * @typedef {object} CompilerOptions
 * @property {string | readonly string[]} [options] The compiler's own flags.
 * @property {Record<string, string | number | bigint | boolean>} [defines]
 * @property {string | URL | readonly (string | URL)[]} [includeDirs]
 *
 * @typedef {object} Request
 * @property {string[]} flags Without include folders.
 * @property {string[]} includeDirs Absolute paths.
 * @property {string} prelude The defines, as lines to put before the source.
 */

export const COMPILER_OPTIONS = ['options', 'defines', 'includeDirs'];
export const MAX_SOURCE_BYTES = 64 * 2 ** 20;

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
  // Compilers take a byte-order mark only at the very start, where the defines go.
  return checkText(source, name).replace(/^\uFEFF/, '');
}

/** @param {string} path */
export async function readSource(path) {
  const file = await builtin('node:fs/promises').open(path);
  try {
    const status = await file.stat();
    if (status.isDirectory()) throw new TypeError(`Expected a kernel file but ${path} is a folder`);
    checkSourceSize(status.size, path);
    // A device has no size, and may have no end.
    if (status.isCharacterDevice())
      throw new TypeError(`Expected a kernel file but ${path} is a device`);
    const bytes = await file.readFile();
    if (bytes.length > 1 && startsLikeSealed(bytes))
      throw new TypeError(`${path} is a sealed program file, which loadProgram opens`);
    return checkSource(bytes.toString(), path);
  } finally {
    await file.close();
  }
}

/** @param {string} text */
function splitFlags(text) {
  if (text.split('"').length % 2 === 0) throw typeError('balanced quotes', 'options', text);
  return text.match(/(?:[^\s"]|"[^"]*")+/g) ?? [];
}

/** @param {CompilerOptions['options']} options */
function checkFlags(options = []) {
  // In an array, the item after -I is one path, whatever it holds.
  const tokens = listOf(options).flatMap((item, at, items) => {
    const text = checkText(item, 'options');
    return items[at - 1] === '-I' ? [text] : splitFlags(text);
  });
  /** @type {string[]} */
  const flags = [];
  /** @type {string[]} */
  const folders = [];
  for (let flag; (flag = tokens.shift());) {
    if (/^-[DI]$/.test(flag)) {
      // PoCL crashes on this.
      if (tokens.length === 0) throw new TypeError(`Expected a value after ${flag} in options`);
      flag += tokens.shift();
    }
    if (flag.startsWith('-I')) folders.push(flag.slice(2).replaceAll('"', ''));
    else flags.push(flag);
  }
  // PoCL expands some flags into a buffer that has room for each only once.
  const kept = flags.filter(
    (flag, at) => !/^-(cl-|g$)/.test(flag) || flags.lastIndexOf(flag) === at,
  );
  const debugFlags = kept.filter((flag) => flag.startsWith('-g'));
  if (debugFlags.length > 4) throw rangeError('at most 4 -g flags', 'options', debugFlags.length);
  return { flags: kept, folders };
}

/**
 * A macro's body on one line, where nothing in it can reach the lines after.
 * @param {unknown} value
 * @param {string} label
 */
function macroBody(value, label) {
  if (typeof value === 'boolean') return value ? '1' : '0';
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
  const lines = Object.entries(checkRecord(defines, 'defines')).map(([name, value]) => {
    if (!/^[A-Za-z_]\w*(\([\w ,.]*\))?$/.test(name))
      throw typeError('a macro name', 'a key of defines', name);
    return `#define ${name} ${macroBody(value, `defines.${name}`)}\n`;
  });
  return lines.join('');
}

/** @param {CompilerOptions} given @returns {Request} */
export function checkRequest({ options, defines, includeDirs = [] }) {
  const { flags, folders } = checkFlags(options);
  const paths = [...listOf(includeDirs), ...folders].map((folder) =>
    checkPath(folder, 'includeDirs'),
  );
  return { flags, includeDirs: [...new Set(paths)], prelude: checkDefines(defines) };
}

/**
 * The text for the compiler, whose log then has the caller's line numbers.
 * @param {Request} request
 * @param {string} source
 * @param {string} fileName
 */
export const fullSource = ({ prelude }, source, fileName) =>
  `${prelude}#line 1 "${fileName.replace(/[^\p{L}\p{N} ._+-]/gu, '_')}"\n${source}\n`;

/**
 * Oclgrind and NVIDIA ignore `#line` in their logs.
 * @param {string} log @param {Request} request @param {string} fileName
 */
export const withCallersLines = (log, { prelude }, fileName) =>
  log.replace(/^(?:input\.cl|<kernel>):(\d+)/gm, (place, line) => {
    const own = Number(line) - prelude.split('\n').length;
    return own > 0 ? `${fileName}:${own}` : place;
  });

/**
 * Code from a web page often has no-break spaces. Nobody can see them, and PoCL does not name them.
 * @param {string} log @param {string} source
 */
export function withHiddenCauses(log, source) {
  if (!source.includes('\u00a0')) return log;
  const lines = source.split('\n');
  return log.replace(/^error: [^:\n]*:(\d+):.*/gm, (message, line) =>
    lines[line - 1]?.includes('\u00a0')
      ? `${message} (the line has a no-break space, U+00A0)`
      : message,
  );
}
