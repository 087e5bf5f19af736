// For a compiler that sees none of this machine's files: puts the text of each header in the place
// of its include. Text here has one character for each byte.
import { checkSourceSize } from './request.js';

const INCLUDE = /#(include|import) "(?:\0\/)?opencl-napi-(\d+)\.h"/;
const LINE = /^#line (\d+) (".*")\s*$/;
const CONDITIONAL = /^[ \t]*#[ \t]*(if|else|elif|endif)/;
const ONCE = /^[ \t]*(#[ \t]*pragma[ \t]+once\b|_Pragma\("once"\))/m;
const COMMENT_OR_LITERAL = /\/\/.*|\/\*[^]*?\*\/|"(?:\\.|[^"\\\n])*"/g;
const MOST_RECURSION = 16;

/**
 * The macro of an `#ifndef` that surrounds all of a header.
 * @param {string} content
 */
function guardOf(content) {
  const [, ...lines] = content
    .replace(COMMENT_OR_LITERAL, (token) => (token[0] === '/' ? ' ' : token))
    .split(/[\r\n]/)
    .filter((line) => line.trim());
  const guard = /^\s*#\s*ifndef\s+(\w+)\s*\n\s*#\s*define\s+\1\b/.exec(
    lines.slice(0, 2).join('\n'),
  );
  let depth = 0;
  const end = lines.findIndex((line) => {
    const keyword = CONDITIONAL.exec(line)?.[1];
    depth += Number(keyword === 'if') - Number(keyword === 'endif');
    return depth === 0 || (depth === 1 && keyword?.startsWith('el'));
  });
  return end === lines.length - 1 && depth === 0 ? guard?.[1] : undefined;
}

class Inliner {
  /** @type {string[]} */
  pieces = [];
  #length = 0;
  /** The headers that are being copied. @type {number[]} */
  #open = [];
  /**
   * For each branch that the text is in, the headers that it has had. Without this, headers that
   * include each other would be copied a number of times that grows exponentially.
   * @type {Set<number>[]}
   */
  #branches = [new Set()];

  /** @param {{ content?: string }[]} copies */
  constructor(copies) {
    this.copies = copies;
    this.guards = copies.map(({ content }) => content && guardOf(content));
  }

  /** @param {string} piece */
  #add(piece) {
    this.#length += piece.length;
    checkSourceSize(this.#length, 'a source with its headers, on a remote device,');
    this.pieces.push(piece);
  }

  /** @param {number} index @param {boolean} isImport */
  #addHeader(index, isImport) {
    const { content } = this.copies[index];
    if (content === undefined) return this.#add(`#error 'opencl-napi-${index}.h' file not found\n`);
    const marker = `opencl_napi_has_${index}`;
    const isOnce = isImport || ONCE.test(content);
    const guard = isOnce ? marker : this.guards[index];
    if (guard && this.#branches.some((had) => had.has(index))) {
      const problem = 'On a remote device, a header is not read again once its guard was reached';
      return this.#add(`#ifndef ${guard}\n#error ${problem}\n#endif\n`);
    }
    if (this.#open.filter((one) => one === index).length >= MOST_RECURSION) {
      return this.#add('#error A header includes itself too often for a remote device\n');
    }
    this.#branches.at(-1)?.add(index);
    if (isOnce) this.#add(`#ifndef ${marker}\n${isImport ? `#define ${marker}\n` : ''}`);
    this.#open.push(index);
    this.addText(content.replace(ONCE, `#define ${marker}`), Boolean(this.guards[index]));
    this.#open.pop();
    if (isOnce) this.#add('#endif\n');
  }

  /** @param {string} content @param {boolean} isGuarded Its outermost branch counts as taken. */
  addText(content, isGuarded) {
    let [number, name, hasGrown, depth] = [1, '', false, isGuarded ? -1 : 0];
    for (const line of content.split(/\r\n?|\n/)) {
      const [stated, included] = [LINE.exec(line), INCLUDE.exec(line)];
      const keyword = CONDITIONAL.exec(line)?.[1];
      [number, name] = stated ? [Number(stated[1]), stated[2]] : [number + 1, name];
      if (keyword && keyword !== 'if' && depth > 0) depth -= Number(Boolean(this.#branches.pop()));
      if (keyword && keyword !== 'endif' && depth++ >= 0) this.#branches.push(new Set());

      this.#add(`${included ? line.slice(0, included.index) : line}\n`);
      if (included) {
        this.#add(`#line ${number - 1} ${name}\n`);
        this.#addHeader(Number(included[2]), included[1] === 'import');
        const rest = line.slice(included.index + included[0].length);
        this.#add(`#line ${number - 1} ${name}\n${rest}\n`);
        hasGrown = true;
      } else if (hasGrown && keyword && !line.trimEnd().endsWith('\\')) {
        // The compiler skips a #line with its branch, so each later branch needs another.
        this.#add(`#line ${number} ${name}\n`);
      }
    }
    this.#branches.length -= Math.max(depth, 0);
  }
}

/**
 * @param {string} text With includes as snapshot.js writes them.
 * @param {{ content?: string }[]} copies What they name.
 */
export function inlineHeaders(text, copies) {
  const inliner = new Inliner(copies);
  inliner.addText(text, false);
  return inliner.pieces.join('');
}
