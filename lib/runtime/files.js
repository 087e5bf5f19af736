import { builtin } from './builtins.js';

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
    if (error instanceof Error)
      error.message = error.message
        .replace(`'${temporary}' -> `, '')
        .replace(temporary, () => path);
    throw error;
  }
}

/** @param {unknown} error */
export const codeOf = (error) => /** @type {NodeJS.ErrnoException} */ (error).code ?? '';

export const SEALED_MAGIC = Buffer.from('\x89OCLNAPI', 'latin1');

/**
 * Also true of a start that is cut short.
 * @param {Uint8Array} bytes
 */
export const startsLikeSealed = (bytes) =>
  SEALED_MAGIC.subarray(0, bytes.length).equals(bytes.subarray(0, SEALED_MAGIC.length));
