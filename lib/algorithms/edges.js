// Works out the least value of each bin of a histogram, so that every device agrees with plain JS.
import { ARRAYS } from './elements.js';

/**
 * @import { Element } from './elements.js'
 * @typedef {object} Edges
 * @property {ArrayBufferView} edges Of each bin that the type can reach, and then its greatest value that counts.
 * @property {number} last The last of those bins.
 * @property {number[]} line The slope and the start of a guess at the bin, from the distance to the first edge. Zeroes if a float could be half a bin off.
 */

/**
 * The least value that passes a test, between one that fails and one that passes.
 * @param {(value: number) => boolean} passes @param {number} low @param {number} high
 * @param {(value: number) => number} round To the type.
 */
function leastPassing(passes, low, high, round) {
  for (let middle; (middle = round(low / 2 + high / 2)) > low && middle < high;) {
    if (passes(middle)) high = middle;
    else low = middle;
  }
  return high;
}

/** @param {number} size @param {number} bins @param {number} min @param {number} max */
function floatEdges(size, bins, min, max) {
  const [round, greatest, precision] =
    size === 4
      ? [Math.fround, (2 - 2 ** -23) * 2 ** 127, 2 ** -22]
      : [Number, Number.MAX_VALUE, 2 ** -50];
  /** @param {number} value */
  const inType = (value) => round(Math.min(Math.max(value, -greatest), greatest));
  const margin = Math.max(-min, max) * 2 ** -50 + (size === 4 ? 2 ** -148 : Number.MIN_VALUE);
  /** @param {number} guess @param {(value: number) => boolean} passes */
  function near(guess, passes) {
    const [low, high] = [-1, 1].map((side) =>
      inType(guess + side * (margin + Math.abs(guess) * precision)),
    );
    return passes(low) ? low : passes(high) ? leastPassing(passes, low, high, round) : Infinity;
  }
  const most = -near(-max, (value) => -value <= max);
  return {
    most,
    edgeOf: (/** @type {number} */ bin) =>
      near(
        min + ((max - min) / bins) * bin,
        (value) => value >= min && ((value - min) * bins) / (max - min) >= bin,
      ),
  };
}

/** @param {number | bigint} bound */
const isWhole = (bound) => Number.isInteger(Number(bound));

/** Exact at any size. @param {number} bins @param {bigint} min @param {bigint} max */
const wholeEdges = (bins, min, max) => ({
  most: max,
  edgeOf: (/** @type {number} */ bin) =>
    min + ((max - min) * BigInt(bin) + BigInt(bins - 1)) / BigInt(bins),
});

/** @param {Element} sample @param {number} bins @param {number | bigint} min @param {number | bigint} max */
function integerEdges({ name, size }, bins, min, max) {
  const lowest = name[0] === 'u' ? 0n : -(1n << BigInt(size * 8 - 1));
  const highest = lowest + (1n << BigInt(size * 8)) - 1n;
  const { edgeOf, most } = [min, max].every(isWhole)
    ? wholeEdges(bins, BigInt(min), BigInt(max))
    : floatEdges(8, bins, Number(min), Number(max));
  /** @param {number | bigint} edge */
  const inType = (edge) =>
    edge < lowest ? lowest : typeof edge === 'number' ? Math.ceil(edge) : edge;
  return {
    edgeOf: (/** @type {number} */ bin) => inType(edgeOf(bin)),
    most: most > highest ? highest : typeof most === 'number' ? Math.floor(most) : most,
  };
}

/** Exact for whole numbers of any size. @param {number | bigint} a @param {number | bigint} b */
const difference = (a, b) =>
  [a, b].every(isWhole) ? Number(BigInt(a) - BigInt(b)) : Number(a) - Number(b);

/**
 * Undefined if no value of the type counts.
 * @param {Element} sample @param {number} bins @param {number | bigint} min @param {number | bigint} max
 * @returns {Edges | undefined}
 */
export function edgesOf(sample, bins, min, max) {
  const { edgeOf, most } = sample.isFloat
    ? floatEdges(sample.size, bins, Number(min), Number(max))
    : integerEdges(sample, bins, min, max);
  const all = [];
  for (let edge; all.length < bins && (edge = edgeOf(all.length)) <= most;) all.push(edge);
  if (all.length === 0) return undefined;
  const slope = bins / difference(max, min);
  const isClose = bins <= 2 ** 19 && slope > 2 ** -100 && slope < 2 ** 100;
  return {
    edges: ARRAYS[sample.name].from(
      [...all, most],
      sample.isFloat || sample.size < 8 ? Number : BigInt,
    ),
    last: all.length - 1,
    line: isClose ? [slope, difference(all[0], min) * slope] : [0, 0],
  };
}
