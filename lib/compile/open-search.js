// For a source whose includes cannot all be followed: the compiler reads the real files and
// searches by itself. Such a build is never cached.
import { builtin } from '../backend/builtins.js';
import { isError } from '../backend/checks.js';
import { codeOf, digestOf, restoreFiles } from '../backend/files.js';
import { isPlainPath, scratchFolder } from '../backend/scratch.js';
import { decoded, encoded, rewrite, withSourceLines } from './rewrite.js';

const fs = builtin('node:fs');

/**
 * @import { Prepared } from './source-build.js'
 * @import { Choice, SourceFile, Sources } from './sources.js'
 */

/**
 * No quoting of a path works on every driver, so an awkward one is reached through a link.
 * @param {string} folder
 */
function plainAlias(folder) {
  if (isPlainPath(folder)) return folder;
  const link = `${scratchFolder()}/include-${digestOf(folder).slice(0, 16)}`;
  try {
    fs.symlinkSync(folder, link, 'junction');
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return link;
}

/** @param {Choice['found']} found */
const pathOf = (found) => (isError(found) ? undefined : found?.path);

/**
 * PoCL looks in the working folder before the include folders, and other drivers after them.
 * @param {SourceFile} file @param {Choice} choice
 */
function refuseStray(file, { header, found }) {
  const name = decoded(header.name);
  const isBeside = file.index > 1 && !header.angled && fs.existsSync(`${file.folder}/${name}`);
  if (isBeside || !fs.statSync(name, { throwIfNoEntry: false })?.isFile()) return;
  const meant = pathOf(found);
  if (meant && fs.realpathSync(meant) === fs.realpathSync(name)) return;
  throw new TypeError(
    `${file.name} includes ${name}, and the compiler might take the one in the working folder ` +
      `${process.cwd()}. Rename it, or name that folder in includeDirs if it is meant`,
  );
}

/**
 * @param {Sources} sources @param {[string, string][]} [headers] The caller's embedded ones.
 * @returns {Promise<Prepared>}
 */
export async function prepareOpenSearch(sources, headers = []) {
  const [defines, source] = sources.files;
  const folders = [...sources.folders];
  if (headers.length > 0) {
    folders.unshift(`${scratchFolder()}/embedded/${digestOf(JSON.stringify(headers))}`);
    await restoreFiles(
      folders[0],
      headers.map(([name, text]) => ({ name, bytes: Buffer.from(text) })),
    );
  }

  /** @type {Set<Choice>} */
  const pinned = new Set();
  // The driver compiles a copy of the source, beside which nothing of the caller's lies.
  const text = rewrite(source, ({ kind, keyword, start }, original) => {
    const [choice] = source.choices.get(start) ?? [];
    const path = kind === 'include' && choice?.assumptions.length === 0 && pathOf(choice.found);
    if (!path) return original;
    pinned.add(choice);
    const { dirname, basename } = builtin('node:path');
    return `#${keyword} "${encoded(`${plainAlias(dirname(path))}/${basename(path)}`)}"`;
  });
  for (const file of sources.files) {
    for (const choice of [...file.choices.values()].flat()) {
      if (!pinned.has(choice)) refuseStray(file, choice);
    }
  }
  return {
    text: Buffer.from(defines.text + text, 'latin1'),
    flags: folders.map(plainAlias).map((one) => (isPlainPath(one) ? `-I${one}` : `-I"${one}"`)),
    mendLog: (log) => withSourceLines(log, sources),
    unfollowedIn: () => undefined,
  };
}
