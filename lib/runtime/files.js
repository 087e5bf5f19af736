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
    throw error;
  }
}

/** @param {unknown} error */
export const codeOf = (error) => /** @type {NodeJS.ErrnoException} */ (error).code ?? '';
