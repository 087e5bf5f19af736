// Reads the options that name part of a buffer or an image.
import { checkSize, checkTriple } from '../backend/checks.js';
import { stateOf } from '../backend/resource.js';
import { ImageState, MemoryState } from '../state/memory.js';

/**
 * @typedef {number | ArrayLike<number>} Sizes One to three numbers.
 *
 * @typedef {object} Place Part of an image, a buffer or an array.
 * @property {number} handle
 * @property {number[]} origin In pixels. In linear memory only the first counts, and is in bytes.
 * @property {number} rowPitch
 * @property {number} slicePitch
 *
 * @typedef {Record<'byteOffset' | 'origin' | 'rowPitch' | 'slicePitch', string>} Names
 */

const START = [0, 0, 0];

/**
 * The names of one side's options, such as `sourceOrigin`.
 * @param {string} side
 * @returns {Names}
 */
const namesFor = (side) => ({
  byteOffset: `${side}ByteOffset`,
  origin: `${side}Origin`,
  rowPitch: `${side}RowPitch`,
  slicePitch: `${side}SlicePitch`,
});

/** @type {Record<'device' | 'host' | 'source' | 'target', Names>} */
export const Side = {
  device: {
    byteOffset: 'byteOffset',
    origin: 'origin',
    rowPitch: 'rowPitch',
    slicePitch: 'slicePitch',
  },
  host: namesFor('host'),
  source: namesFor('source'),
  target: namesFor('target'),
};

/** @param {unknown} value @param {string} name */
export const checkMemory = (value, name) => stateOf(value, MemoryState, name);

/** @param {Record<string, unknown>} options @param {string[]} names @param {string} reason */
function refuse(options, names, reason) {
  const given = names.find((name) => options[name] !== undefined);
  if (given) throw new TypeError(`The option ${given} ${reason}`);
}

/** @param {Record<string, unknown>} options @param {Names} names */
const checkOrigin = (options, { origin }) =>
  options[origin] === undefined ? START : checkTriple(options[origin], origin, 0);

/** @param {Record<string, unknown>} options @param {Names} names */
const checkOffset = (options, { byteOffset }) => checkSize(options[byteOffset] ?? 0, byteOffset);

/**
 * @param {number} handle @param {Record<string, unknown>} options @param {Names} names
 * @param {number[]} extent @param {number} pixelSize The bytes in one step along x.
 * @returns {Place}
 */
export function checkLinearPlace(handle, options, names, extent, pixelSize) {
  const rowPitch = checkSize(options[names.rowPitch] ?? 0, names.rowPitch) || extent[0] * pixelSize;
  const slicePitch =
    checkSize(options[names.slicePitch] ?? 0, names.slicePitch) || rowPitch * extent[1];
  const [x, y, z] = checkOrigin(options, names);
  const offset = checkOffset(options, names) + x * pixelSize + y * rowPitch + z * slicePitch;
  return { handle, origin: [offset, 0, 0], rowPitch, slicePitch };
}

/**
 * The size of what a command covers: `region`, `byteLength`, or all that is left of `memory`.
 * @param {MemoryState} memory @param {Record<string, unknown>} options @param {Names} names
 * @param {number} [usualLength] The byte length to use if none is given.
 */
export function checkExtent(memory, options, names, usualLength) {
  const { region, byteLength } = options;
  if (memory instanceof ImageState) {
    refuse(options, ['byteLength'], 'is not for an Image, which takes origin and region');
    if (region !== undefined) return checkTriple(region, 'region', 1);
    const origin = checkOrigin(options, names);
    return memory.extent.map((size, axis) => Math.max(size - origin[axis], 0));
  }
  if (region !== undefined) {
    refuse(options, ['byteLength'], 'cannot be given together with region');
    return checkTriple(region, 'region', 1);
  }
  if (options[names.origin] !== undefined) refuse(options, [names.origin], 'needs a region');
  const rest = Math.max(memory.byteLength - checkOffset(options, names), 0);
  return [checkSize(byteLength ?? usualLength ?? rest, 'byteLength'), 1, 1];
}

/**
 * @param {MemoryState} memory @param {Record<string, unknown>} options @param {Names} names
 * @param {number[]} extent @param {number} [pixelSize]
 * @returns {Place}
 */
export function checkPlace(memory, options, names, extent, pixelSize = 1) {
  const { handle } = memory;
  if (!(memory instanceof ImageState))
    return checkLinearPlace(handle, options, names, extent, pixelSize);
  const linearOnly = [names.byteOffset, names.rowPitch, names.slicePitch];
  refuse(options, linearOnly, 'is not for an Image, which takes origin and region');
  return { handle, origin: checkOrigin(options, names), rowPitch: 0, slicePitch: 0 };
}

/** @param {MemoryState} memory */
export const pixelSizeOf = (memory) => (memory instanceof ImageState ? memory.pixelSize : 1);

/**
 * For commands that cannot skip from row to row of a buffer.
 * @param {MemoryState} memory @param {Record<string, unknown>} options @param {number[]} extent
 */
export function checkLinearOrImage(memory, options, extent) {
  if (!(memory instanceof ImageState)) refuse(options, ['region'], 'is only for an Image here');
  return checkPlace(memory, options, Side.device, extent);
}
