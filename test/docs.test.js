import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  copyPackage,
  mapInPairs,
  outputOf,
  projectPath,
  runNode,
  tempFolder,
} from './support/processes.js';
import { isWindows } from './support/shared.js';
import { assert, cl } from './support/tools.js';

const PAGES = [
  'README.md',
  ...readdirSync(projectPath('docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(projectPath(page), 'utf8');
const samplesOf = (page) =>
  [...read(page).matchAll(/^```js\n([^]*?)^```/gm)].map(([, code]) => code);

const IMPORT = "import * as cl from 'opencl-napi';";
const ASSUMED = `${IMPORT}
const context = await cl.createContext();
const { queue } = context;
const program = await context.build('kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }');
`;

/** Runs a sample in a project that depends on this package, and checks what its comments say it prints. */
async function runSample(code, fileName = 'sample.mjs') {
  const cwd = tempFolder();
  copyPackage(join(cwd, 'node_modules/opencl-napi'));
  writeFileSync(join(cwd, fileName), code);
  const printed = await outputOf(runNode([fileName], { cwd }));
  for (const [, expected] of code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)) {
    assert.ok(printed.split('\n').includes(expected), `${expected} is not in:\n${printed}`);
  }
}

describe('the docs', () => {
  for (const page of PAGES.filter((one) => samplesOf(one).length > 0)) {
    it(`has samples that run in ${page}`, async () => {
      // Wine's OpenCL.dll has no clCompileProgram.
      const samples = samplesOf(page).filter((code) => !isWindows || !code.includes('.compile('));
      await mapInPairs(samples, (code) => runSample(code.includes(IMPORT) ? code : ASSUMED + code));
    });
  }

  it('has a README example that also runs through require', async () => {
    const [example] = samplesOf('README.md');
    await runSample(
      `(async () => {${example.replace(IMPORT, "const cl = require('opencl-napi');")}})();`,
      'sample.cjs',
    );
  });

  it('names every export and member in api.md', () => {
    const words = new Set(
      [
        ...read('docs/api.md')
          .replace(/^```[^]*?^```/gm, '')
          .matchAll(/`[^`]+`/g),
      ].flatMap(([code]) => code.match(/\w+/g) ?? []),
    );
    const membersOf = (prototype) =>
      prototype === Object.prototype
        ? []
        : [
            ...Object.getOwnPropertyNames(prototype),
            ...membersOf(Object.getPrototypeOf(prototype)),
          ];
    // A device's queries are named by a rule, and vector types by their scalars.
    const classes = Object.values(cl).filter(
      (value) => value.prototype?.release && value !== cl.Device,
    );
    const names = [
      ...Object.keys(cl).map((name) => name.replace(/\d+$/, '')),
      ...Object.keys(cl.cache),
      ...classes.flatMap(({ prototype }) => membersOf(prototype)),
    ];
    assert.ok(classes.length > 10);
    assert.deepEqual(
      names.filter((name) => name !== 'constructor' && !words.has(name)),
      [],
    );
  });

  it('links only to files that exist', () => {
    for (const page of PAGES) {
      for (const [, target] of read(page).matchAll(/\]\(([^)#:]+)(?:#[^)]*)?\)/g)) {
        assert.ok(existsSync(join(dirname(projectPath(page)), target)), `${page}: ${target}`);
      }
    }
  });
});
