import { checkCount, mismatch } from './checks.js';
import { edgesOf } from './edges.js';
import { bitsOfSize, checkOperand, elementOf, lengthOf, scalarOf } from './elements.js';
import histogram from './kernels/histogram.cl';
import { buildKernels, checkSpec } from './program.js';
import { commandOf } from './steps.js';

/**
 * @import { Context, ScalarName } from '../index.js'
 * @import { Memory } from './elements.js'
 * @import { Spec } from './program.js'
 * @import { CallOptions } from './steps.js'
 * @typedef {{ bins: number, min: number | bigint, max: number | bigint }} Bins
 */

const MOST_BINS = 2 ** 24;
const MOST_REMEMBERED = 8;

/** @param {Bins} options */
function checkBins({ bins, min, max }) {
  checkCount(bins, 'bins', 1, MOST_BINS);
  for (const [name, bound] of Object.entries({ min, max })) {
    if (typeof bound !== 'number' && typeof bound !== 'bigint')
      throw mismatch('a number', name, bound);
  }
  if (!(min < max) || !Number.isFinite((Number(max) - Number(min)) * bins))
    throw new RangeError(
      `Expected min to be below max, by a finite amount, but received ${min} and ${max}`,
    );
}

/** @param {Uint8Array} bytes @param {number} bins */
function countsIn({ buffer }, bins) {
  const words = new Uint32Array(buffer);
  if (words[0]) throw new RangeError('A bin has 2^32 elements or more. Count the input in parts');
  return words.slice(1, bins + 1);
}

/**
 * Counts the elements in each of some equal bins.
 * @param {Context} context @param {Spec & { type: ScalarName }} spec
 */
export async function buildHistogram(context, spec) {
  const element = scalarOf(checkSpec(context, spec, ['type']).type);
  const isHalf = element.name === 'half';
  const sample = isHalf ? elementOf('float') : element;
  const bits = bitsOfSize(sample.size);
  const kernels = await buildKernels(context, spec, {
    ...{ name: 'histogram', elements: [sample], size: sample.size, files: [histogram] },
    macros: {
      AlgElement: element.name,
      ALG_LOCAL_BINS: sample.size === 8 ? 1024 : 2048,
      AlgSample: sample.name,
      'ALG_LOAD(at, all)': isHalf ? 'vload_half(at, all)' : 'all[at]',
      'ALG_DISTANCE(a, b)': sample.isFloat
        ? '(float)(a - b)'
        : `(float)(${bits})((${bits})a - (${bits})b)`,
    },
    items: () => 16,
  });

  /** Callers mostly ask for the same bins again. @type {Map<string, { edges: Memory, last: number, line: number[], isEmpty: boolean }>} */
  const remembered = new Map();
  /** @param {Bins} options */
  function tableFor({ bins, min, max }) {
    const key = `${bins} ${min} ${max}`;
    let table = remembered.get(key);
    if (table) return table;
    const { edges = new Uint8Array(16), last = 0, line } = edgesOf(sample, bins, min, max) ?? {};
    table = {
      edges: context.createBuffer(new DataView(edges.buffer)),
      last,
      line: line ?? [0, 0],
      isEmpty: !line,
    };
    if (remembered.size === MOST_REMEMBERED) {
      for (const old of remembered.values()) old.edges.release();
      remembered.clear();
    }
    remembered.set(key, table);
    return table;
  }

  return commandOf(
    context,
    ['input', 'bins', 'min', 'max'],
    (steps, /** @type {CallOptions & Bins & { input: Memory }} */ options) => {
      const input = checkOperand(context, 'input', options.input, element, 'read');
      const length = lengthOf(options.length, [input]);
      const { bins } = options;
      checkBins(options);
      const { edges, last, line, isEmpty } = tableFor(options);
      const segments = kernels.segmentsOf(length);
      const result = steps.scratch((bins + 1) * 4, false);
      steps.run(kernels, 'histogram', segments.count, [
        isEmpty ? 0 : length,
        segments.length,
        input.bytes,
        edges,
        last,
        line,
        result,
      ]);
      return steps.read(result, (bytes) => countsIn(bytes, bins));
    },
  );
}
