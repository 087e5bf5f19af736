// Joins lib/ into a few files in dist/. Node takes three times as long to load it module by module.
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { rollup } from 'rollup';

const lib = fileURLToPath(new URL('../lib/', import.meta.url));

/** What every program needs is one file, and what only the cache needs is another. */
function chunkOf(id) {
  const name = relative(lib, id).replaceAll('\\', '/');
  if (/^(index|cli\/.*|cache\/export-child)\.js$/.test(name)) return undefined;
  return /^(cache\/(?!index)|build\/includes)/.test(name) ? 'cache' : 'core';
}

const bundle = await rollup({
  input: {
    index: `${lib}index.js`,
    cli: `${lib}cli/main.js`,
    'export-child': `${lib}cache/export-child.js`,
  },
  // The types are in dist/types, and here they would only take time to read.
  plugins: [
    { name: 'drop-jsdoc', renderChunk: (code) => code.replace(/^ *\/\*\*\s[^]*?\*\/\n?/gm, '') },
  ],
  external: /^node:/,
  onwarn(warning) {
    throw new Error(warning.message);
  },
});
await bundle.write({
  dir: `${lib}../dist`,
  manualChunks: chunkOf,
  chunkFileNames: 'chunk-[name].js',
  minifyInternalExports: false,
});
await bundle.close();
