import { CLError } from '../backend/errors.js';
import { brokenDrivers, describeBroken } from '../objects/broken-drivers.js';
import { chooseDevice, platforms } from '../objects/drivers.js';
import { formatBytes } from './command.js';

/** @import { Device } from '../objects/device.js' */

/** @param {Device} device @param {string} index @param {Device | undefined} chosen */
function describeDevice(device, index, chosen) {
  const { name, type, version, driverVersion, maxComputeUnits, globalMemSize, maxMemAllocSize } =
    device;
  const { maxWorkGroupSize, compilerAvailable, imageSupport, available } = device;
  return {
    ...{ index, name, type, default: device === chosen, available, version, driverVersion },
    ...{
      maxComputeUnits,
      globalMemSize,
      maxMemAllocSize,
      maxWorkGroupSize,
      compilerAvailable,
      imageSupport,
    },
    extensions: [...device.extensions],
  };
}

/** @param {ReturnType<typeof describeDevice>} device */
const deviceLines = (device) => [
  `  ${device.index} ${device.name} (${device.type}${device.default ? ', the default' : ''})`,
  `      ${device.version}, driver ${device.driverVersion}`,
  `      ${device.maxComputeUnits} compute units, ${formatBytes(device.globalMemSize)} of memory` +
    (device.compilerAvailable ? '' : ', no compiler'),
];

/** @type {import('./command.js').Command} */
export const command = {
  help: `Usage: opencl-napi info [--json]

Lists the OpenCL platforms and devices, and marks the one that createContext() would choose.
It names each driver that fails to load. With no device to choose, it says why and what to
install, and exits with 1.`,
  options: {},

  async run() {
    /** @type {Device | undefined} */
    let chosen;
    /** @type {{ code: string, message: string } | undefined} */
    let error;
    try {
      chosen = chooseDevice();
    } catch (failure) {
      if (!(failure instanceof CLError)) throw failure;
      error = { code: failure.code, message: failure.message };
    }
    const found = platforms().map(({ name, vendor, version, devices }, p) => ({
      ...{ name, vendor, version },
      devices: devices.map((device, d) => describeDevice(device, `${p}:${d}`, chosen)),
    }));
    const lines = found.flatMap(({ name, version, devices }) => [
      `${name}: ${version}`,
      ...devices.flatMap(deviceLines),
    ]);
    const broken = brokenDrivers();
    return {
      ok: !error,
      result: { platforms: found, brokenDrivers: broken, error },
      text: error?.message ?? [...lines, ...broken.map(describeBroken)].join('\n'),
    };
  },
};
