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
 * @property {Map<string, string>} aliases The struct or union that a typedef only names, `void`, or
 *   a type that has no size.
 * @property {Names} used In parameters.
 * @property {Map<string, string>} macros All the definitions of each.
 * @property {Set<string>} functions Those that may be kernels.
 * @property {Set<SourceFile>} headers Those that are sure to be read.
 *
 * @typedef {object} Guess
 * @property {string[]} types
 * @property {string[]} functions
 * @property {Set<string>} unsized Parameters' types that are not worth asking about.
 */

// Reading more would hold the event loop for too long.
const MOST_FILE_BYTES = 2 * 2 ** 20;
const TOKEN =
  /\/\/.*|\/\*[^]*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^[ \t]*#(?:\\\r?\n|.)*|[{};]/gm;
const GUARD = /#\s*ifndef\s+(\w+)[^\n]*\n\s*#\s*define\s+\1\b/y;
const ATTRIBUTE = /__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)/g;
const TYPE_NAME = /\b(?:(?:struct|union|enum)\s+)?[A-Za-z_]\w*/g;
const SIZELESS = /\b(?:image\dd\w*_t|(?:clk_)?event_t|sampler_t|queue_t|pipe)\b/;
// Macros are left, by their capitals.
const PARAMETER_NAME = /(?<=\w\s|\*)\s*[a-z_]\w*\s*(?=[,)[])/g;
const OPENS_VALUE_OR_TYPE = /\btypedef\b|(?:=|\b(?:struct|union|enum)(?:\s+\w+){0,2})\s*$/;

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
    if (plain.includes('(')) return;
    const named = (SIZELESS.exec(plain) ??
      /\b(?:void|(?:struct|union)\s+\w+)(?=\s+\w)/.exec(plain))?.[0];
    for (const [, alias] of plain.matchAll(/\b(\w+)\s*(?:\[[^\]]*\]\s*)*(?:,|$)/g)) {
      note(declared, alias, isSure);
      if (named) aliases.set(alias, named.replace(/\s+/, ' '));
    }
    return;
  }
  const [, before, defined, parameters] =
    /^([^(]*)\bvoid\s+(?:_*kernel\s+)?(\w+)\s*\(([^]*)\{/.exec(plain) ?? [];
  if (!defined || /\b(static|inline)\b/.test(before)) return;
  functions.add(defined);
  noteAll(used, parameters.replace(PARAMETER_NAME, ''), isSure);
}

/** Follows `#if` and its kin, and braces. */
class Nesting {
  depth = 0;
  /** @type {{ isGuard: boolean, depth: number }[]} */
  #open = [];

  get isSure() {
    return this.#open.every(({ isGuard }) => isGuard);
  }

  /** @param {string} keyword @param {string} text @param {number} at Of the `#`. */
  follow(keyword, text, at) {
    const last = this.#open.at(-1);
    GUARD.lastIndex = at;
    if (keyword.startsWith('if')) this.#open.push({ isGuard: GUARD.test(text), depth: this.depth });
    // Each branch may open the same function.
    else if (keyword.startsWith('el') && last) [last.isGuard, this.depth] = [false, last.depth];
    else if (keyword === 'endif') this.#open.pop();
  }
}

/** @param {Findings} findings @param {SourceFile} file @param {boolean} isSureToBeRead */
function readFile(findings, { text, choices }, isSureToBeRead) {
  const nesting = new Nesting();
  let [declaration, copied, isFunction] = ['', 0, false];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (nesting.depth === 0) declaration += `${text.slice(copied, index)} `;
    copied = index + token.length;
    const isSure = isSureToBeRead && nesting.isSure;
    const keyword = /^\s*#\s*(\w*)/.exec(token)?.[1];
    if (keyword !== undefined) {
      const at = index + token.indexOf('#');
      nesting.follow(keyword, text, at);
      const [, macro, body] = /^\s*#\s*define\s+(\w+)([^]*)/.exec(token) ?? [];
      if (macro) findings.macros.set(macro, `${findings.macros.get(macro) ?? ''};${body}`);
      const [choice, ...others] = choices.get(at) ?? [];
      if (isSure && choice?.found && 'text' in choice.found && others.length === 0)
        findings.headers.add(choice.found);
    } else if (token === '{' && nesting.depth++ === 0) {
      isFunction = !OPENS_VALUE_OR_TYPE.test(declaration.replace(ATTRIBUTE, ' '));
      declaration += '{}';
    } else if (token === '}') {
      nesting.depth = Math.max(nesting.depth - 1, 0);
    }
    if (token === '{' ? !isFunction || nesting.depth > 1 : token !== ';' || nesting.depth > 0)
      continue;
    readDeclaration(findings, declaration.trim(), isSure);
    declaration = '';
  }
}

/** @param {Sources} sources @param {boolean} [isBold] Whatever the conditions. @returns {Promise<Guess>} */
export async function guessTypes({ files }, isBold) {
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
  const sizeless = [...used.keys()].filter(
    (name) => bodyOf(name) && !declared.has(String(bodyOf(name))),
  );
  // A struct by value is whole, even if a macro hides its body.
  const unsized = new Set(
    sizeless.map((name) => (SIZELESS.test(String(bodyOf(name))) ? name : `${name}*`)),
  );
  const types = [...used].flatMap(([name, isSureUse]) => {
    const isSure = declared.has(name) && (isBold || isSureUse || declared.get(name));
    return isSure && !sizeless.includes(name) ? name : [];
  });
  return { types, functions: [...functions], unsized };
}
