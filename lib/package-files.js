// The two files that the package needs beside its code, named so that bundlers copy them. This
// module is one folder deep both here and in dist/.
import { builtin } from './backend/builtins.js';

/** Tells the saver where the addon is, since a bundler may have moved either. */
export const ADDON_VARIABLE = 'OPENCL_NAPI_ADDON';

export const target = `${process.platform}-${process.arch}`;

/** @param {(() => URL)[]} places One throws where a bundler has left it nothing to start from. */
function firstExisting(...places) {
  for (const place of places) {
    try {
      const path = builtin('node:url').fileURLToPath(place().href);
      if (builtin('node:fs').existsSync(path)) return path;
    } catch {
      continue;
    }
  }
  return undefined;
}

// webpack and @vercel/nft follow `import.meta.url` where it stands in the call, and take a pattern.
// webpack fails at a whole name that is missing. ncc takes only whole names, also through a variable.
const here = import.meta.url;
/** @param {string} folder */
const addonIn = (folder) => new URL(`../${folder}/opencl.node`, import.meta.url);
const prebuilds = () => new URL('../prebuilds', here);

export const addonPath =
  process.env[ADDON_VARIABLE] ??
  firstExisting(
    () => addonIn('build/Release'),
    () => new URL('../build/Release/opencl.node', here),
    () => addonIn(`prebuilds/${target}`),
    () => new URL(`${prebuilds()}/${target}/opencl.node`),
  );

// @vercel/nft overlooks a name that is all of an arrow function without parameters.
function saver() {
  return new URL('../dist/saver.cjs', import.meta.url);
}

export const saverPath = () => firstExisting(saver, () => new URL('../dist/saver.cjs', here));
