// Finds every file that a source may include. It errs towards too many: conditions are not
// evaluated, and a name counts in each folder where some driver would look for it.
import { builtin } from '../runtime/builtins.js';
import { codeOf } from '../runtime/files.js';
import { checkSourceSize } from './request.js';

const { createHash } = builtin('node:crypto');
const { readFile, realpath, stat } = builtin('node:fs/promises');
const path = builtin('node:path');

const MAX_FILES = 10_000;

// In order: what is skipped whole, then a directive or test that names a file.
const TOKENS = new RegExp(
  [
    String.raw`/\*[^]*?(?:\*/|$)|//[^\n]*`,
    String.raw`(?:#|%:)(?<gap>(?:[^\S\n]|/\*(?:[^*]|\*(?!/))*\*/)*)(?<directive>include(?:_next)?|import|embed)\b`,
    String.raw`(?<test>__has_(?:include(?:_next)?|embed))\b`,
    String.raw`"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?`,
  ].join('|'),
  'g',
);
const FILE_NAME = /(?:[^\S\n]|\(|\/\*(?:[^*]|\*(?!\/))*\*\/)*(?:"([^"\n]+)"|<([^>\n]+)>)/y;

/**
 * The names that a text includes, or why they cannot be known.
 * @param {string} text
 * @returns {{ names: { name: string, angled: boolean }[], doubt?: string }}
 */
export function includedNames(text) {
  // Whether these stand for other characters depends on the compiler and its flags.
  let doubt = /\?\?[=/']/.test(text) ? 'a trigraph may hide an include' : undefined;
  if (!/\\\s|include|import|embed/.test(text)) return { names: [], doubt };
  const spliced = text.replace(/\r\n?/g, '\n').replace(/\\[^\S\n]*\n/g, '');
  const names = [];
  const tokens = new RegExp(TOKENS);
  for (let token; (token = tokens.exec(spliced));) {
    if (!token.groups?.directive && !token.groups?.test) continue;
    FILE_NAME.lastIndex = tokens.lastIndex;
    const name = FILE_NAME.exec(spliced);
    if (name) {
      names.push({ name: name[1] ?? name[2], angled: !name[1] });
      tokens.lastIndex = FILE_NAME.lastIndex;
    } else {
      doubt = 'an include is named by a macro';
    }
  }
  return { names, doubt };
}

/** @param {string} file */
async function readIfPresent(file) {
  try {
    const status = await stat(file);
    if (status.isDirectory()) return undefined;
    if (!status.isFile()) throw new Error(`${file} is not a regular file`);
    checkSourceSize(status.size, file);
    return { stamp: [status.ino, status.ctimeMs], content: await readFile(file) };
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(codeOf(error))) return undefined;
    throw error;
  }
}

/**
 * @typedef {object} Includes
 * @property {string} digest Of their names and content, but not of where they are.
 * @property {string} stamp Differs if any was written since, even back to the same content.
 * @property {string} [doubt] Why there may be more.
 * @property {{ name: string, folder: string, byHeader: boolean }[]} shadowed Names that the working
 *   folder has too, with other content, and the include folder that is meant.
 */

/** @param {string} source @param {string[]} includeDirs @returns {Promise<Includes>} */
export async function scanIncludes(source, includeDirs) {
  const hash = createHash('sha256');
  /** @type {Map<string, string | undefined>} */
  const digests = new Map();
  /** @type {Includes['shadowed']} */
  const shadowed = [];
  /** @type {number[]} */
  const stamps = [];
  /** @type {string | undefined} */
  let doubt;

  /** @param {string} file */
  async function digestOf(file) {
    // The system resolves `..` through links, so the path is not tidied first.
    const real = await realpath(file).catch(() => file);
    const identity = `${await realpath(path.dirname(file)).catch(() => '')}\0${real}`;
    if (digests.has(identity)) return digests.get(identity);
    if (digests.size > MAX_FILES) return void (doubt = `it may include over ${MAX_FILES} files`);
    const found = await readIfPresent(file).catch((error) => {
      if (error instanceof RangeError) throw error;
      doubt = error.message;
    });
    const digest = found ? createHash('sha256').update(found.content).digest('hex') : undefined;
    digests.set(identity, digest);
    if (!found) return undefined;
    stamps.push(...found.stamp);
    await scan(found.content.toString(), path.dirname(file));
    return digest;
  }

  /** @param {string} text @param {string} [ownFolder] */
  async function scan(text, ownFolder) {
    const found = includedNames(text);
    doubt ??= found.doubt;
    for (const { name, angled } of found.names) {
      /** @param {string} folder */
      const lookIn = (folder) =>
        digestOf(path.isAbsolute(name) ? name : `${folder}${path.sep}${name}`);
      const beside = ownFolder && !angled && (await lookIn(ownFolder));
      const listed = [];
      for (const folder of includeDirs) listed.push(await lookIn(folder));
      const working = await lookIn(process.cwd());
      const meant = listed.findIndex(Boolean);
      if (!beside && working && meant >= 0 && listed[meant] !== working) {
        shadowed.push({ name, folder: includeDirs[meant], byHeader: ownFolder !== undefined });
      }
      hash.update(JSON.stringify([name, ...new Set([beside, ...listed, working].filter(Boolean))]));
    }
  }

  await scan(source);
  const digest = hash.digest('hex');
  return { digest, stamp: String([digest, ...stamps]), doubt, shadowed };
}
