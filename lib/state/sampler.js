import { State } from '../backend/resource.js';

/** @import { Context } from '../objects/context.js' */

export class SamplerState extends State {
  static shown = ['normalized', 'addressing', 'filter'];

  /** @param {number} handle @param {Context} context */
  constructor(handle, context) {
    super('Sampler', handle);
    this.context = context;
  }
}
