// Gives the compiler the bytes that were read, and no others. Each header is copied into a private
// folder, and each include is rewritten to name its copy, so the compiler searches nowhere.
import { builtin } from '../backend/builtins.js';
import { isError } from '../backend/checks.js';
import { digestOf, hashInSteps, restoreFiles } from '../backend/files.js';
import { native } from '../backend/native.js';
import { scratchFolder } from '../backend/scratch.js';
import { shareLoop } from '../backend/tasks.js';
import { inlineHeaders } from './inline.js';
import { decoded, encoded, lineDirective, rewrite, withSourceLines } from './rewrite.js';
import { splitDefinition } from './sources.js';

/**
 * @import { Vendor } from '../vendors/index.js'
 * @import { Directive } from './directives.js'
 * @import { Assumptions } from './macros.js'
 * @import { Prepared } from './source-build.js'
 * @import { Choice, SourceFile, Sources } from './sources.js'
 *
 * @typedef {object} Copy What a name in the private folder stands for.
 * @property {string} name The caller's.
 * @property {number} [line] For a piece that was moved out of a file.
 * @property {string} [content] Without it, the name stops a compiler that reaches it.
 * @property {string} [unfollowed] Why the compiler might do better by itself.
 */

const COPY_NAME = /opencl-napi-(\d+)\.h/;
const NOT_FOUND = new RegExp(`${COPY_NAME.source}' file not found`);
// In a condition, these are errors exactly where the compiler needs their value.
const UNKNOWN_VALUE = '1/0';
const UNKNOWN_TEST = 'opencl_napi_unknown_test';
const NEEDED_UNKNOWN = /division by zero in preprocessor|opencl_napi_unknown_test/;
const MOVED_IN_VAIN = /embedding a #include directive within macro arguments/;
// Stands for the private folder, whose name depends on all that is in it.
const FOLDER = '\0';

/**
 * Holds the number of the definition that a macro was last given.
 * @param {string} macro
 */
const markerOf = (macro) => `opencl_napi_definition_of_${macro}`;

class Snapshot {
  /** @type {Copy[]} */
  copies;
  /** The first test whose value may be unknown. @type {string | undefined} */
  unknownTest;

  /** @param {Sources} sources */
  constructor(sources) {
    this.sources = sources;
    const choices = sources.files.flatMap((file) => [...file.choices.values()].flat());
    this.assumed = new Set(choices.flatMap(({ assumptions }) => assumptions.map(([name]) => name)));
    this.copies = sources.files.map(({ name }) => ({ name }));
    const [defines, source, ...headers] = sources.files;
    this.text = this.#rewrite(defines) + this.#rewrite(source);
    for (const header of headers) this.copies[header.index].content = this.#rewrite(header);
  }

  /** @param {SourceFile} file */
  #rewrite(file) {
    if (/^(\xff\xfe|\xfe\xff)/.test(file.text))
      return `${lineDirective(1, file.name)}#error This file is UTF-16. Save it as UTF-8\n`;
    return rewrite(file, (directive, original, line) => {
      const { kind, operand } = directive;
      const matters = kind !== 'define' || this.assumed.has(splitDefinition(operand)[0]);
      return matters ? this.#replace(file, directive, original, line) : original;
    });
  }

  /**
   * @param {SourceFile} file @param {Directive} directive @param {string} original
   * @param {number} line
   */
  #replace(file, { kind, keyword, operand, start }, original, line) {
    const place = `${file.name}:${line}`;
    const choices = file.choices.get(start) ?? [];
    const isLiteral = choices[0]?.assumptions.length === 0;
    if (keyword.startsWith('__has')) return this.#test(choices, isLiteral, original, place);

    const within = file.index > 1 ? '' : `${FOLDER}/`;
    const atLine = lineDirective(line, file.name);
    /** @param {string} content */
    const moved = (content) => this.#include(within, { name: file.name, line, content });
    if (kind === 'define') {
      const [macro, definition] = splitDefinition(operand);
      const number = this.sources.definitions.get(macro)?.indexOf(definition);
      const marker = markerOf(macro);
      return moved(
        `${atLine}${original}\n#undef ${marker}\n#define ${marker} ${Number(number) + 1}\n`,
      );
    }

    /** @param {string} folder @param {string} name @param {string} why */
    const unfollowed = (folder, name, why) =>
      this.#include(folder, { name, unfollowed: `${place} ${why}` });
    /** @param {string} folder @param {Choice} choice */
    const follow = (folder, { header, found }) => {
      const name = decoded(header.name);
      if (isError(found)) return unfollowed(folder, name, `includes ${name}: ${found.message}`);
      if (found) return `#${keyword.replace('_next', '')} "${folder}opencl-napi-${found.index}.h"`;
      return (header.angled || !isLiteral) && mayBeCompilers(name)
        ? unfollowed(folder, name, `includes ${name}, which is in no include folder`)
        : this.#include(folder, { name });
    };
    if (isLiteral) return follow(within, choices[0]);
    const branches = choices.map(
      (choice) => `#elif ${this.#condition(choice.assumptions)}\n${atLine}${follow('', choice)}\n`,
    );
    const otherwise = unfollowed(
      '',
      decoded(operand),
      `has an #${keyword} that cannot be followed`,
    );
    return moved(`#if 0\n${branches.join('')}#else\n${atLine}${otherwise}\n#endif\n`);
  }

  /** @param {string} folder @param {Copy} copy */
  #include(folder, copy) {
    return `#include "${folder}opencl-napi-${this.copies.push(copy) - 1}.h"`;
  }

  /**
   * @param {Choice[]} choices @param {boolean} isLiteral @param {string} original
   * @param {string} place
   */
  #test(choices, isLiteral, original, place) {
    if (isLiteral) return choices[0].found ? '1' : '0';
    this.unknownTest ??= `${place} has a __has_include that cannot be followed`;
    if (!original.endsWith(')')) return UNKNOWN_TEST;
    const cases = choices.map(
      (one) => `${this.#condition(one.assumptions)} ? ${one.found ? 1 : 0} : `,
    );
    return `(${cases.join('')}${UNKNOWN_VALUE})`;
  }

  /**
   * The compiler checks each assumption, so a macro of the driver's own cannot mislead.
   * @param {Assumptions} assumptions
   */
  #condition(assumptions) {
    const terms = assumptions.map(([macro, definition]) => {
      if (definition < 0) return `!defined(${macro})`;
      const marker = markerOf(macro);
      const isOption = definition === 0 && this.sources.predefined.has(macro);
      const unmarked = isOption ? `!defined(${marker}) || ` : '';
      return `defined(${macro}) && (${unmarked}defined(${marker}) && ${marker} == ${definition + 1})`;
    });
    return terms.join(' && ') || '1';
  }
}

/**
 * Whether a compiler that finds such a header has found one of its own, and not a stray file in the
 * working folder or near its temporary one.
 * @param {string} name
 */
const mayBeCompilers = (name) => !name.includes('..') && !builtin('node:fs').existsSync(name);

/**
 * Logs name the copies where a file is missing, and on some drivers everywhere.
 * @param {string} log @param {Snapshot} snapshot @param {string} folder
 */
function withCallersNames(log, { copies, sources }, folder) {
  const bare = folder ? log.replaceAll(`${folder}/`, '') : log;
  const missing = copies[Number(NOT_FOUND.exec(log)?.[1])];
  const hint =
    missing && !missing.unfollowed && builtin('node:fs').existsSync(missing.name)
      ? `\nThe working folder has ${missing.name}, but is searched only if includeDirs names it.`
      : '';
  return withSourceLines(hint ? bare.trimEnd() + hint : bare, sources).replace(
    new RegExp(`${COPY_NAME.source}(?::(\\d+))?`, 'g'),
    (place, index, line) => {
      const copy = copies[index];
      return copy ? `${copy.name}${line ? `:${copy.line ?? line - 1}` : ''}` : place;
    },
  );
}

/**
 * Puts the headers in place, and gives the text to compile.
 * @param {Sources} sources @param {Vendor} vendor
 * @returns {Promise<Prepared>}
 */
export async function writeSnapshot(sources, vendor) {
  await shareLoop();
  const snapshot = new Snapshot(sources);
  await shareLoop();
  const files = snapshot.copies.flatMap(({ content }, index) =>
    content ? { name: `opencl-napi-${index}.h`, bytes: Buffer.from(content, 'latin1') } : [],
  );
  let folder = '';
  let { text } = snapshot;
  if (text.includes(FOLDER) && vendor.isRemote) {
    text = inlineHeaders(text, snapshot.copies);
  } else if (text.includes(FOLDER)) {
    const digests = [];
    for (const { name, bytes } of files)
      digests.push(name + (await hashInSteps([bytes])).digest('hex'));
    const digest = digestOf(String(digests));
    const scratch = scratchFolder();
    folder = `${(vendor.keysOnHeaderPaths && native.steadyScratch()) || scratch}/headers/${digest.slice(0, 32)}`;
    await restoreFiles(folder, files);
  }
  await shareLoop();
  return {
    text: Buffer.from(text.replaceAll(FOLDER, encoded(folder)), 'latin1'),
    flags: [],
    mendLog: (log) => withCallersNames(log, snapshot, folder),
    unfollowedIn(log) {
      const [, index] = NOT_FOUND.exec(log) ?? [];
      if (MOVED_IN_VAIN.test(log))
        return 'a macro that names an include is defined inside a macro call';
      const needsTest = NEEDED_UNKNOWN.test(log);
      return snapshot.copies[+index]?.unfollowed ?? (needsTest ? snapshot.unknownTest : undefined);
    },
  };
}
