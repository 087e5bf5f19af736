// Each driver's module has what is particular to its builds. src/process/quirks.h has the addon's.
import { bufferOf } from '../backend/files.js';
import { amd } from './amd.js';
import { intel } from './intel.js';
import { mesa } from './mesa.js';
import { nvidia } from './nvidia.js';
import { oclgrind } from './oclgrind.js';
import { pocl } from './pocl.js';
import { poclRemote } from './pocl-remote.js';
import { unlisted } from './unlisted.js';

/**
 * @typedef {Record<'platform' | 'platformVersion' | 'name' | 'vendor' | 'version' |
 *   'driverVersion', string>} Identity What decides whether a binary fits a device.
 *
 * @typedef {object} BuildDevice A device, as builds and the cache know it.
 * @property {number} handle
 * @property {Identity} identity
 * @property {string[]} extensions
 * @property {boolean} isHost Its kernels run on this process's own cores.
 * @property {Vendor} vendor
 *
 * @typedef {{ name: string, bytes: Uint8Array }} DriverFile `name` is relative to the driver's
 *   cache folder.
 * @typedef {{ binary: Uint8Array, digest: string, driverFiles: DriverFile[] }} Stored A binary, its
 *   SHA-256, and what the driver went on to compile from it.
 *
 * @typedef {object} Opened How to load what was stored.
 * @property {Uint8Array} binary For the driver.
 * @property {boolean} [isFinal] The driver can compile no more from it.
 * @property {DriverFile[]} files To put in its cache folder first.
 * @property {import('./pocl.js').Functions} [functions] To put there as launches need them.
 *
 * @typedef {object} Vendor
 * @property {RegExp} platform Matches its platform's name.
 * @property {RegExp} [version] Matches its devices' version, where the platform has others too.
 * @property {string[]} variables Those that can change the code that it makes.
 * @property {string[]} optionVariables More of those, which hold compiler options.
 * @property {string} [cacheVariable] Names the folder where it keeps what it compiles.
 * @property {string} [neededCacheFolder] Where it must be able to write if that is not set, under
 *   the user's cache folder.
 * @property {(bytes: Uint8Array) => string | undefined} [damageOf] What is wrong with a binary of
 *   its format. Drivers trust the lengths in one, and crash or hang on one that is cut short.
 * @property {(folder: string, binary: Uint8Array, kernelNames: string[]) => Promise<DriverFile[]>}
 *   [filesOf] What it has compiled from a binary, and left in its cache folder.
 * @property {boolean} [compilesAtFirstLaunch] And then `filesOf` has more.
 * @property {(stored: Stored, device: Pick<BuildDevice, 'identity' | 'isHost'>,
 *   flags: readonly string[], hasFolder: boolean) => Opened} [open]
 * @property {(folder: string) => Promise<DriverFile[]>} [contextFilesIn] For one that compiles
 *   kernels of its own as a context is made.
 * @property {boolean} [keysOnHeaderPaths] Its own cache misses if a header's path differs.
 * @property {import('./pocl.js').SlowExport} [slowExport] For one that compiles as it exports.
 * @property {{ failure: RegExp, mend: (binary: Uint8Array) => Uint8Array }} [selfRefusal] For one
 *   that can refuse its own output: the line in its log, and the remedy.
 * @property {(flags: readonly string[]) => string | undefined} [crashingFlagIn]
 * @property {(bytes: Uint8Array) => boolean} [ownsBinary] For one that cannot refuse another's.
 * @property {string[]} [objectFlags] For a compile whose result will be linked.
 * @property {RegExp} [addedToKernelNames] What it adds to one that a built-in function has too.
 * @property {RegExp} [secretInLog] What to leave out of a build's log.
 * @property {boolean} [linkDropsArgumentInfo] Unless it is asked for again.
 * @property {boolean} [isRemote] Its compiler sees none of this machine's files, and its devices
 *   can go away.
 * @property {('specialization constants' | 'libraries' | 'linking binaries')[]} [broken] What it
 *   claims to have, and ignores or crashes on.
 * @property {boolean} [quotesSourceLines] It takes a line's number from `#line`, and its text by
 *   counting.
 * @property {boolean} [firstKeysAreUnsound] Release 0.1 did not know all of its variables.
 */

export const VENDORS = [poclRemote, pocl, nvidia, intel, mesa, amd, oclgrind];

const other = unlisted(VENDORS);

/** @param {Pick<Identity, 'platform' | 'version'>} identity @returns {Vendor} */
export const vendorOf = ({ platform, version }) =>
  VENDORS.find((one) => one.platform.test(platform) && (one.version?.test(version) ?? true)) ??
  other;

/**
 * A driver may be given any vendor's binary, or wrap another driver, so all of them look.
 * @param {Uint8Array} bytes
 */
export const damageOf = (bytes) => VENDORS.map((vendor) => vendor.damageOf?.(bytes)).find(Boolean);

/**
 * The names of kernels as their source has them.
 * @param {Vendor} vendor @param {string[]} names The driver's.
 */
export const sourceNamesOf = ({ addedToKernelNames }, names) =>
  addedToKernelNames ? names.map((name) => name.replace(addedToKernelNames, '')) : [...names];

/**
 * Whether a binary may call printf. All of PoCL's have the two names that do not count.
 * @param {Uint8Array} bytes
 */
export function mayPrint(bytes) {
  const all = bufferOf(bytes);
  for (let at = -1; (at = all.indexOf('printf', at + 1)) >= 0;) {
    if (!/^printf_(buffer|float_libc)/.test(all.toString('latin1', at, at + 20))) return true;
  }
  return false;
}
