// What compiler options mean for the files that a build reads: the caller's options, and those that
// a driver takes from a variable. A variable's value never goes into a message.
import { builtin } from '../backend/builtins.js';
import { variablesAtLoad } from '../backend/variables.js';
import { separateFolders, splitFlags } from './request.js';

/**
 * @import { Vendor } from '../vendors/index.js'
 * @import { Request } from './request.js'
 */

// Flags that bring in files by other ways than -I.
const READS_FILES =
  /^"?(@|--?i[a-z]|-Xclang|-Wp,|--sysroot|-f[\w-]*(module|profile|plugin)|-D.*__has_(include|embed))/;

/** @param {string} flag Such as `-DA=1`. */
function asDirective(flag) {
  const [name, value = '1'] = flag.slice(2).replaceAll('\\"', '"').split(/=(.*)/s, 2);
  return `#define ${name} ${value.replace(/[\r\n]/g, ' ')} /**/\n`;
}

/**
 * @param {Request} request @param {Vendor} vendor
 * @returns {{ defines: string, includeDirs: string[], whyUnfollowed?: string }} `defines` has the -D
 *   options as directives, with one character for each byte.
 */
export function surroundingsOf(request, vendor) {
  const given = [{ label: '', flags: request.flags, folders: /** @type {string[]} */ ([]) }];
  for (const label of vendor.optionVariables) {
    const value = variablesAtLoad()?.variables.get(label);
    if (value) given.push({ label, ...separateFolders(splitFlags(value)) });
  }
  const [reader] = given.flatMap(({ label, flags }) =>
    flags.filter((flag) => READS_FILES.test(flag)).map((flag) => label || `the option ${flag}`),
  );
  const defines = given.flatMap(({ flags }) => flags.filter((flag) => /^-D./.test(flag)));
  return {
    defines: Buffer.from(defines.map(asDirective).join('')).toString('latin1'),
    includeDirs: given.flatMap(({ folders }) =>
      folders.map((folder) => builtin('node:path').resolve(folder)),
    ),
    whyUnfollowed: reader && `${reader} may read files that cannot be followed`,
  };
}
