// Installs each driver that the suite runs on, and gives the variables and the Node that use it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './run.js';
import { needCondaPackage, needPackages, needUnpacked } from './system-packages.js';

/**
 * @typedef {{ env: Record<string, string>, node?: string }} Driver
 */

/** @param {string} name @param {string} library @returns {Driver['env']} */
function only(name, library) {
  const folder = join(root, '.tools/vendors', name);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${name}.icd`), `${library}\n`);
  return { OCL_ICD_VENDORS: folder };
}

/** @param {string} prefix */
const ofConda = (prefix) => ({ OCL_ICD_VENDORS: join(prefix, 'etc/OpenCL/vendors') });

/** @returns {Driver} */
export const newPocl = () => ({ env: ofConda(needCondaPackage('pocl-cpu=7.1')) });

/** @returns {Driver} */
export function oclgrind() {
  needPackages('oclgrind');
  return { env: only('oclgrind', '/usr/lib/oclgrind/liboclgrind-rt-icd.so') };
}

/** @returns {Driver} */
export function intel() {
  // It needs a newer C++ library than Debian 12's, and conda-forge's Node brings one.
  const prefix = needCondaPackage('intel-opencl-rt', 'nodejs=24');
  return { env: ofConda(prefix), node: join(prefix, 'bin/node') };
}

/** @returns {Driver} */
export function mesa() {
  // Installing it would add its drivers to those that every other program here sees.
  const files = needUnpacked('mesa-opencl-icd');
  const library = join(files, 'usr/lib/x86_64-linux-gnu/libRusticlOpenCL.so.1');
  return { env: { ...only('mesa', library), RUSTICL_ENABLE: 'llvmpipe', LP_CL: '1' } };
}

/** Release 7.1 hangs now and then. @returns {Driver & { pocld: string }} */
export function remotePocl() {
  needPackages('iproute2');
  const prefix = needCondaPackage('pocl-remote=6.0', 'pocl-cpu=6.0');
  return { env: ofConda(prefix), pocld: join(prefix, 'bin/pocld') };
}
