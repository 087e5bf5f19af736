// For a driver that quotes a line of the source by counting: nothing may come before the first.
import { digestOf, restoreFiles } from '../backend/files.js';
import { scratchFolder } from '../backend/scratch.js';
import { lineDirective, shownName } from './rewrite.js';

/** @import { Prepared } from './source-build.js' */

// What Oclgrind calls the text that it is given.
const OWN_NAME = 'input.cl';

/**
 * Moves the defines into a file that is included first, and the source's name into options.
 * @param {Prepared} prepared @param {string} name
 * @returns {Promise<Prepared>}
 */
export async function withoutPreamble(prepared, name) {
  const { text, flags, mendLog } = prepared;
  const naming = Buffer.from(lineDirective(1, name), 'latin1');
  const defines = text.subarray(0, text.indexOf(naming));
  const added = [
    `"-fdebug-prefix-map=${OWN_NAME}=${shownName(name)}"`,
    `"-fmacro-prefix-map=${OWN_NAME}=${shownName(name)}"`,
  ];
  if (defines.length > 0) {
    const file = `defines/${digestOf(defines)}.h`;
    await restoreFiles(scratchFolder(), [{ name: file, bytes: defines }]);
    added.push('-include', `"${scratchFolder()}/${file}"`);
  }
  return {
    ...prepared,
    text: text.subarray(defines.length + naming.length),
    flags: [...flags, ...added],
    mendLog: (log) => mendLog(log.replace(/(?<=^|from )(?:\.\/)?input\.cl(?=:)/gm, () => name)),
  };
}
