// What differs between Node, Deno, Bun and Electron.
import { ADDON_VARIABLE, addonPath } from '../package-files.js';
import { builtin } from './builtins.js';

export const isBun = 'bun' in process.versions;
export const isDeno = 'deno' in process.versions;

/**
 * How to run a script of the package in another process. Undefined in a single executable, where
 * execPath is the application itself.
 * @param {string} script
 */
export function commandFor(script) {
  if (builtin('node:sea')?.isSea() || Reflect.get(globalThis, 'Deno')?.build.standalone)
    return undefined;
  const flags = isDeno ? ['run', '--allow-all', '--no-config'] : [];
  return {
    command: [process.execPath, ...flags, script],
    variables: {
      NODE_OPTIONS: '',
      ELECTRON_RUN_AS_NODE: '1',
      BUN_BE_BUN: '1',
      [ADDON_VARIABLE]: String(addonPath),
    },
  };
}
