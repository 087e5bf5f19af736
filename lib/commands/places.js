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
 * @typedef {'byteOffset' | 'origin' | 'rowPitch' | 'slicePitch'} SideOption
 * @typedef {Record<SideOption, unknown> & { names: Record<SideOption, string> }} Side The options
 *   that place one side of a command, and what they are called there.
 * @typedef {{ region?: unknown, byteLength?: unknown }} ExtentOptions
 */

const START = [0, 0, 0];
const NOT_FOR_AN_IMAGE = 'is not for an Image, which takes origin and region';

/** @param {string} side */
const namesFor = (side) => ({
  byteOffset: `${side}ByteOffset`,
  origin: `${side}Origin`,
  rowPitch: `${side}RowPitch`,
  slicePitch: `${side}SlicePitch`,
});

export const [HOST, SOURCE, TARGET] = ['host', 'source', 'target'].map(namesFor);
export const DEVICE = {
  byteOffset: 'byteOffset',
  origin: 'origin',
  rowPitch: 'rowPitch',
  slicePitch: 'slicePitch',
};

/**
 * Callers read each option by its written name: V8 cannot cache the look-up of a computed one.
 * @param {Side['names']} names @param {unknown} byteOffset @param {unknown} origin
 * @param {unknown} rowPitch @param {unknown} slicePitch
 * @returns {Side}
 */
export const sideOf = (names, byteOffset, origin, rowPitch, slicePitch) => ({
  names,
  byteOffset,
  origin,
  rowPitch,
  slicePitch,
});

/** @param {Partial<Record<SideOption, unknown>>} options */
export const deviceSide = ({ byteOffset, origin, rowPitch, slicePitch }) =>
  sideOf(DEVICE, byteOffset, origin, rowPitch, slicePitch);

/** @param {unknown} value @param {string} name */
export const checkMemory = (value, name) => stateOf(value, MemoryState, name);

/** @param {unknown} value @param {string} name @param {string} reason */
function refuse(value, name, reason) {
  if (value !== undefined) throw new TypeError(`The option ${name} ${reason}`);
}

/** @param {Side} side */
const checkOrigin = ({ origin, names }) =>
  origin === undefined ? START : checkTriple(origin, names.origin, 0);

/** @param {Side} side */
const checkOffset = ({ byteOffset, names }) => checkSize(byteOffset ?? 0, names.byteOffset);

/**
 * @param {number} handle @param {Side} side @param {number[]} extent
 * @param {number} pixelSize The bytes in one step along x.
 * @returns {Place}
 */
export function checkLinearPlace(handle, side, extent, pixelSize) {
  const { names } = side;
  const rowPitch = checkSize(side.rowPitch ?? 0, names.rowPitch) || extent[0] * pixelSize;
  const slicePitch = checkSize(side.slicePitch ?? 0, names.slicePitch) || rowPitch * extent[1];
  const at = checkOrigin(side);
  const offset = checkOffset(side) + at[0] * pixelSize + at[1] * rowPitch + at[2] * slicePitch;
  return { handle, origin: [offset, 0, 0], rowPitch, slicePitch };
}

/**
 * The size of what a command covers: `region`, `byteLength`, or all that is left of `memory`.
 * @param {MemoryState} memory @param {ExtentOptions} options @param {Side} side
 * @param {number} [usualLength] The byte length to use if none is given.
 */
export function checkExtent(memory, { region, byteLength }, side, usualLength) {
  if (memory instanceof ImageState) {
    refuse(byteLength, 'byteLength', NOT_FOR_AN_IMAGE);
    if (region !== undefined) return checkTriple(region, 'region', 1);
    const origin = checkOrigin(side);
    return memory.extent.map((size, axis) => Math.max(size - origin[axis], 0));
  }
  if (region !== undefined) {
    refuse(byteLength, 'byteLength', 'cannot be given together with region');
    return checkTriple(region, 'region', 1);
  }
  refuse(side.origin, side.names.origin, 'needs a region');
  const rest = Math.max(memory.byteLength - checkOffset(side), 0);
  return [checkSize(byteLength ?? usualLength ?? rest, 'byteLength'), 1, 1];
}

/**
 * @param {MemoryState} memory @param {Side} side @param {number[]} extent
 * @param {number} [pixelSize]
 * @returns {Place}
 */
export function checkPlace(memory, side, extent, pixelSize = 1) {
  const { handle } = memory;
  if (!(memory instanceof ImageState)) return checkLinearPlace(handle, side, extent, pixelSize);
  refuse(side.byteOffset, side.names.byteOffset, NOT_FOR_AN_IMAGE);
  refuse(side.rowPitch, side.names.rowPitch, NOT_FOR_AN_IMAGE);
  refuse(side.slicePitch, side.names.slicePitch, NOT_FOR_AN_IMAGE);
  return { handle, origin: checkOrigin(side), rowPitch: 0, slicePitch: 0 };
}

/** @param {MemoryState} memory */
export const pixelSizeOf = (memory) => (memory instanceof ImageState ? memory.pixelSize : 1);

/**
 * For commands that cannot skip from row to row of a buffer.
 * @param {MemoryState} memory @param {ExtentOptions & Partial<Side>} options
 */
export function checkLinearOrImage(memory, options) {
  const side = deviceSide(options);
  const extent = checkExtent(memory, options, side);
  if (!(memory instanceof ImageState))
    refuse(options.region, 'region', 'is only for an Image here');
  return { extent, place: checkPlace(memory, side, extent) };
}
