// Works out the names that an include such as `#include STR(DIR/a.h)` can have. Which definition of
// a macro is in force depends on conditions that only the compiler can judge, so every combination
// is tried, and each name comes with the definitions that lead to it.

/**
 * @typedef {{ text: string, spaced: boolean, hidden: readonly string[] }} Token `hidden` names the
 *   macros that it came out of, which it cannot call again.
 * @typedef {(name: string) => string | undefined} Lookup Gives what follows the name in a
 *   `#define`.
 * @typedef {{ name: string, angled: boolean }} HeaderName
 * @typedef {[macro: string, definition: number][]} Assumptions -1 stands for not defined.
 */

const TOKEN =
  /([ \t\r\f\v]*)("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.?\d(?:[eEpP][+-]|[\w.])*|[\w$\x80-\xff]+|##|\.\.\.|[^ \t\r\f\v])/g;
const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;
const MOST_COMBINATIONS = 1024;
const MOST_TOKENS = 20_000;

/** Compilers refuse it or disagree on it, or it is too long to be a file's name. */
class NoName extends Error {}

/** @param {string} text @returns {Token[]} */
function tokenize(text) {
  if (text.length > MOST_TOKENS) throw new NoName();
  return Array.from(text.matchAll(TOKEN), ([, space, token]) => ({
    text: token,
    spaced: space !== '',
    hidden: [],
  }));
}

/** @param {Token[]} tokens */
const spell = (tokens) =>
  tokens.map(({ text, spaced }, at) => (spaced && at > 0 ? ` ${text}` : text)).join('');

/** @param {Token[]} tokens @param {boolean} spaced */
const respaced = (tokens, spaced) => tokens.map((token, at) => (at ? token : { ...token, spaced }));

/** @param {string} definition */
function parse(definition) {
  const list = /^\(([^)]*)\)/.exec(definition);
  const parameters = list?.[1].split(',').map((parameter) => parameter.trim());
  return {
    parameters: parameters?.map(
      (name) => name.replace(/\s*\.\.\.$/, '') || (name && '__VA_ARGS__'),
    ),
    isVariadic: parameters?.at(-1)?.endsWith('...') ?? false,
    body: tokenize(definition.slice(list?.[0].length ?? 0)),
  };
}

/**
 * Takes a call's parentheses, and all between them, off the front of `input`.
 * @param {Token[]} input @param {number} count @param {boolean} isVariadic
 */
function takeArguments(input, count, isVariadic) {
  /** @type {Token[][]} */
  const values = [[]];
  input.shift();
  for (let depth = 0, token; (token = input.shift());) {
    if (token.text === ')' && depth === 0) {
      if (isVariadic && values.length === count - 1) values.push([]);
      if (values.length === count) return { values, close: token };
      break;
    }
    depth += Number(token.text === '(') - Number(token.text === ')');
    if (token.text === ',' && depth === 0 && !(isVariadic && values.length === count))
      values.push([]);
    else values.at(-1)?.push(token);
  }
  throw new NoName();
}

/**
 * @param {Token[]} body @param {Map<string, Token[]> | undefined} values Of a call's parameters.
 * @param {(tokens: Token[]) => Token[]} expandAll
 */
function substitute(body, values, expandAll) {
  /** @type {Token[]} */
  const output = [];
  for (let at = 0; at < body.length; at++) {
    const pastes = body[at].text === '##';
    const token = body[(at += Number(pastes))];
    if (!token || token.text === '__VA_OPT__') throw new NoName();
    const value = values?.get(token.text);
    const quoted = token.text === '#' ? values?.get(body[at + 1]?.text) : undefined;
    let tokens = [token];
    if (quoted) {
      at++;
      tokens = [{ ...token, text: `"${spell(quoted).replace(/["\\]/g, '\\$&')}"` }];
    } else if (value) {
      const isRaw = pastes || body[at + 1]?.text === '##';
      tokens = respaced(isRaw ? value : expandAll(value), token.spaced);
      if (isRaw && tokens.length === 0) tokens = [{ ...token, text: '' }];
    }
    const left = pastes ? output.pop() : undefined;
    // Compilers give `, ## __VA_ARGS__` meanings of their own.
    if (left && (left.text === ',' || tokenize(left.text + tokens[0].text).length > 1))
      throw new NoName();
    if (left)
      tokens = [{ ...left, text: left.text + tokens[0].text, hidden: [] }, ...tokens.slice(1)];
    output.push(...tokens);
  }
  return output.filter(({ text }) => text);
}

/**
 * @param {Token[]} tokens @param {Lookup} lookup @param {{ left: number }} budget
 * @returns {Token[]}
 */
function expand(tokens, lookup, budget) {
  const input = [...tokens];
  const output = [];
  for (let token; (token = input.shift());) {
    if ((budget.left -= 1 + token.text.length / 64) < 0) throw new NoName();
    const { text, spaced } = token;
    const definition =
      IDENTIFIER.test(text) && !token.hidden.includes(text) ? lookup(text) : undefined;
    const macro = definition === undefined ? undefined : parse(definition);
    if (!macro || (macro.parameters && input[0]?.text !== '(')) {
      output.push(token);
      continue;
    }
    const { parameters, isVariadic, body } = macro;
    const call = parameters && takeArguments(input, parameters.length, isVariadic);
    const values = call && new Map(parameters.map((name, at) => [name, call.values[at]]));
    const hidden = [
      text,
      ...token.hidden.filter((name) => call?.close.hidden.includes(name) ?? true),
    ];
    const replacement = substitute(body, values, (value) => expand(value, lookup, budget));
    if ((budget.left -= replacement.length) < 0) throw new NoName();
    input.unshift(
      ...respaced(replacement, spaced).map((one) => ({
        ...one,
        hidden: [...one.hidden, ...hidden],
      })),
    );
  }
  return output;
}

/** @param {string} text @returns {HeaderName | undefined} */
export function headerNameIn(text) {
  const [, quoted, angled] = /^(?:"([^"]+)"|<([^>]+)>)/.exec(text) ?? [];
  return quoted || angled ? { name: quoted ?? angled, angled: !quoted } : undefined;
}

/** @param {string} operand @param {Lookup} lookup */
function nameUnder(operand, lookup) {
  try {
    const text = spell(expand(tokenize(operand), lookup, { left: MOST_TOKENS }));
    // Compilers and their versions disagree on the spaces and escapes in such a name.
    return /^<.* |\\"/.test(text) ? undefined : headerNameIn(text);
  } catch (error) {
    if (error instanceof NoName) return undefined;
    throw error;
  }
}

/**
 * @param {string} operand
 * @param {Map<string, string[]>} definitions All that each macro has anywhere.
 * @returns {{ header: HeaderName, assumptions: Assumptions }[]}
 */
export function namesOf(operand, definitions) {
  const names = [];
  /** @type {Assumptions} */
  let assumptions = [];
  for (let round = 0; round < MOST_COMBINATIONS; round++) {
    const chosen = new Map(assumptions);
    const header = nameUnder(operand, (macro) => {
      const all = definitions.get(macro) ?? [];
      if (!chosen.has(macro)) chosen.set(macro, all.length - 1);
      return all[chosen.get(macro) ?? -1];
    });
    if (header) names.push({ header, assumptions: [...chosen] });

    // Like an odometer: the last macro that has another choice takes it, and those after it start
    // over.
    assumptions = [...chosen];
    const last = assumptions.findLastIndex(([, definition]) => definition >= 0);
    if (last < 0) break;
    assumptions.length = last + 1;
    assumptions[last][1]--;
  }
  return names;
}
