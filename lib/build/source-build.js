// Compiles source with the include folders that the caller meant.
import { deviceHandle } from '../objects/device.js';
import { quirksOf } from '../objects/quirks.js';
import { builtin } from '../runtime/builtins.js';
import { codeOf } from '../runtime/files.js';
import { native } from '../runtime/native.js';
import { isPlainPath, makePrivateFolder, scratchFolder } from '../runtime/scratch.js';
import { Form, nativeBuild, Step } from './native-build.js';
import { fullSource, withCallersLines, withHiddenCauses } from './request.js';
import { measureValues } from './value-sizes.js';

/**
 * @import { Device } from '../objects/device.js'
 * @import { Includes } from './includes.js'
 * @import { Request } from './request.js'
 *
 * @typedef {object} SourceBuild
 * @property {number} context A handle that stays open.
 * @property {readonly Device[]} devices
 * @property {Request} request
 * @property {string} source
 * @property {string} fileName For the compiler's log.
 * @property {[string, string][]} [headers] With these, it is compiled and not linked.
 */

/**
 * Its name depends only on the folder, so every thread gives the driver the same flags.
 * @param {string} folder @param {string} base
 */
function linkTo(folder, base) {
  const link = `${base}/include-${builtin('node:crypto').hash('sha256', folder).slice(0, 16)}`;
  try {
    builtin('node:fs').symlinkSync(folder, link, 'junction');
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return link;
}

/**
 * No quoting of a path works on every driver, so an awkward one is reached through a link.
 * @param {string[]} folders
 */
function plainAliases(folders) {
  const { rmSync } = builtin('node:fs');
  const lasting = scratchFolder();
  const base = folders.every(isPlainPath) ? '' : (lasting ?? makePrivateFolder());
  const aliases = folders.map((folder) => {
    if (isPlainPath(folder)) return folder;
    if (!base || !isPlainPath(base)) return `"${folder.replaceAll('"', '')}"`;
    return linkTo(folder, base);
  });
  const remove = () => base && !lasting && rmSync(base, { recursive: true, force: true });
  return { aliases, remove };
}

/**
 * PoCL looks in the working folder before the include folders, so a header of the same name there
 * would silently win. Such an include is given its full path.
 * @param {string} text
 * @param {Includes['shadowed']} shadowed
 * @param {(folder: string) => string} aliasOf
 */
function pinIncludes(text, shadowed, aliasOf) {
  const unpinned = new Set(shadowed);
  const pinned = text.replace(/(#\s*include\s*)["<]([^">\n]+)[">]/g, (whole, directive, name) => {
    const own = shadowed.filter((one) => one.name === name && !one.byHeader);
    for (const one of own) unpinned.delete(one);
    return own.length
      ? `${directive}"${aliasOf(own[0].folder).replaceAll('"', '')}/${name}"`
      : whole;
  });
  for (const { name, folder } of unpinned) {
    throw new TypeError(
      `A header includes ${name}, which differs between ${folder} and the working folder ` +
        `${process.cwd()}, and drivers disagree on which comes first. Rename one of them`,
    );
  }
  return pinned;
}

/** @param {SourceBuild} build */
export async function findIncludes({ request, source }) {
  const { scanIncludes } = await import('./includes.js');
  return scanIncludes(request.prelude + source, request.includeDirs);
}

/**
 * Also gives the text and flags that the driver got.
 * @param {SourceBuild} build @param {Includes} [known] Its includes, if they were just scanned.
 */
export async function buildSource(build, known) {
  const { context, devices, request, source, fileName, headers } = build;
  native.require(deviceHandle(devices[0]), 'clCreateProgramWithSource');
  const searches = request.includeDirs.length > 0 && source.includes('include');
  const includes = known ?? (searches ? await findIncludes(build) : undefined);
  const embedded = new Map(headers);
  const shadowed = includes?.shadowed.filter(({ name }) => !embedded.has(name)) ?? [];

  const { aliases, remove } = plainAliases(request.includeDirs);
  try {
    /** @param {string} folder */
    const aliasOf = (folder) => aliases[request.includeDirs.indexOf(folder)];
    const text = fullSource(
      request,
      shadowed.length ? pinIncludes(source, shadowed, aliasOf) : source,
      fileName,
    );
    const flags = [...request.flags, ...aliases.map((alias) => `-I${alias}`)];
    const step = headers ? Step.COMPILE : Step.BUILD;
    const parts = [text, ...(headers ?? []).flat()];
    const mendLog = (/** @type {string} */ log) =>
      withHiddenCauses(withCallersLines(log, request, fileName), source);
    const order = { context, devices, form: Form.SOURCE, step, flags, parts, mendLog };
    const built = await nativeBuild(order);
    if (quirksOf(devices[0]).takesValuesOfAnySize)
      built.valueSizes = await measureValues(order, built);
    return { built, text, flags };
  } finally {
    remove();
  }
}
