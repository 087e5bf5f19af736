// Replaces directives in a file, and keeps its name and line numbers for the compiler's messages.
// Text here has one character for each byte.

/**
 * @import { Directive } from './directives.js'
 * @import { SourceFile, Sources } from './sources.js'
 * @typedef {(directive: Directive, original: string, line: number) => string} Replacer
 */

/** @param {string} text */
export const encoded = (text) => Buffer.from(text).toString('latin1');

/** @param {string} text */
export const decoded = (text) => Buffer.from(text, 'latin1').toString();

/** @param {string} name */
export const shownName = (name) => name.replace(/[^\p{L}\p{N} ._+/-]/gu, '_');

/** @param {number} line @param {string} name */
export const lineDirective = (line, name) => `#line ${line} "${encoded(shownName(name))}"\n`;

/** @param {string} text */
function countLines(text) {
  let count = 0;
  for (let at = -1; (at = text.indexOf('\n', at + 1)) >= 0;) count++;
  for (let at = -1; (at = text.indexOf('\r', at + 1)) >= 0;) count += +(text[at + 1] !== '\n');
  return count;
}

/** @param {SourceFile} file @param {Replacer} replace */
export function rewrite({ index, name, text, scan }, replace) {
  // The defines have no name, and end in a line break.
  const pieces = index > 0 ? [lineDirective(1, name)] : [];
  let [copied, line] = [0, 1];
  for (const directive of scan.directives) {
    const [before, original] = [
      text.slice(copied, directive.start),
      text.slice(directive.start, directive.end),
    ];
    line += countLines(before);
    const replacement = replace(directive, original, line);
    pieces.push(
      before,
      replacement,
      ' \\\n'.repeat(countLines(original) - countLines(replacement)),
    );
    line += countLines(original);
    copied = directive.end;
  }
  return `${pieces.join('')}${text.slice(copied)}${index > 0 ? '\n' : ''}`;
}

/**
 * NVIDIA ignores `#line` in its logs.
 * @param {string} log @param {Sources} sources
 */
export function withSourceLines(log, { files: [defines, source] }) {
  const linesBefore = countLines(defines.text) + 1;
  return log.replace(/(?<=^|from )<kernel>:(\d+)/gm, (place, line) =>
    line > linesBefore ? `${source.name}:${line - linesBefore}` : place,
  );
}
