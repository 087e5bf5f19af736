import { checkChoice, checkFlag, checkOptions } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { bigints, flag, oneOf } from '../backend/info.js';
import { native, words } from '../backend/native.js';
import { info, optionalInfo, Resource, stateOf } from '../backend/resource.js';
import { SamplerState } from '../state/sampler.js';

/**
 * @import { Context } from './context.js'
 * @typedef {object} SamplerOptions
 * @property {boolean} [normalized] Coordinates run from 0 to 1, instead of counting pixels.
 * @property {keyof typeof ADDRESSING} [addressing]
 * @property {keyof typeof FILTERS} [filter]
 */

const ADDRESSING = {
  none: C.CL_ADDRESS_NONE,
  'clamp-to-edge': C.CL_ADDRESS_CLAMP_TO_EDGE,
  clamp: C.CL_ADDRESS_CLAMP,
  repeat: C.CL_ADDRESS_REPEAT,
  'mirrored-repeat': C.CL_ADDRESS_MIRRORED_REPEAT,
};
const FILTERS = { nearest: C.CL_FILTER_NEAREST, linear: C.CL_FILTER_LINEAR };

// prettier-ignore
export class Sampler extends Resource {
  /** @returns {Context} */
  get context() { return stateOf(this, SamplerState).context; }
  get normalized() { return info(this, C.CL_SAMPLER_NORMALIZED_COORDS, flag); }
  get addressing() { return info(this, C.CL_SAMPLER_ADDRESSING_MODE, oneOf(ADDRESSING)); }
  get filter() { return info(this, C.CL_SAMPLER_FILTER_MODE, oneOf(FILTERS)); }
  get properties() { return optionalInfo(this, C.CL_SAMPLER_PROPERTIES, bigints); }
}

/** @param {Context} context @param {number} contextHandle @param {SamplerOptions} [options] */
export function createSampler(context, contextHandle, options) {
  const given = checkOptions(options, ['normalized', 'addressing', 'filter']);
  const { addressing = 'clamp-to-edge', filter = 'nearest' } = given;
  const normalized = checkFlag(given.normalized, 'normalized');
  const modes = [
    checkChoice(addressing, 'addressing', ADDRESSING),
    checkChoice(filter, 'filter', FILTERS),
  ];
  if (!normalized && addressing.endsWith('repeat')) {
    throw new TypeError(`Addressing '${addressing}' needs normalized: true`);
  }
  return new Sampler(
    new SamplerState(native.createSampler(words(contextHandle, +normalized, ...modes)), context),
  );
}
