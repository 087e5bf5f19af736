// For a compiler that sees none of this machine's files: puts the text of each header in the place
// of its include. Text here has one character for each byte.
import { checkSourceSize } from './request.js';

const INCLUDE = /#(include|import) "(?:\0\/)?opencl-napi-(\d+)\.h"/;
const LINE = /^#line (\d+) (".*")\s*$/;
const BRANCH = /^\s*#\s*(else|elif|endif)\b(?!.*\\\s*$)/;
const ONCE = /^[ \t]*(#[ \t]*pragma[ \t]+once\b|_Pragma\("once"\))/m;

/**
 * @param {string} text With includes as snapshot.js writes them.
 * @param {{ name: string, content?: string }[]} copies What they name.
 */
export function inlineHeaders(text, copies) {
  /** @type {string[]} */
  const pieces = [];
  let length = 0;
  /** @type {number[]} */
  const stack = [];

  /** @param {string} piece */
  function add(piece) {
    checkSourceSize((length += piece.length), 'the source with its headers, on a remote device,');
    pieces.push(piece);
  }

  /** @param {number} index @param {boolean} isImport */
  function addHeader(index, isImport) {
    const { content } = copies[index];
    if (content === undefined) return add(`#error 'opencl-napi-${index}.h' file not found\n`);
    // A header's guard hides all of its second, inner copy. Without one there would be no end.
    if (new Set(stack).size < stack.length) {
      return add('#error A header that includes itself needs a guard on a remote device\n');
    }
    const marker = `opencl_napi_has_${index}`;
    const isGuarded = isImport || ONCE.test(content);
    if (isGuarded) add(`#ifndef ${marker}\n${isImport ? `#define ${marker}\n` : ''}`);
    stack.push(index);
    addText(content.replace(ONCE, `#define ${marker}`));
    stack.pop();
    if (isGuarded) add('#endif\n');
  }

  /** @param {string} content */
  function addText(content) {
    let [number, name, hasGrown] = [1, '', false];
    for (const line of content.split(/\r\n?|\n/)) {
      const [stated, included] = [LINE.exec(line), INCLUDE.exec(line)];
      [number, name] = stated ? [Number(stated[1]), stated[2]] : [number + 1, name];
      add(`${included ? line.slice(0, included.index) : line}\n`);
      if (included) addHeader(Number(included[2]), included[1] === 'import');
      hasGrown ||= Boolean(included);
      const rest = included && line.slice(included.index + included[0].length);
      // The compiler skips a #line with its branch, so each later branch needs another.
      if (included) add(`#line ${number - 1} ${name}\n${rest}\n`);
      else if (hasGrown && BRANCH.test(line)) add(`#line ${number} ${name}\n`);
    }
  }

  addText(text);
  return pieces.join('');
}
