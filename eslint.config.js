import js from '@eslint/js';
import globals from 'globals';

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
  { files: ['test/**'], languageOptions: { globals: globals.mocha } },
];
