// Finds the preprocessor directives that decide which files a compiler reads. Text here has one
// character for each byte, so that any encoding reaches the compiler unchanged.
import { BYTES_IN_ONE_STEP } from '../backend/files.js';
import { shareLoop } from '../backend/tasks.js';

/**
 * @typedef {object} Directive
 * @property {'define' | 'include' | 'test' | 'unknowable'} kind A test is a `__has_include(…)`.
 * @property {string} keyword Such as `include_next`.
 * @property {string} operand Without comments and line splices.
 * @property {number} start Of all that stands for it in the text.
 * @property {number} end
 *
 * @typedef {object} Scan
 * @property {Directive[]} directives In the order of the text.
 * @property {string} [clock] A macro such as `__TIME__` that the text mentions.
 * @property {string} [whyUnfollowed] Why there may be more directives.
 */

const SPACE = String.raw`[ \t\r\f\v]`;
const SPLICE = new RegExp(String.raw`\\${SPACE}*\n`, 'g');
const LINE_END = new RegExp(String.raw`\n(?<!\\${SPACE}*\n)`, 'g');
// Whether these stand for other characters depends on the compiler and its flags.
const TRIGRAPH = new RegExp(String.raw`^${SPACE}*\?\?=|\?\?/[\s"'?\\]|\?\?'`, 'm');
// A word that matters, or a line splice that may hide one.
const OF_INTEREST =
  /include|import|embed|TIME|DATE|\\(?<=\w\\)(?:[ \t\f\v]*(?:\r\n?|\n)[\w\\]|[ \t\f\v]{64})/g;
// More than the longest match of that.
const OVERLAP = 128;
const LANDMARK =
  /\/[*/]|["']|\b(?:include(?:_next)?|import)\b|\b__(?:TIME|DATE)|(?:TIME|DATE|STAMP)__\b/g;
const ANGLED_NAME = new RegExp(String.raw`${SPACE}*<[^>\n]*>`, 'y');
// Pasted code has no-break spaces, which compilers take for spaces.
const GAP = String.raw`[ \t\r\f\v\xc2\xa0]`;
const DIRECTIVE = new RegExp(
  String.raw`^(${GAP}*)(?:#|%:)${GAP}*(include_next|include|import|embed|define|if|elif)\b${GAP}*([^\n]*)`,
  'gm',
);
const TEST = /(defined[ \t(]*)?\b(__has_(?:include_next|include|embed))\b/g;

/**
 * Loops and not one pattern, which would overflow the stack on a literal of megabytes.
 * @param {string} text @param {number} start At a quotation mark.
 */
function endOfLiteral(text, start) {
  const stop = text[start] === '"' ? /["\\\n]/g : /['\\\n]/g;
  for (stop.lastIndex = start + 1; stop.test(text); stop.lastIndex++) {
    const found = text[stop.lastIndex - 1];
    if (found !== '\\') return stop.lastIndex - Number(found === '\n');
  }
  return text.length;
}

/** @param {string} text @param {number} start At a slash. */
function endOfComment(text, start) {
  const isBlock = text[start + 1] === '*';
  const end = text.indexOf(isBlock ? '*/' : '\n', start + 2);
  return end < 0 ? text.length : end + (isBlock ? 2 : 0);
}

/**
 * In an `#error` or `#warning`, a comment starts only where the compiler is skipping the line.
 * @param {string} text @param {number} start @param {number} end
 */
function opensInMessage(text, start, end) {
  const lineEnd = text.slice(start, end).indexOf('\n');
  const lineStart = lineEnd < 0 ? -1 : text.lastIndexOf('\n', start) + 1;
  return lineStart >= 0 && /^\s*(#|%:)\s*(error|warning)\b/.test(text.slice(lineStart, start));
}

/**
 * Turns comments into as many spaces, and notes a macro of the time on the way.
 * @param {string} text
 */
function withoutComments(text) {
  const pieces = [];
  let clock;
  let isAmbiguous = false;
  let copied = 0;
  // Where a name in angle brackets may start, inside which nothing is a comment or a literal.
  let nameAt = -1;
  LANDMARK.lastIndex = 0;
  for (let found; (found = LANDMARK.exec(text));) {
    const { 0: mark, index } = found;
    let end = LANDMARK.lastIndex;
    if (mark[0] === '/') {
      end = endOfComment(text, index);
      isAmbiguous ||= mark === '/*' && opensInMessage(text, index, end);
      pieces.push(text.slice(copied, index), ' '.repeat(end - index));
      copied = end;
      nameAt = nameAt >= 0 && !text.slice(nameAt, index).trim() ? end : -1;
    } else if (mark === '"' || mark === "'") {
      end = endOfLiteral(text, index);
    } else if (mark[0] === 'i') {
      nameAt = end;
    } else {
      // Half of the name counts too, since macros can paste it together.
      const word =
        /\w*$/.exec(text.slice(Math.max(index - 16, 0), index)) + text.slice(index, end + 16);
      const name = /^_*(TIMESTAMP|TIME|DATE)_*\b/.exec(word)?.[1];
      clock ??= name && `__${name}__`;
    }
    ANGLED_NAME.lastIndex = end;
    LANDMARK.lastIndex = nameAt === end && ANGLED_NAME.test(text) ? ANGLED_NAME.lastIndex : end;
  }
  const endsInComment = copied > 0 && copied === text.length;
  return { code: pieces.join('') + text.slice(copied), clock, endsInComment, isAmbiguous };
}

/**
 * @param {string} line @param {number} start
 * @returns {number} Just past the parenthesis that closes the first one, or -1.
 */
function endOfCall(line, start) {
  if (!line.slice(start).trimStart().startsWith('(')) return -1;
  for (let at = start, depth = 0; at < line.length; at++) {
    if (line[at] === '"') at = endOfLiteral(line, at) - 1;
    else if (line[at] === '(') depth++;
    else if (line[at] === ')' && --depth === 0) return at + 1;
  }
  return -1;
}

/**
 * The uses of `__has_include` in a condition or a macro.
 * @param {string} line @param {number} offset @param {boolean} isCondition
 * @returns {Directive[]}
 */
function testsIn(line, offset, isCondition) {
  /** @type {Directive[]} */
  const tests = [];
  for (const { 0: whole, 1: defined, 2: keyword, index } of line.matchAll(TEST)) {
    const isMacroName = !isCondition && !line.slice(0, index).trim();
    const isQuoted = line.slice(0, index).split('"').length % 2 === 0;
    if (defined || isMacroName || isQuoted) continue;
    const open = index + whole.length;
    const close = isCondition && keyword !== '__has_embed' ? endOfCall(line, open) : -1;
    const operand =
      close < 0
        ? ''
        : line
            .slice(open, close - 1)
            .trim()
            .slice(1)
            .trim();
    const [start, end] = [offset + index, offset + Math.max(open, close)];
    tests.push({ kind: close < 0 ? 'unknowable' : 'test', keyword, operand, start, end });
  }
  return tests;
}

/** @param {string} code @param {boolean} withDefines */
function directivesIn(code, withDefines) {
  /** @type {Directive[]} */
  const directives = [];
  for (const { 0: whole, 1: indent, 2: keyword, 3: rest, index } of code.matchAll(DIRECTIVE)) {
    const isCondition = keyword.endsWith('if');
    const tests =
      (isCondition || keyword === 'define') && rest.includes('__has_')
        ? testsIn(rest, index + whole.length - rest.length, isCondition)
        : [];
    directives.push(...tests);
    if (isCondition || tests.length > 0 || (keyword === 'define' && !withDefines)) continue;
    const kind = keyword === 'define' ? 'define' : keyword === 'embed' ? 'unknowable' : 'include';
    const [start, end] = [index + indent.length, index + whole.trimEnd().length];
    directives.push({ kind, keyword, operand: rest.trim(), start, end });
  }
  return directives;
}

/**
 * Just past the last word that matters. Includes are mostly at the top, so this is most often near.
 * @param {string} text
 */
async function endOfInterest(text) {
  for (let end = text.length; end > 0; end -= BYTES_IN_ONE_STEP) {
    const start = Math.max(end - BYTES_IN_ONE_STEP - OVERLAP, 0);
    const part = text.slice(start, end);
    let last = 0;
    for (OF_INTEREST.lastIndex = 0; OF_INTEREST.test(part);) last = OF_INTEREST.lastIndex;
    if (last > 0) return start + last;
    await shareLoop();
  }
  return 0;
}

/**
 * Just past the next line break that is no line splice.
 * @param {string} text @param {number} from
 */
function endOfLine(text, from) {
  LINE_END.lastIndex = from;
  return LINE_END.test(text) ? LINE_END.lastIndex : text.length;
}

/** @param {string} text Whole lines. @param {number} offset @param {boolean} withDefines */
function scanPart(text, offset, withDefines) {
  /** @type {{ at: number, removed: number }[]} */
  const splices = [];
  let removed = 0;
  const joined = text.replace(/\r(?!\n)/g, '\n').replace(SPLICE, (splice, at) => {
    splices.push({ at: at - removed, removed: (removed += splice.length) });
    return '';
  });
  const { code, clock, endsInComment, isAmbiguous } = withoutComments(joined);
  const directives = directivesIn(code, withDefines);

  let next = 0;
  /** @param {number} at Never less than at the call before. */
  const inText = (at) => {
    while (splices[next]?.at <= at) next++;
    return offset + at + (splices[next - 1]?.removed ?? 0);
  };
  for (const directive of directives) {
    directive.start = inText(directive.start);
    directive.end = inText(directive.end - 1) + 1;
  }
  return { directives, clock, endsInComment, isAmbiguous };
}

/**
 * @param {string} text
 * @param {boolean} withDefines Few programs need them, and most have many.
 * @param {number} [step] About how much to scan between turns of the event loop.
 * @returns {Promise<Scan>}
 */
export async function scan(text, withDefines, step = BYTES_IN_ONE_STEP / 4) {
  const limit = withDefines ? text.length : await endOfInterest(text);
  const parts = [];
  for (let start = 0, extra = 0; start < limit; await shareLoop()) {
    const end = endOfLine(text, Math.min(start + step, limit) + extra);
    const part = scanPart(text.slice(start, end), start, withDefines);
    if (part.endsInComment && end < text.length) {
      extra = extra * 2 + 256;
    } else {
      parts.push(part);
      [start, extra] = [end, 0];
    }
  }
  const isAmbiguous = parts.some((part) => part.isAmbiguous);
  const ambiguity = isAmbiguous ? 'opens a comment in an #error or #warning' : undefined;
  return {
    directives: parts.flatMap((part) => part.directives),
    clock: parts.find((part) => part.clock)?.clock,
    whyUnfollowed: text.includes('??') && TRIGRAPH.test(text) ? 'has a trigraph' : ambiguity,
  };
}
