// `program.save` and `context.loadProgram`, and the loading that cache hits share with them.
import {
  isInBinary,
  poclFolderOf,
  readDriverFiles,
  restoreDriverFiles,
  specializedFiles,
} from '../build/driver-files.js';
import { binaryInput } from '../build/inputs.js';
import { Form, nativeBuild, Step } from '../build/native-build.js';
import { checkRequest } from '../build/request.js';
import { checkSignatures } from '../build/signatures.js';
import { createProgram } from '../objects/program.js';
import { builtin } from '../runtime/builtins.js';
import { writeAtomically } from '../runtime/files.js';
import { invalidFile, readSealed, seal, unseal } from './format.js';
import { describeDevice, identityOf, isSameDevice } from './identity.js';

/**
 * @import { Context } from '../objects/context.js'
 * @import { Device } from '../objects/device.js'
 * @import { exportProgram, ProgramState } from '../objects/program.js'
 * @import { Target } from './format.js'
 */

/**
 * @param {ReturnType<ProgramState['describe']>} program @param {number} index Of a device.
 * @param {Uint8Array} binary
 * @returns {Target}
 */
export function targetOf({ devices, logs, signatures }, index, binary) {
  const device = identityOf(devices[index]);
  if (binary.length === 0)
    throw invalidFile(describeDevice(device), 'gives no binary for this program');
  return { device, binary, log: logs[index], signatures, driverFiles: [] };
}

/**
 * @param {string} path
 * @param {Awaited<ReturnType<typeof exportProgram>>[]} programs One source, built for different
 *   devices.
 */
export async function saveProgram(path, programs) {
  /** @type {Target[]} */
  const targets = [];
  for (const program of programs) {
    for (const [index, device] of program.devices.entries()) {
      const target = targetOf(program, index, new Uint8Array(program.binaries[index]));
      if (targets.some((other) => isSameDevice(other.device, target.device))) continue;
      const late = [
        ...program.newDriverFiles,
        ...(await specializedFiles(device, poclFolderOf(target.binary))),
      ];
      target.driverFiles = await readDriverFiles(
        device,
        late.filter((name) => !isInBinary(name, target.binary)),
      );
      targets.push(target);
    }
  }
  const [{ flags: options, linked }] = programs;
  await writeAtomically(
    path,
    await seal({ name: builtin('node:path').basename(path), options, linked, targets }),
  );
}

/**
 * Builds checked binaries, one target for each device.
 * @param {number} context
 * @param {readonly Device[]} devices
 * @param {Target[]} targets
 * @param {readonly string[]} flags
 */
export async function buildTargets(context, devices, targets, flags) {
  await Promise.all(
    targets.map(({ driverFiles }, index) => restoreDriverFiles(devices[index], driverFiles)),
  );
  const parts = targets.map(({ binary }) => binary);
  const built = await nativeBuild({
    context,
    devices,
    form: Form.BINARY,
    step: Step.BUILD,
    flags,
    parts,
  });
  const restored = targets.flatMap(({ driverFiles }) => driverFiles.map(({ name }) => name));
  return { ...built, flags, logs: targets.map(({ log }) => log), restored };
}

/**
 * @param {Context} context
 * @param {number} contextHandle
 * @param {readonly Device[]} available
 * @param {string | Uint8Array} file
 */
export async function loadProgram(context, contextHandle, available, file) {
  const name = typeof file === 'string' ? file : 'The program file';
  const contents = typeof file === 'string' ? await readSealed(file) : await unseal(file, name);
  /** @param {Device} device */
  const targetFor = (device) =>
    contents.targets.find((target) => isSameDevice(identityOf(device), target.device));
  const devices = available.filter(targetFor);
  if (devices.length === 0) {
    const sealedFor = contents.targets.map(({ device }) => describeDevice(device)).join(' and ');
    const here = available.map((device) => describeDevice(identityOf(device))).join(' and ');
    throw invalidFile(name, `was built for ${sealedFor}, but the context has ${here}`);
  }

  const targets = /** @type {Target[]} */ (devices.map(targetFor));
  const input = binaryInput(
    devices,
    targets.map(({ binary }) => binary),
  );
  const { flags } = checkRequest({ options: contents.options });
  const result = contents.linked
    ? await buildTargets(contextHandle, devices, targets, flags)
    : undefined;
  const { program, state } = createProgram(
    context,
    contextHandle,
    devices,
    input,
    checkSignatures(targets[0].signatures),
  );
  return result ? state.accept(program, result) : program;
}
