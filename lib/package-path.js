import { builtin } from './backend/builtins.js';

/**
 * A file of the package. This module is one folder deep both here and in the bundle, in dist/.
 * @param {string} relative
 */
export const packagePath = (relative) =>
  builtin('node:url').fileURLToPath(new URL(`../${relative}`, import.meta.url));
