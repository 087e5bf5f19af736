import { checkChoice, checkOptions, checkSize, typeError } from '../backend/checks.js';
import { native, words } from '../backend/native.js';
import { peekState, State, stateOf } from '../backend/resource.js';
import { vendorOf } from '../vendors/index.js';
import { AFFINITY_DOMAINS, DeviceInfo, PARTITION_SCHEMES } from './device-info.js';

/**
 * @import { BuildDevice } from '../vendors/index.js'
 * @import { Platform } from './platform.js'
 * @typedef {{ equally: number } | { counts: number[] } |
 *   { affinity: keyof typeof AFFINITY_DOMAINS }} Partition
 */

export class DeviceState extends State {
  static shown = ['name', 'type', 'version', 'driverVersion'];

  /** @type {BuildDevice | undefined} */
  forBuilds = undefined;

  /** @param {number} handle @param {Platform} platform @param {Device | null} parent */
  constructor(handle, platform, parent) {
    super('Device', handle);
    this.platform = platform;
    this.parent = parent;
  }

  // A root device is shared by everything in the process. A sub-device is freed when it is
  // collected, which waits for the contexts, queues and programs that still ask about it.
  release() {
    this.released = this.parent !== null;
  }
}

/** @param {Partition} how */
function partitionWords(how) {
  /** @type {{ equally?: unknown, counts?: unknown, affinity?: unknown }} */
  const { equally, counts, affinity } = checkOptions(how, Object.keys(PARTITION_SCHEMES));
  if ([equally, counts, affinity].filter((value) => value !== undefined).length !== 1) {
    throw new TypeError('Expected exactly one of the options equally, counts and affinity');
  }
  if (equally !== undefined) return [PARTITION_SCHEMES.equally, 1, checkSize(equally, 'equally')];
  if (affinity !== undefined) {
    return [PARTITION_SCHEMES.affinity, 1, checkChoice(affinity, 'affinity', AFFINITY_DOMAINS)];
  }
  if (!Array.isArray(counts)) throw typeError('an array of numbers', 'counts', counts);
  return [
    PARTITION_SCHEMES.counts,
    counts.length,
    ...Array.from(counts, (n) => checkSize(n, 'counts')),
  ];
}

export class Device extends DeviceInfo {
  /** @returns {Platform} */
  get platform() {
    return stateOf(this, DeviceState).platform;
  }

  /**
   * The device that a sub-device was cut from.
   * @returns {Device | null}
   */
  get parentDevice() {
    return stateOf(this, DeviceState).parent;
  }

  /**
   * Cuts the device into sub-devices.
   * @param {Partition} how
   * @returns {Device[]}
   */
  partition(how) {
    const { handle, platform } = stateOf(this, DeviceState);
    const handles = native.partition(words(handle, ...partitionWords(how)));
    return handles.map((part) => new Device(new DeviceState(part, platform, this)));
  }

  /** The device's clock and the host's at one moment, in nanoseconds. */
  deviceAndHostTimer() {
    return native.readTimers(stateOf(this, DeviceState).handle, true);
  }

  /** The host's clock as the device sees it, in nanoseconds. */
  hostTimer() {
    return native.readTimers(stateOf(this, DeviceState).handle, false).host;
  }
}

/**
 * Of a device that was checked when its context was made.
 * @param {Device} device
 */
export const deviceHandle = (device) => /** @type {State} */ (peekState(device)).handle;

/**
 * The root device, which answers queries also after a sub-device's release.
 * @param {Device} device
 * @returns {Device}
 */
export function rootOf(device) {
  const { parent } = /** @type {DeviceState} */ (peekState(device));
  return parent ? rootOf(parent) : device;
}

/** @param {Device} device @returns {BuildDevice} */
export function forBuilds(device) {
  const state = /** @type {DeviceState} */ (peekState(device));
  if (state.forBuilds) return state.forBuilds;
  const root = rootOf(device);
  const { name, vendor, version, driverVersion } = root;
  const { name: platform, version: platformVersion } = root.platform;
  const identity = { platform, platformVersion, name, vendor, version, driverVersion };
  return (state.forBuilds = {
    handle: state.handle,
    identity,
    extensions: [...root.extensions],
    isHost: root.type === 'cpu' && Boolean(root.hostUnifiedMemory),
    vendor: vendorOf(identity),
  });
}

/** @param {Device} device */
export const isRemote = (device) => Boolean(forBuilds(device).vendor.isRemote);
