import { nameSet, namedVersions, number, text, version } from '../backend/info.js';
import { info, optionalInfo, Resource, State, stateOf } from '../backend/resource.js';

/** @import { Device } from './device.js' */

export class PlatformState extends State {
  /** @type {Device[]} */
  devices = [];

  /** @param {number} handle */
  constructor(handle) {
    super('Platform', handle);
  }

  shown() {
    return ['name', 'version'];
  }

  // It is shared by everything in the process, and OpenCL never frees one.
  release() {}
}

/** One installed OpenCL driver. */
// prettier-ignore
export class Platform extends Resource {
  get devices() { return [...stateOf(this, PlatformState).devices]; }
  get profile() { return info(this, 0x0900, text); }
  get version() { return info(this, 0x0901, text); }
  get name() { return info(this, 0x0902, text); }
  get vendor() { return info(this, 0x0903, text); }
  get extensions() { return info(this, 0x0904, nameSet); }
  get hostTimerResolution() { return optionalInfo(this, 0x0905, number); }
  get numericVersion() { return optionalInfo(this, 0x0906, version); }
  get extensionsWithVersion() { return optionalInfo(this, 0x0907, namedVersions); }
}
