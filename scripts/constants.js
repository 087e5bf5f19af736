// Writes lib/backend/constants.js: the value that C gives to each `C.NAME` in lib/, and the names of
// OpenCL's errors. With `--check`, it fails if that file is out of date.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { C_FLAGS, filesIn, root } from './run.js';

const OUTPUT = 'lib/backend/constants.js';
const read = (file) => readFileSync(join(root, file), 'utf8');
const includes = filesIn('src', /\.h$/).map((file) => `#include "${file}"\n`);
const compile = (flags, input) =>
  execFileSync('cc', [...C_FLAGS, '-I.', ...flags, '-xc', '-'], { cwd: root, input }).toString();

function valuesOf(names) {
  const prints = names.map((name) => `printf("%lld\\n", (long long)${name});\n`);
  const program = join(root, 'build/constants');
  mkdirSync(join(root, 'build'), { recursive: true });
  compile(['-o', program], `${includes.join('')}int main(void) {\n${prints.join('')}}\n`);
  return execFileSync(program).toString().split('\n');
}

function errorNames() {
  const header = compile(['-E', '-dD'], '#include "src/process/opencl.h"');
  const constants = [...header.matchAll(/^#define (CL_\w+) (-\d+)$/gm)];
  // The errors come first, and other constants are negative too.
  const first = constants.findIndex(([, name]) => name === 'CL_DEVICE_NOT_FOUND');
  const errors = constants
    .slice(first)
    .filter(([, , code], at, all) => all.findIndex((one) => one[2] === code) === at);
  return errors
    .filter(([, , code]) => code >= -1001)
    .sort((a, b) => b[2] - a[2])
    .map(([, name, code]) => `  ${-code}: '${name}',\n`);
}

const used = filesIn('lib', /\.js$/).flatMap(
  (file) => read(file).match(/(?<=\bC\.)[A-Z]\w+/g) ?? [],
);
const names = [...new Set(used)].filter((name) => name !== 'ERROR_NAMES').sort();
const values = valuesOf(names);
const text = `// Written by \`npm run constants\`, from the addon's headers and OpenCL's. Do not edit it.
${names.map((name, index) => `export const ${name} = ${values[index]};\n`).join('')}
/** By the error's number, without its sign. @type {Record<number, string | undefined>} */
export const ERROR_NAMES = {
${errorNames().join('')}};
`;

if (!process.argv.includes('--check')) {
  writeFileSync(join(root, OUTPUT), text);
} else if (text !== read(OUTPUT)) {
  console.error(`${OUTPUT} is out of date. Run: npm run constants`);
  process.exitCode = 1;
}
