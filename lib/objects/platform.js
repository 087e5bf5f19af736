import * as C from '../backend/constants.js';
import { namedVersions, nameSet, number, text, version } from '../backend/info.js';
import { info, optionalInfo, Resource, State, stateOf } from '../backend/resource.js';

/** @import { Device } from './device.js' */

export class PlatformState extends State {
  static shown = ['name', 'version'];

  /** @type {Device[]} */
  devices = [];

  /** @param {number} handle */
  constructor(handle) {
    super('Platform', handle);
  }

  // It is shared by everything in the process, and OpenCL never frees one.
  release() {}
}

/** One installed OpenCL driver. */
// prettier-ignore
export class Platform extends Resource {
  get devices() { return [...stateOf(this, PlatformState).devices]; }
  get profile() { return info(this, C.CL_PLATFORM_PROFILE, text); }
  get version() { return info(this, C.CL_PLATFORM_VERSION, text); }
  get name() { return info(this, C.CL_PLATFORM_NAME, text); }
  get vendor() { return info(this, C.CL_PLATFORM_VENDOR, text); }
  get extensions() { return info(this, C.CL_PLATFORM_EXTENSIONS, nameSet); }
  get hostTimerResolution() { return optionalInfo(this, C.CL_PLATFORM_HOST_TIMER_RESOLUTION, number); }
  get numericVersion() { return optionalInfo(this, C.CL_PLATFORM_NUMERIC_VERSION, version); }
  get extensionsWithVersion() { return optionalInfo(this, C.CL_PLATFORM_EXTENSIONS_WITH_VERSION, namedVersions); }
}
