import js from '@eslint/js';
import { importX } from 'eslint-plugin-import-x';
import globals from 'globals';

// From the top down. A folder imports only from those on later lines.
const LAYERS = [
  ['cli', 'saver'],
  ['objects'],
  ['commands', 'cache'],
  ['state', 'compile'],
  ['vendors'],
  ['backend'],
];

const zones = LAYERS.flatMap((layer, depth) =>
  layer.map((folder) => ({
    target: `lib/${folder}`,
    from: ['index.js', ...LAYERS.slice(0, depth + 1).flat()]
      .filter((other) => other !== folder)
      .map((other) => `lib/${other}`),
    message: 'Imports run downwards: see docs/architecture.md.',
  })),
);

zones.push(
  {
    target: 'lib/algorithms',
    from: 'lib',
    except: ['./index.js', './algorithms'],
    message: 'Use only the public API.',
  },
  {
    target: ['lib/index.js', ...LAYERS.flat().map((folder) => `lib/${folder}`)],
    from: 'lib/algorithms',
    message: 'The main entry point does not load the algorithms.',
  },
);

export default [
  { ignores: ['build', 'dist', '.*/'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      'prefer-const': 'error',
      // The package's own Buffer and Event.
      'no-redeclare': ['error', { builtinGlobals: false }],
    },
  },
  {
    files: ['lib/**'],
    plugins: { 'import-x': importX },
    rules: { 'import-x/no-cycle': 'error', 'import-x/no-restricted-paths': ['error', { zones }] },
  },
  { files: ['test/**'], languageOptions: { globals: globals.mocha } },
];
