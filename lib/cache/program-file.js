// `program.save` and `context.loadProgram`.
import { builtin } from '../backend/builtins.js';
import { writeAtomically } from '../backend/files.js';
import { binaryInput } from '../compile/inputs.js';
import { checkRequest } from '../compile/request.js';
import { storedSignatures } from '../compile/signatures.js';
import { invalidFile, readSealedBytes, seal, unseal } from './format.js';
import { describeDevice, isSameDevice } from './key.js';
import { loadTargets, storedOf } from './targets.js';

/**
 * @import { Result } from '../compile/native-build.js'
 * @import { Description } from '../compile/signatures.js'
 * @import { BuildDevice } from '../vendors/index.js'
 * @import { Target } from './format.js'
 *
 * @typedef {object} Exported
 * @property {BuildDevice[]} devices
 * @property {Result} result
 * @property {boolean} linked
 * @property {Description} description
 * @property {Uint8Array[]} binaries Unless the result has what was stored.
 */

/** @param {string} path @param {Exported[]} programs One source, built for different devices. */
export async function saveProgram(path, programs) {
  /** @type {Target[]} */
  const targets = [];
  for (const { devices, result, description, binaries } of programs) {
    for (const [index, device] of devices.entries()) {
      if (targets.some((other) => isSameDevice(other.device, device.identity))) continue;
      const stored =
        result.stored?.[index] ?? (await storedOf(device, binaries[index], description));
      targets.push({ ...stored, ...description, device: device.identity, log: result.logs[index] });
    }
  }
  const [{ result, linked }] = programs;
  const name = builtin('node:path').basename(path);
  await writeAtomically(path, await seal({ name, options: result.flags, linked, targets }));
}

/**
 * Gives no result for a compiled object or a library.
 * @param {number} context @param {readonly BuildDevice[]} available @param {string | Uint8Array}
 *   file @param {AbortSignal} [signal]
 */
export async function loadProgram(context, available, file, signal) {
  const label = typeof file === 'string' ? file : 'The program file';
  const sealed = typeof file === 'string' ? await readSealedBytes(file) : file;
  const contents = await unseal(sealed, label);
  /** @param {BuildDevice} device */
  const targetFor = ({ identity }) =>
    contents.targets.find((target) => isSameDevice(identity, target.device));
  const devices = available.filter(targetFor);
  if (devices.length === 0) {
    const sealedFor = contents.targets.map(({ device }) => describeDevice(device)).join(' and ');
    const here = available.map(({ identity }) => describeDevice(identity)).join(' and ');
    throw invalidFile(label, `was built for ${sealedFor}, but the context has ${here}`);
  }

  const targets = /** @type {Target[]} */ (devices.map(targetFor));
  const input = binaryInput(
    devices,
    targets.map(({ binary }) => binary),
  );
  const { flags } = checkRequest({ options: contents.options });
  const homes = targets.map(({ digest }) => ({
    id: digest,
    name: contents.name,
    changesVolume: false,
    sealed,
  }));
  const result = contents.linked
    ? await loadTargets(context, devices, targets, flags, homes, signal)
    : undefined;
  return { devices, input, result, signatures: storedSignatures(targets[0]) };
}
