// Finds the drivers that the loader was told of and could not use.
import { builtin } from '../backend/builtins.js';
import { native } from '../backend/native.js';
import { currentVariables } from '../backend/variables.js';

const fs = builtin('node:fs');
const path = builtin('node:path');

/**
 * @typedef {object} BrokenDriver
 * @property {string} source The .icd file, or the variable, that names it.
 * @property {string} [library]
 * @property {string} reason
 */

/** @param {string} source @param {string} library @returns {BrokenDriver[]} */
function examine(source, library) {
  const reason = library ? native.examineDriver(library) : 'the name is empty';
  if (!reason) return [];
  const hint =
    library === library.trim()
      ? ''
      : '. Loaders take a space, a Windows line ending or a byte order mark as part of the name';
  return [{ source, library, reason: reason + hint }];
}

/** @param {string} file @returns {BrokenDriver[]} */
function examineFile(file) {
  try {
    return examine(file, fs.readFileSync(file, 'utf8').replace(/\n$/, ''));
  } catch (error) {
    return [{ source: file, reason: /** @type {Error} */ (error).message }];
  }
}

/** @param {string} folder @returns {BrokenDriver[]} */
function examineFolder(folder) {
  try {
    const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
    return names
      .filter((name) => name.endsWith('.icd'))
      .flatMap((name) => examineFile(path.join(folder, name)));
  } catch (error) {
    return [{ source: folder, reason: /** @type {Error} */ (error).message }];
  }
}

/** OCL_ICD_VENDORS may name a folder, a file in or outside the usual folder, or a library. */
function examineVendors() {
  const variables = currentVariables();
  const usual = variables.get('OPENCL_VENDOR_PATH') || '/etc/OpenCL/vendors';
  const given = variables.get('OCL_ICD_VENDORS');
  if (!given) return examineFolder(usual);
  if (fs.existsSync(`${given}/`)) return examineFolder(given);
  if (!given.endsWith('.icd')) return examine('OCL_ICD_VENDORS', given);
  return examineFile(fs.existsSync(path.join(usual, given)) ? path.join(usual, given) : given);
}

/** Call it once the loader has had its try. */
export function brokenDrivers() {
  const libraries = currentVariables().get('OCL_ICD_FILENAMES')?.split(path.delimiter) ?? [];
  return [
    // On Windows the loader reads the registry instead.
    ...(process.platform === 'win32' ? [] : examineVendors()),
    ...libraries.filter(Boolean).flatMap((library) => examine('OCL_ICD_FILENAMES', library)),
  ];
}

/** @param {BrokenDriver} driver */
export const describeBroken = ({ source, library, reason }) =>
  `${source}${library === undefined ? '' : ` names ${JSON.stringify(library)}, which`} cannot be used: ${reason}`;
