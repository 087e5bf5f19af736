import { checkCount, checkSwitch } from './checks.js';
import { ARRAYS, bitsOfSize, checkOperand, elementOf, lengthOf, scalarOf } from './elements.js';
import rank from './kernels/rank.cl';
import topK from './kernels/top-k.cl';
import { Parameters } from './parameters.js';
import { buildKernels, checkSpec } from './program.js';
import { reductionOf, totalsOf } from './reduction.js';
import { buildSortSteps, orderOf } from './sort.js';
import { commandOf } from './steps.js';

/**
 * @import { Context, ScalarName } from '../index.js'
 * @import { ArrayOf, Memory } from './elements.js'
 * @import { Spec } from './program.js'
 * @import { CallOptions } from './steps.js'
 */

const INDEX_BYTES = 8;
// Each chosen block is compared with all others.
const MOST_CHOSEN_BLOCKS = 2 ** 14;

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
  const [kernels, sort] = await Promise.all([
    buildKernels(context, spec, {
      ...{ ...recipe, name: 'top-k', code: rank + recipe.code, files: [...recipe.files, topK] },
      macros: { ...recipe.macros, ...orderOf(key, 1 - checkSwitch(smallest, 'smallest')) },
    }),
    buildSortSteps(context, spec, bits, 0, INDEX_BYTES),
  ]);
  const step = kernels.group === 1 ? 64 : kernels.tile;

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

      /** @param {number} count Of blocks. @param {number} each @param {Memory | null} chosen @param {Memory} [ranks] If they are known. */
      function sortedIndices(count, each, chosen, ranks, sorted = count * each) {
        const [keys, indices] = [
          ranks ?? steps.scratch(count * each * key.size),
          steps.scratch(count * each * INDEX_BYTES),
        ];
        steps.run(kernels, 'gather', Math.min(count, kernels.mostGroups), [
          length,
          each,
          count,
          chosen,
          ranks ? null : input.bytes,
          keys,
          indices,
        ]);
        sort(steps, sorted, keys, indices);
        return indices;
      }
      /** @param {number} count @param {Memory} [ranks] */
      const allSorted = (count, ranks) =>
        sortedIndices(Math.ceil(count / step), step, null, ranks, count);

      // This makes the two sorts about equally long.
      const each = Math.max(Math.round(Math.sqrt(length / (k || 1)) / step), 1) * step;
      const isWorthBlocks = k <= MOST_CHOSEN_BLOCKS && 2 * k * each < length;
      const blocks = { count: isWorthBlocks ? Math.ceil(length / each) : 0, length: each };
      const best = totalsOf(steps, kernels, key.size, length, blocks, [input.bytes]);
      const indices = isWorthBlocks
        ? sortedIndices(k, each, allSorted(blocks.count, best))
        : allSorted(length);
      const result = steps.scratch(k * (INDEX_BYTES + key.size));
      steps.run(kernels, 'collect', kernels.segmentsOf(k).count, [k, input.bytes, indices, result]);
      return steps.read(result, (bytes) => unpack(bytes, k, length));
    },
  );
}
