import { builtin } from './builtins.js';
import { isError } from './checks.js';
import { shareLoop } from './tasks.js';

/**
 * Readers see the old file or the new one, whole, however the writer ends.
 * @param {string} path @param {Uint8Array} bytes @param {{ flush: boolean }} [options]
 */
export async function writeAtomically(path, bytes, { flush } = { flush: true }) {
  const { rename, rm, writeFile } = builtin('node:fs/promises');
  const temporary = `${path}.${builtin('node:crypto').randomBytes(6).toString('hex')}.tmp`;
  try {
    await writeFile(temporary, bytes, { flag: 'wx', flush });
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    // The caller has never heard of the temporary file.
    if (isError(error))
      error.message = error.message
        .replace(`'${temporary}' -> `, '')
        .replace(temporary, () => path);
    throw error;
  }
}

/** @param {unknown} error */
export const codeOf = (error) => /** @type {NodeJS.ErrnoException} */ (error).code ?? '';

/**
 * The paths under a folder, with forward slashes. A folder that has gone is empty.
 * @param {string} folder
 */
export async function listFiles(folder) {
  const names = await builtin('node:fs/promises')
    .readdir(folder, { recursive: true })
    .catch(() => []);
  return names.map((name) => name.replaceAll('\\', '/'));
}

/**
 * Those that can still be read.
 * @param {string} folder @param {string[]} names
 */
export async function readFiles(folder, names) {
  const files = [];
  for (const name of names) {
    const bytes = await builtin('node:fs/promises')
      .readFile(`${folder}/${name}`)
      .catch(() => undefined);
    if (bytes) files.push({ name, bytes });
  }
  return files;
}

/**
 * Writes files into the scratch folder, where a name decides the content. So each is written once.
 * @param {string} folder @param {{ name: string, bytes: Uint8Array }[]} files
 */
export async function restoreFiles(folder, files) {
  const { existsSync, promises } = builtin('node:fs');
  for (const { name, bytes } of files) {
    const path = `${folder}/${name}`;
    if (existsSync(path)) continue;
    await promises.mkdir(builtin('node:path').dirname(path), { recursive: true, mode: 0o700 });
    // The folder goes with the process, so nothing needs to reach the disk.
    await writeAtomically(path, bytes, { flush: false });
  }
}

/** @param {string | Uint8Array} content */
export const digestOf = (content) => builtin('node:crypto').hash('sha256', content);

export const BYTES_IN_ONE_STEP = 2 ** 20;

/**
 * A SHA-256 of much, during which the event loop turns.
 * @param {Iterable<string | Uint8Array>} pieces A string counts as one step.
 */
export async function hashInSteps(pieces) {
  const hash = builtin('node:crypto').createHash('sha256');
  for (const piece of pieces) {
    const bytes = typeof piece === 'string' ? Buffer.from(piece) : piece;
    for (let at = 0; at < bytes.length; at += BYTES_IN_ONE_STEP) {
      hash.update(bytes.subarray(at, at + BYTES_IN_ONE_STEP));
      await shareLoop();
    }
  }
  return hash;
}

/**
 * The same memory, with a Buffer's methods.
 * @param {Uint8Array} bytes
 */
export const bufferOf = (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/**
 * Also true of a start that is cut short.
 * @param {Uint8Array} bytes @param {Buffer} magic
 */
export const startsLike = (bytes, magic) =>
  magic.subarray(0, bytes.length).equals(bytes.subarray(0, magic.length));

export const SEALED_MAGIC = Buffer.from('\x89OCLNAPI', 'latin1');

/** @param {Uint8Array} bytes */
export const startsLikeSealed = (bytes) => startsLike(bytes, SEALED_MAGIC);
