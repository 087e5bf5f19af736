// Joins lib/ into a few files in dist/. Node takes three times as long to load it module by module.
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { rollup } from 'rollup';

const lib = fileURLToPath(new URL('../lib/', import.meta.url));

/** What `import` needs is one file. Another loads later, while a driver is starting. */
function chunkOf(id) {
  const name = relative(lib, id).replaceAll('\\', '/');
  if (/^(index|cli\/.*|saver\/.*)\.js$/.test(name)) return undefined;
  const loadsLater = /^(cache\/(?!index)|compile\/(?!inputs|native-build|request|signatures))/;
  return loadsLater.test(name) ? 'builds' : 'core';
}

const bundle = await rollup({
  input: {
    index: `${lib}index.js`,
    cli: `${lib}cli/main.js`,
    saver: `${lib}saver/main.js`,
    'saver-job': `${lib}saver/job.js`,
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
