// Builds an algorithm's kernels, in a shape that suits the context's devices.
import { Context } from '../index.js';
import { checkCount, checkNames, mismatch } from './checks.js';
import { sourceOf, withNamedLines } from './source.js';

/**
 * @import { BuildOptions, Device, Kernel } from '../index.js'
 * @import { Element } from './elements.js'
 *
 * @typedef {BuildOptions & { preamble?: string, workGroupSize?: number }} Spec
 *
 * @typedef {object} Recipe
 * @property {string} name
 * @property {Element[]} [elements] Those that it computes with.
 * @property {Record<string, unknown>} macros
 * @property {string} [code] The functions that hold the user's expressions.
 * @property {string} [parameters] The user's, as a kernel declares them.
 * @property {string[]} files
 * @property {number} size The bytes of a place in a tile.
 * @property {(most: number) => number} [items] For each work-item, given how many fit.
 *
 * @typedef {{ count: number, length: number }} Segments
 */

const BUILD_OPTIONS = ['options', 'defines', 'includeDirs', 'cache', 'signal', 'label'];
const [LEAST_GROUP, MOST_GROUP] = [32, 256];
// Half of the local memory that every device has.
const TILE_BYTES = 16384;
// A count within a segment has 32 bits.
const LONGEST_SEGMENT = 2 ** 31;

/** @template {Spec} S @param {Context} context @param {S} spec @param {string[]} names */
export function checkSpec(context, spec, names) {
  if (!(context instanceof Context)) throw mismatch('a Context', 'context', context);
  return checkNames(spec, [...names, 'preamble', 'workGroupSize', ...BUILD_OPTIONS], 'option');
}

/**
 * Where local memory is only more memory, work-items gain nothing by working together, and PoCL 7.1
 * miscompiles these barriers. But Mesa's llvmpipe ends a work-item's loops after 65,535 rounds.
 * @param {Device} device
 */
const needsGroups = ({ localMemType, name }) =>
  localMemType === 'local' || name.startsWith('llvmpipe');

/** @param {Context} context @param {Spec} spec @param {number} size */
function groupFor({ devices }, { workGroupSize: wanted }, size) {
  if (wanted !== undefined && ![1, 32, 64, 128, 256].includes(checkCount(wanted, 'workGroupSize')))
    throw mismatch('1, 32, 64, 128 or 256', 'workGroupSize', wanted, RangeError);
  const most = Math.min(
    devices.every(needsGroups) ? (wanted ?? MOST_GROUP) : 1,
    TILE_BYTES / size,
    ...devices.map((one) => one.maxWorkGroupSize),
  );
  return most < LEAST_GROUP ? 1 : 2 ** Math.floor(Math.log2(most));
}

export class Kernels {
  /** @param {Record<string, Kernel>} byName @param {number} group @param {number} tile @param {number} units */
  constructor(byName, group, tile, units) {
    this.byName = byName;
    this.group = group;
    this.tile = tile;
    /** So many keep every compute unit busy to the end. On PoCL, over 65,534 would need another compile. */
    this.mostGroups =
      group === 1 ? Math.min(units * 4, 4096) : Math.max(Math.min(units * 32, 8192), 1024);
  }

  /** @param {number} length @returns {Segments} */
  tilesOf(length) {
    return { count: Math.max(Math.ceil(length / this.tile), 1), length: this.tile };
  }

  /**
   * Cuts a length into whole tiles for each work-group.
   * @param {number} length @param {number} [least] Elements that are worth a group of their own.
   * @returns {Segments}
   */
  segmentsOf(length, least = this.group === 1 ? 16384 : this.tile) {
    const step = Math.min(least, this.tile);
    const each =
      Math.ceil(Math.min(Math.max(length / this.mostGroups, least), LONGEST_SEGMENT) / step) * step;
    return { count: Math.max(Math.ceil(length / each), 1), length: each };
  }
}

/** @param {Context} context @param {Spec} spec @param {Recipe} recipe @returns {Promise<Kernels>} */
export async function buildKernels(context, spec, recipe) {
  const { name, size } = recipe;
  const group = groupFor(context, spec, size);
  const fitting = Math.max(Math.floor(TILE_BYTES / size / group), 1);
  // An odd number keeps the runs of neighbouring work-items in different banks of local memory.
  const usual = group === 1 ? Math.min(fitting, 1024) : (Math.min(fitting, 16) - 1) | 1;
  const items = recipe.items?.(fitting) ?? usual;
  const source = sourceOf(context, spec, recipe, { ALG_GROUP: group, ALG_ITEMS: items });
  const options = Object.fromEntries(BUILD_OPTIONS.map((key) => [key, Reflect.get(spec, key)]));
  const program = await context
    .build(source, { ...options, label: spec.label ?? name })
    .catch((error) => {
      throw withNamedLines(error, source);
    });
  const kernels = program.kernelNames.map((one) => program.kernel(one));
  const fits = kernels.every((kernel) =>
    context.devices.every((device) => kernel.workGroupInfo(device).workGroupSize >= group),
  );
  if (!fits)
    return buildKernels(
      context,
      { ...spec, workGroupSize: group > LEAST_GROUP ? group / 2 : 1 },
      recipe,
    );
  return new Kernels(
    Object.fromEntries(kernels.map((one) => [one.name.replace('algorithm_', ''), one])),
    group,
    group * items,
    context.device.maxComputeUnits,
  );
}
