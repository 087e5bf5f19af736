import { checkChoice, checkFlag, checkOptions } from '../backend/checks.js';
import { bigints, flag, oneOf } from '../backend/info.js';
import { native, words } from '../backend/native.js';
import { info, optionalInfo, Resource, State, stateOf } from '../backend/resource.js';

/**
 * @import { Context } from './context.js'
 * @typedef {object} SamplerOptions
 * @property {boolean} [normalized] Coordinates run from 0 to 1, instead of counting pixels.
 * @property {keyof typeof ADDRESSING} [addressing]
 * @property {keyof typeof FILTERS} [filter]
 */

const ADDRESSING = {
  none: 0x1130,
  'clamp-to-edge': 0x1131,
  clamp: 0x1132,
  repeat: 0x1133,
  'mirrored-repeat': 0x1134,
};
const FILTERS = { nearest: 0x1140, linear: 0x1141 };

export class SamplerState extends State {
  /** @param {number} handle @param {Context} context */
  constructor(handle, context) {
    super('Sampler', handle);
    this.context = context;
  }

  shown() {
    return ['normalized', 'addressing', 'filter'];
  }
}

// prettier-ignore
export class Sampler extends Resource {
  /** @returns {Context} */
  get context() { return stateOf(this, SamplerState).context; }
  get normalized() { return info(this, 0x1152, flag); }
  get addressing() { return info(this, 0x1153, oneOf(ADDRESSING)); }
  get filter() { return info(this, 0x1154, oneOf(FILTERS)); }
  get properties() { return optionalInfo(this, 0x1158, bigints); }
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
