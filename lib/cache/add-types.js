// Entries of earlier releases do not say what their kernels' typedefs stand for.
import { native } from '../backend/native.js';
import { describeKernels, unknownTypeOf } from '../compile/signatures.js';
import { compileSources } from '../compile/source-build.js';
import { saveHere } from './save.js';

/**
 * @import { Result } from '../compile/native-build.js'
 * @import { Attempt } from './cached-build.js'
 * @import { Contents } from './format.js'
 */

/** @param {any} parameter As it was stored. */
const lacksType = (parameter) =>
  parameter?.type && !('baseType' in parameter) && unknownTypeOf(parameter);

/**
 * Learns them from the source, once, and keeps the entries' code as it is.
 * @param {Attempt} attempt @param {Contents[]} entries @param {Result} result Loaded from them.
 */
export async function addTypes({ build, sources, volume }, entries, result) {
  if (!Object.values(entries[0].targets[0].signatures).flat().some(lacksType)) return;
  const compiled = await compileSources(build, sources).catch(() => undefined);
  if (!compiled) return;
  const learnt = describeKernels(compiled.result).signatures;
  native.release(compiled.result.handle);
  const signatures = Object.fromEntries(
    result.kernelNames.map((name) => [name, learnt[name] ?? null]),
  );
  for (const entry of entries) {
    entry.targets = [{ ...entry.targets[0], signatures }];
    await saveHere(volume, entry.name, false, async () => entry);
  }
  result.description = entries[0].targets[0];
}
