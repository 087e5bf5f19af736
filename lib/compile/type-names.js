// Guesses, before a build, which types its kernels' parameters will have. A wrong guess costs another
// compile, and never a wrong answer. So it leaves out a type if both its declaration and its use
// are under conditions.
import { shareLoop } from '../backend/tasks.js';

/**
 * @import { SourceFile, Sources } from './sources.js'
 * @typedef {Map<string, boolean>} Names For each, whether it stands outside every condition.
 *
 * @typedef {object} Findings
 * @property {Names} declared
 * @property {Map<string, string>} aliases The struct or union that a typedef only names, or `void`.
 * @property {Names} used In parameters.
 * @property {Map<string, string>} macros All the definitions of each.
 * @property {Set<string>} functions Those that may be kernels.
 * @property {Set<SourceFile>} headers Those that are sure to be read.
 *
 * @typedef {object} Guess
 * @property {string[]} types
 * @property {string[]} functions
 * @property {Set<string>} unsized Types that seem to be incomplete, and not worth asking about.
 */

// Reading more would hold the event loop for too long.
const MOST_FILE_BYTES = 2 * 2 ** 20;
const TOKEN =
  /\/\/.*|\/\*[^]*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^[ \t]*#(?:\\\r?\n|.)*|[{};]/gm;
const GUARD = /#\s*ifndef\s+(\w+)[^\n]*\n\s*#\s*define\s+\1\b/y;
const ATTRIBUTE = /__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)/g;
const TYPE_NAME = /\b(?:(?:struct|union|enum)\s+)?[A-Za-z_]\w*/g;
// These have no size, or cannot be pointed to.
const UNSIZED = /\b(?:image\w+_t|\w*event_t|sampler_t|queue_t|pipe)\b|\(/;

/** @param {Names} names @param {string} name @param {boolean} isSure */
const note = (names, name, isSure) => names.set(name, names.get(name) || isSure);

/** @param {Names} names @param {string} text @param {boolean} isSure */
function noteAll(names, text, isSure) {
  for (const name of text.match(TYPE_NAME) ?? []) note(names, name.replace(/\s+/, ' '), isSure);
}

/**
 * @param {Findings} findings @param {string} text A declaration of file scope, with `{}` for a body.
 * @param {boolean} isSure
 */
function readDeclaration({ declared, aliases, used, functions }, text, isSure) {
  const plain = text.replace(ATTRIBUTE, ' ');
  const [, tag, name] = /\b(struct|union|enum)\s+(\w+)\s*\{/.exec(plain) ?? [];
  if (tag) note(declared, `${tag} ${name}`, isSure);
  if (/\btypedef\b/.test(plain)) {
    if (UNSIZED.test(plain)) return;
    const [, named] = /\b(void|(?:struct|union)\s+\w+)\s+\w/.exec(plain) ?? [];
    for (const [, alias] of plain.matchAll(/\b(\w+)\s*(?:\[[^\]]*\]\s*)*(?:,|$)/g)) {
      note(declared, alias, isSure);
      if (named) aliases.set(alias, named.replace(/\s+/, ' '));
    }
    return;
  }
  const [, before, defined, parameters] = /^([^(]*)\bvoid\s+(\w+)\s*\(([^]*)\{/.exec(plain) ?? [];
  if (!defined || /\b(static|inline)\b/.test(before)) return;
  functions.add(defined);
  noteAll(used, parameters, isSure);
}

/** Follows `#if` and its kin. */
class Conditions {
  /** For each that is open, whether it is only an include guard. @type {boolean[]} */
  #open = [];

  get isSure() {
    return this.#open.every(Boolean);
  }

  /** @param {string} keyword @param {string} text @param {number} at Of the `#`. */
  follow(keyword, text, at) {
    GUARD.lastIndex = at;
    if (keyword.startsWith('if')) this.#open.push(GUARD.test(text));
    else if (keyword.startsWith('el')) this.#open.splice(-1, 1, false);
    else if (keyword === 'endif') this.#open.pop();
  }
}

/** @param {Findings} findings @param {SourceFile} file @param {boolean} isSureToBeRead */
function readFile(findings, { text, choices }, isSureToBeRead) {
  const conditions = new Conditions();
  let [declaration, depth, copied] = ['', 0, 0];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (depth === 0) declaration += `${text.slice(copied, index)} `;
    copied = index + token.length;
    const isSure = isSureToBeRead && conditions.isSure;
    const keyword = /^\s*#\s*(\w*)/.exec(token)?.[1];
    if (keyword !== undefined) {
      const at = index + token.indexOf('#');
      conditions.follow(keyword, text, at);
      const [, macro, body] = /^\s*#\s*define\s+(\w+)([^]*)/.exec(token) ?? [];
      if (macro) findings.macros.set(macro, `${findings.macros.get(macro) ?? ''};${body}`);
      const [choice, ...others] = choices.get(at) ?? [];
      if (isSure && choice?.found && 'text' in choice.found && others.length === 0)
        findings.headers.add(choice.found);
    } else if (token === '{') {
      if (depth++ === 0) declaration += '{}';
    } else if (token === '}') {
      depth = Math.max(depth - 1, 0);
    }
    const endsFunction =
      token === '}' &&
      depth === 0 &&
      /\)\s*\{\}$/.test(declaration) &&
      !/\b(typedef|struct|union)\s*(__attr|struct|union)/.test(declaration);
    if (depth > 0 || (token !== ';' && !endsFunction)) continue;
    readDeclaration(findings, declaration.trim(), isSure);
    declaration = '';
  }
}

/** @param {Sources} sources @returns {Promise<Guess>} */
export async function guessTypes({ files }) {
  /** @type {Findings} */
  const findings = {
    declared: new Map(),
    used: new Map(),
    aliases: new Map(),
    macros: new Map(),
    functions: new Set(),
    headers: new Set(files.slice(0, 2)),
  };
  const small = files.filter(({ text }) => text.length <= MOST_FILE_BYTES);
  const declares = small.some(({ text }) => /\b(?:typedef|struct|union|enum)\b/.test(text));
  for (const file of declares ? small : []) {
    await shareLoop();
    readFile(findings, file, findings.headers.has(file));
  }
  const { declared, aliases, used, macros, functions } = findings;
  // The loop also reaches the names that it adds.
  for (const [name, isSure] of used) noteAll(used, macros.get(name) ?? '', isSure);
  /** @param {string} name */
  const bodyOf = (name) => aliases.get(name) ?? (/^(struct|union) /.test(name) ? name : undefined);
  const unsized = new Set(
    [...used.keys()].filter((name) => bodyOf(name) && !declared.has(String(bodyOf(name)))),
  );
  const types = [...used].flatMap(([name, isSureUse]) => {
    const isSure = declared.has(name) && (isSureUse || declared.get(name));
    return isSure && !unsized.has(name) ? name : [];
  });
  return { types, functions: [...functions], unsized };
}
