import { checkCount, checkSwitch } from './checks.js';
import { ARRAYS, bitsOfSize, checkOperand, elementOf, lengthOf, scalarOf } from './elements.js';
import rank from './kernels/rank.cl';
import topK from './kernels/top-k.cl';
import { Parameters } from './parameters.js';
import { buildKernels, checkSpec } from './program.js';
import { operatorOf, reductionOf, totalsOf } from './reduction.js';
import { buildSortSteps, orderOf } from './sort.js';
import { commandOf } from './steps.js';

/**
 * @import { Context, ScalarName } from '../index.js'
 * @import { ArrayOf, Memory } from './elements.js'
 * @import { Segments, Spec } from './program.js'
 * @import { CallOptions, Steps } from './steps.js'
 *
 * @typedef {object} Candidates In the input's order.
 * @property {number} count
 * @property {Memory} keys
 * @property {Memory | null} indices Null where each key is at its own.
 * @property {boolean} areRanks False for the input itself.
 */

const INDEX_BYTES = 8;
// So many are sorted by comparing each with all others.
const MOST_COUNTED = 2 ** 10;
// For more, the last selection would keep one work-group busy for longer than a sort of all takes.
const MOST_SELECTED = 2 ** 13;
const LEAST_SEGMENT = 4096;

/**
 * Finds the greatest or the smallest `k` elements, and their indices.
 * @template {ScalarName} T
 * @param {Context} context @param {Spec & { type: T, smallest?: boolean }} spec
 */
export async function buildTopK(context, spec) {
  const { type, smallest } = checkSpec(context, spec, ['type', 'smallest']);
  const key = scalarOf(type);
  const bits = elementOf(bitsOfSize(key.size));
  const least = { combine: 'min(a, b)', identity: `(${bits.name})-1` };
  const recipe = reductionOf(
    bits,
    least,
    new Parameters(`global const ${bits.name} *input`),
    'alg_rank(input[i])',
  );
  const adding = operatorOf(elementOf('ulong'), {});
  const order = orderOf(key, 1 - checkSwitch(smallest, 'smallest'));
  const [reducing, kernels, sort] = await Promise.all([
    buildKernels(context, spec, {
      ...{ ...recipe, name: 'best', code: rank + recipe.code },
      macros: { ...recipe.macros, ...order },
    }),
    buildKernels(context, spec, {
      ...{ ...adding, name: 'top-k', size: key.size, files: [...adding.files, rank, topK] },
      macros: { ...adding.macros, ...order },
    }),
    buildSortSteps(context, spec, bits, 0, INDEX_BYTES),
  ]);
  const step = reducing.group === 1 ? 64 : reducing.tile;
  const mostSorted =
    Math.min(...context.devices.map((one) => one.maxMemAllocSize)) / (2 * INDEX_BYTES);

  /**
   * Keeps the best `k` of each segment.
   * @param {Steps} steps @param {Candidates} from @param {Segments} segments @param {number} k
   * @param {Memory | null} [chosen] Which segments, if not the first ones.
   */
  function select(steps, from, segments, k, chosen = null) {
    const kept = Math.min(k, segments.length);
    const count = segments.count * kept;
    const [keys, indices] = [key.size, INDEX_BYTES].map((size) => steps.scratch(count * size));
    const source = [chosen, Number(from.areRanks), from.keys, from.indices];
    steps.run(kernels, 'select_best', segments.count, [
      from.count,
      segments.length,
      kept,
      ...source,
      keys,
      indices,
    ]);
    return { count, keys, indices, areRanks: true };
  }

  /**
   * @param {Steps} steps @param {Candidates} from @param {number} k
   * @param {number} [enough] It stops once so few are left.
   * @returns {Candidates & { indices: Memory }}
   */
  function narrow(steps, from, k, enough = k) {
    const most = Math.max(10 * k, LEAST_SEGMENT);
    const length = from.count <= 3 * most ? from.count : most;
    const best = select(steps, from, { count: Math.ceil(from.count / length) || 1, length }, k);
    return best.count > Math.max(k, enough) ? narrow(steps, best, k, enough) : best;
  }

  /**
   * The best `k` keys lie in the `k` blocks whose own best are best.
   * @param {Steps} steps @param {Candidates} all @param {number} k
   */
  function inBestBlocks(steps, all, k) {
    // This leaves about as many keys in those as there are blocks.
    const length = Math.max(Math.round(Math.sqrt(all.count / (k || 1)) / step), 1) * step;
    const count = 2 * k * length < all.count ? Math.ceil(all.count / length) : 0;
    const keys = totalsOf(steps, reducing, key.size, all.count, { count, length }, [all.keys]);
    if (count === 0) return all;
    const chosen = narrow(steps, { count, keys, indices: null, areRanks: true }, k);
    return select(steps, all, { count: k, length }, k, chosen.indices);
  }

  /** @param {Uint8Array} bytes @param {number} k @param {number} length */
  function unpack({ buffer }, k, length) {
    const [words, indices] = [
      new Uint32Array(buffer, 0, 2 * k),
      length > 2 ** 32 ? new Float64Array(k) : new Uint32Array(k),
    ];
    for (let at = 0; at < k; at++) indices[at] = words[2 * at] + words[2 * at + 1] * 2 ** 32;
    return {
      values: /** @type {ArrayOf<T>} */ (new ARRAYS[type](buffer, k * INDEX_BYTES, k).slice()),
      indices,
    };
  }

  return commandOf(
    context,
    ['input', 'k'],
    (steps, /** @type {CallOptions & { input: Memory, k: number }} */ options) => {
      const input = checkOperand(context, 'input', options.input, key, 'read');
      const length = lengthOf(options.length, [input]);
      const k = Math.min(checkCount(options.k, 'k'), length);

      const result = steps.scratch(k * (INDEX_BYTES + key.size));
      const all = { count: k && length, keys: input.bytes, indices: null, areRanks: false };
      // These go by the option, so that a new length never needs other kernels.
      const [isSelected, isCounted] = [options.k <= MOST_SELECTED, options.k <= MOST_COUNTED];
      const { count, keys, indices } = isSelected
        ? narrow(steps, inBestBlocks(steps, all, k), k)
        : length > mostSorted
          ? narrow(steps, all, k, mostSorted)
          : select(steps, all, kernels.segmentsOf(length), Infinity);
      if (!isCounted) sort(steps, Math.min(count, length), keys, indices);
      const args = [k, input.bytes, isCounted ? keys : null, indices, result];
      steps.run(kernels, 'collect', kernels.segmentsOf(k, 256).count, args);
      return steps.read(result, (bytes) => unpack(bytes, k, length));
    },
  );
}
