// The algorithms in plain JS, and awkward inputs for them.

export const ARRAYS = {
  ...{
    float: Float32Array,
    int: Int32Array,
    uint: Uint32Array,
    char: Int8Array,
    uchar: Uint8Array,
  },
  ...{ short: Int16Array, ushort: Uint16Array, long: BigInt64Array, ulong: BigUint64Array },
  ...{ double: Float64Array, half: Uint16Array },
};
export const isFloat = (type) => ['half', 'float', 'double'].includes(type);

/** Philox4x32-10, from its paper. Gives the four words of one step. */
export function philox(seed, counter) {
  const word = (value, at) => BigInt.asUintN(32, value >> BigInt(32 * at));
  let [a, b, c, d] = [0, 1, 2, 3].map((at) => word(counter, at));
  for (let turn = 0n; turn < 10n; turn++) {
    const [low, high] = [a * 0xd2511f53n, c * 0xcd9e8d57n];
    const keys = [
      word(word(seed, 0) + turn * 0x9e3779b9n, 0),
      word(word(seed, 1) + turn * 0xbb67ae85n, 0),
    ];
    [a, b, c, d] = [
      word(high, 1) ^ b ^ keys[0],
      word(high, 0),
      word(low, 1) ^ d ^ keys[1],
      word(low, 0),
    ];
  }
  return [a, b, c, d].map(Number);
}

function fromHalf(bits) {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction / 1024) * 2 ** (exponent - 15) : fraction * 2 ** -24);
}

export const numbersOf = (type, array) =>
  type === 'half' ? Float32Array.from(array, fromHalf) : array;

/** As TypedArray.prototype.sort compares. */
function compare(a, b) {
  if (a < b || a > b) return a < b ? -1 : 1;
  return Number.isNaN(a) - Number.isNaN(b) || Object.is(b, -0) - Object.is(a, -0);
}

/** The indices of a stable sort. */
export function orderOf(type, array, descending) {
  const numbers = numbersOf(type, array);
  return [...array.keys()].sort((i, j) => compare(numbers[i], numbers[j]) * (descending ? -1 : 1));
}

export const PATTERNS = ['any bits', 'few values', 'sorted', 'reversed', 'constant'];

/** At least one element, since a buffer cannot be empty. */
export function arrayOf(type, length, pattern, seed) {
  let state = seed | 1;
  const next = () => ((state ^= state << 13), (state ^= state >>> 17), (state ^= state << 5) >>> 0);
  const array = new ARRAYS[type](length || 1);
  const bytes = new Uint8Array(array.buffer);
  for (let at = 0; at < bytes.length; at++) bytes[at] = next() >>> 8;
  if (pattern === 'constant') return array.fill(array[0]);
  if (pattern === 'few values') {
    const special =
      type === 'half'
        ? [0x7e00, 0xfe00, 0, 0x8000, 0x7c00, 0xfc00]
        : [NaN, 0, -0, Infinity, -Infinity];
    const few = [...array.subarray(0, 3), ...(isFloat(type) ? special : [])];
    return array.map(() => few[next() % few.length]);
  }
  if (pattern === 'any bits') return array;
  return ARRAYS[type].from(orderOf(type, array, pattern === 'reversed'), (at) => array[at]);
}

export function histogramOf(values, bins, min, max) {
  const counts = new Uint32Array(bins);
  for (const x of values) {
    if (!(x >= min && x <= max)) continue;
    const bin =
      typeof x === 'bigint' && [min, max].every((bound) => Number.isInteger(Number(bound)))
        ? Number(((x - BigInt(min)) * BigInt(bins)) / BigInt(max - min))
        : Math.floor(((Number(x) - min) * bins) / (max - min));
    counts[Math.min(bin, bins - 1)]++;
  }
  return counts;
}
