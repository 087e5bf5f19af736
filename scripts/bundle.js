// Joins lib/ into a few files in dist/. Node takes three times as long to load it module by module.
import { writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { rollup } from 'rollup';

/** @import { InputOption, OutputOptions, Plugin } from 'rollup' */

const lib = fileURLToPath(new URL('../lib/', import.meta.url));
const dist = `${lib}../dist`;

/**
 * What `import` needs is one file. Another loads later, while a driver is starting.
 * @param {string} id
 */
function chunkOf(id) {
  const name = relative(lib, id).replaceAll('\\', '/');
  if (/^(index|cli\/.*)\.js$/.test(name)) return undefined;
  const loadsLater =
    /^(cache\/(?!index)|compile\/(?!inputs|native-build|request|signatures|type-probe))/;
  return loadsLater.test(name) ? 'builds' : 'core';
}

/** The types are in dist/types, and here they would only take time to read. @type {Plugin} */
const dropJsDoc = {
  name: 'drop-jsdoc',
  renderChunk: (code) => code.replace(/^ *\/\*\*\s[^]*?\*\/\n?/gm, ''),
};

/** package.json gives each host the form of that module which it can follow. @type {Plugin} */
const packageFilesApart = {
  name: 'package-files-apart',
  resolveId: (id) =>
    id.endsWith('/package-files.js') ? { id: '#package-files', external: true } : null,
};

/**
 * Rollup's own stand-in for import.meta.url hides the package's files from bundlers.
 * @param {string} toRoot From the output's folder. @returns {Plugin}
 */
const commonJsPaths = (toRoot) => ({
  name: 'commonjs-paths',
  transform: (code) =>
    code
      .replace('const here = import.meta.url;', '')
      .replace(
        /new URL\(['`]\.\.\/(.*?)['`], (?:here|import\.meta\.url)\)/g,
        `builtin('node:url').pathToFileURL(\`\${__dirname}/${toRoot}/$1\`)`,
      ),
});

/** @param {InputOption} input @param {OutputOptions} output @param {Plugin[]} plugins */
async function write(input, output, ...plugins) {
  const bundle = await rollup({
    input,
    plugins: [dropJsDoc, ...plugins],
    external: /^node:/,
    onwarn(warning) {
      throw new Error(warning.message);
    },
  });
  await bundle.write({ minifyInternalExports: false, ...output });
  await bundle.close();
}

/** @param {string} name @returns {OutputOptions} */
const commonJs = (name) => ({ format: 'cjs', file: `${dist}/${name}`, inlineDynamicImports: true });

await write(`${lib}saver/main.js`, commonJs('saver.cjs'), commonJsPaths('..'));
await write(`${lib}package-files.js`, { file: `${dist}/package-files.js` });
// ncc, which has the condition `production`, looks for files only in a module that is named .js and
// has none of the newest syntax.
await write(
  `${lib}package-files.js`,
  commonJs('commonjs/package-files.js'),
  commonJsPaths('../..'),
);
writeFileSync(`${dist}/commonjs/package.json`, '{ "type": "commonjs" }\n');
// For what cannot `require` an ES module, such as Jest.
await write(`${lib}index.js`, commonJs('index.cjs'), packageFilesApart);
writeFileSync(`${dist}/index.d.cts`, "export * from './types/index.js';\n");
await write(
  { index: `${lib}index.js`, cli: `${lib}cli/main.js` },
  { dir: dist, manualChunks: chunkOf, chunkFileNames: 'chunk-[name].js' },
  packageFilesApart,
);

/** @type {Plugin} */
const kernelsAsText = {
  name: 'kernels-as-text',
  transform: (code, id) => (id.endsWith('.cl') ? `export default ${JSON.stringify(code)};` : null),
};

/** They share the package's classes with the form of it that their user has. @param {string} main @returns {Plugin} */
const over = (main) => ({
  name: 'over-the-package',
  resolveId: (id) => (id === '../index.js' ? { id: `./${main}`, external: 'absolute' } : null),
});

const algorithms = `${lib}algorithms/index.js`;
await write(algorithms, { file: `${dist}/algorithms.js` }, kernelsAsText, over('index.js'));
// On Node 20, @vercel/nft follows the condition `require`, where Node takes `module-sync`.
const footer = "function toBeTraced() { return require.resolve('./algorithms.js'); }";
await write(
  algorithms,
  { ...commonJs('algorithms.cjs'), footer },
  kernelsAsText,
  over('index.cjs'),
);
writeFileSync(`${dist}/algorithms.d.cts`, "export * from './types/algorithms/index.js';\n");
