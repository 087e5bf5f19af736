// What a driver compiles after the binary, and keeps in its own cache: PoCL a function for each
// local size at first launch, NVIDIA the machine code for its PTX. Without these files a start from
// a saved binary is still slow.
import { quirksOf } from '../objects/quirks.js';
import { builtin } from '../runtime/builtins.js';
import { writeAtomically } from '../runtime/files.js';
import { driverFolder } from '../runtime/scratch.js';

/**
 * @import { Device } from '../objects/device.js'
 * @typedef {{ name: string, bytes: Uint8Array }} DriverFile `name` is relative to the driver's
 *   folder.
 */

/**
 * Undefined unless the driver's cache is in the package's scratch folder.
 * @param {Device} device
 */
function folderOf(device) {
  const { cacheVariable } = quirksOf(device);
  return cacheVariable && driverFolder(cacheVariable);
}

/**
 * A folder that has gone is empty.
 * @param {string} folder
 */
async function listFiles(folder) {
  const names = await builtin('node:fs/promises')
    .readdir(folder, { recursive: true })
    .catch(() => []);
  return names.map((name) => name.replaceAll('\\', '/'));
}

/**
 * NVIDIA's names say nothing of the program, so its files are told by when they appear.
 * @template T
 * @param {Device} device @param {() => Promise<T>} work
 * @returns {Promise<[T, string[]]>} The work's result, and the files that are new since it began.
 */
export async function withNewFiles(device, work) {
  const folder = quirksOf(device).anonymousCacheFiles && folderOf(device);
  if (!folder) return [await work(), []];
  const before = new Set(await listFiles(folder));
  const result = await work();
  const names = await listFiles(folder);
  return [result, names.filter((name) => /^\w\/\w\/\w+$/.test(name) && !before.has(name))];
}

/**
 * PoCL's folder for a program, which its binary names.
 * @param {Uint8Array} binary
 */
export function poclFolderOf(binary) {
  const header = Buffer.from(binary.subarray(0, 76)).toString('latin1');
  return /^poclbin\0[^]{28}([A-P]{2}\/[A-P]{37})$/.exec(header)?.[1];
}

/**
 * The work-group functions that PoCL has specialized so far.
 * @param {Device} device
 * @param {string | undefined} programFolder
 */
export async function specializedFiles(device, programFolder) {
  const folder = programFolder && folderOf(device);
  const names = folder ? await listFiles(`${folder}/${programFolder}`) : [];
  return names
    .filter((name) => /^\w+\/[1-9][\w-]+\/\w+\.so$/.test(name))
    .map((name) => `${programFolder}/${name}`);
}

/**
 * Those that can still be read.
 * @param {Device} device
 * @param {string[]} names
 * @returns {Promise<DriverFile[]>}
 */
export async function readDriverFiles(device, names) {
  const files = [];
  for (const name of names) {
    const bytes = await builtin('node:fs/promises')
      .readFile(`${folderOf(device)}/${name}`)
      .catch(() => undefined);
    if (bytes) files.push({ name, bytes });
  }
  return files;
}

/**
 * Puts checked files where the driver will find them. If that fails it compiles them again.
 * @param {Device} device
 * @param {DriverFile[]} files
 */
export async function restoreDriverFiles(device, files) {
  const folder = folderOf(device);
  const restore = async (/** @type {DriverFile} */ { name, bytes }) => {
    const path = `${folder}/${name}`;
    await builtin('node:fs/promises').mkdir(builtin('node:path').dirname(path), {
      recursive: true,
    });
    // The folder goes with the process, so nothing needs to reach the disk.
    await writeAtomically(path, bytes, { flush: false });
  };
  if (folder) await Promise.allSettled(files.map(restore));
}

/**
 * A PoCL binary holds the functions that existed when it was exported.
 * @param {string} name
 * @param {Uint8Array} binary
 */
export function isInBinary(name, binary) {
  const folder = poclFolderOf(binary);
  const bytes = Buffer.from(binary.buffer, binary.byteOffset, binary.length);
  return folder !== undefined && bytes.includes(name.slice(folder.length));
}
