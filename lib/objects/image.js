import { checkBytes, checkChoice, checkOptions, checkSize } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { arrayTypeOf, checkElementType, scalarOf } from '../backend/element-types.js';
import { CLError, driverError } from '../backend/errors.js';
import { nameOf, number, queryBytes } from '../backend/info.js';
import { native, NO_BYTES, words } from '../backend/native.js';
import { info, optionalInfo, stateOf } from '../backend/resource.js';
import { BufferState, ImageState } from '../state/memory.js';
import { checkMemoryOptions, Memory, propertyWords } from './memory.js';

/**
 * @import { Bytes } from '../backend/checks.js'
 * @import { Buffer } from './buffer.js'
 * @import { Context } from './context.js'
 * @import { Access, MemoryOptions } from './memory.js'
 *
 * @typedef {keyof typeof ORDERS} ChannelOrder
 * @typedef {keyof typeof CHANNEL_TYPES} ChannelType
 * @typedef {keyof typeof SHAPES} ImageShape
 *
 * @typedef {object} PixelOptions
 * @property {number} width
 * @property {number} [height] Without it, the image is 1D.
 * @property {number} [depth] With it, the image is 3D.
 * @property {number} [layers] With it, the image is an array of 1D or 2D images.
 * @property {ChannelOrder} [order]
 * @property {ChannelType} [type]
 * @property {Bytes} [data] Pixels to copy in. Without them it is zeroed.
 * @property {Buffer<any>} [buffer] A buffer whose bytes are its pixels.
 * @property {number} [rowPitch] Of `data` or `buffer`, in bytes.
 * @property {number} [slicePitch]
 * @property {boolean} [pinned]
 * @property {ArrayLike<number | bigint>} [properties]
 * @typedef {PixelOptions & MemoryOptions} ImageOptions
 */

// prettier-ignore
const ORDERS = {
  r: C.CL_R, a: C.CL_A, rg: C.CL_RG, ra: C.CL_RA, rgb: C.CL_RGB, rgba: C.CL_RGBA, bgra: C.CL_BGRA,
  argb: C.CL_ARGB, intensity: C.CL_INTENSITY, luminance: C.CL_LUMINANCE, rx: C.CL_Rx, rgx: C.CL_RGx, rgbx: C.CL_RGBx,
  depth: C.CL_DEPTH, srgb: C.CL_sRGB, srgbx: C.CL_sRGBx, srgba: C.CL_sRGBA, sbgra: C.CL_sBGRA, abgr: C.CL_ABGR,
};

/** The code of each channel type, and the array that reads give. */
const CHANNEL_TYPES = /** @type {const} */ ({
  'snorm-int8': [C.CL_SNORM_INT8, Int8Array],
  'snorm-int16': [C.CL_SNORM_INT16, Int16Array],
  'unorm-int8': [C.CL_UNORM_INT8, Uint8Array],
  'unorm-int16': [C.CL_UNORM_INT16, Uint16Array],
  'unorm-short-565': [C.CL_UNORM_SHORT_565, Uint16Array],
  'unorm-short-555': [C.CL_UNORM_SHORT_555, Uint16Array],
  'unorm-int-101010': [C.CL_UNORM_INT_101010, Uint32Array],
  'signed-int8': [C.CL_SIGNED_INT8, Int8Array],
  'signed-int16': [C.CL_SIGNED_INT16, Int16Array],
  'signed-int32': [C.CL_SIGNED_INT32, Int32Array],
  'unsigned-int8': [C.CL_UNSIGNED_INT8, Uint8Array],
  'unsigned-int16': [C.CL_UNSIGNED_INT16, Uint16Array],
  'unsigned-int32': [C.CL_UNSIGNED_INT32, Uint32Array],
  'half-float': [C.CL_HALF_FLOAT, Uint16Array],
  float: [C.CL_FLOAT, Float32Array],
  'unorm-int-101010-2': [C.CL_UNORM_INT_101010_2, Uint32Array],
});

// prettier-ignore
const SHAPES = {
  '2d': C.CL_MEM_OBJECT_IMAGE2D, '3d': C.CL_MEM_OBJECT_IMAGE3D, '2d-array': C.CL_MEM_OBJECT_IMAGE2D_ARRAY, '1d': C.CL_MEM_OBJECT_IMAGE1D, '1d-array': C.CL_MEM_OBJECT_IMAGE1D_ARRAY, '1d-buffer': C.CL_MEM_OBJECT_IMAGE1D_BUFFER,
};

/** @template {ChannelType} C @typedef {(typeof CHANNEL_TYPES)[C][1]['prototype']} Pixels */

const IMAGE_OPTIONS = [
  'label',
  'width',
  'height',
  'depth',
  'layers',
  'order',
  'type',
  'data',
  'buffer',
  'rowPitch',
  'slicePitch',
  'access',
  'hostAccess',
  'pinned',
  'properties',
];

/** @param {number} order @param {number} type */
const decodeFormat = (order, type) => ({
  order: /** @type {ChannelOrder} */ (nameOf(ORDERS, order)),
  type: /** @type {ChannelType} */ (
    Object.entries(CHANNEL_TYPES).find(([, [code]]) => code === type)?.[0]
  ),
});

/** @param {number} handle @param {Context} context */
export function imageStateOf(handle, context) {
  const { type, extent, pixelSize } = native.imageShape(handle);
  const [order, channelType] = new Uint32Array(queryBytes(handle, C.CL_IMAGE_FORMAT));
  const format = decodeFormat(order, channelType);
  const arrayType = checkElementType(CHANNEL_TYPES[format.type]?.[1] ?? Uint8Array, 'type');
  const shape = /** @type {ImageShape} */ (nameOf(SHAPES, type));
  return new ImageState(handle, context, arrayType, { shape, extent, pixelSize, format });
}

/** @param {unknown} image @param {Partial<Record<ImageShape, number>>} axes */
function extentAlong(image, axes) {
  const { shape, extent } = stateOf(image, ImageState);
  const axis = axes[shape];
  return axis === undefined ? undefined : extent[axis];
}

/** @template {ChannelType} [C=ChannelType] */
// prettier-ignore
export class Image extends Memory {
  get shape() { return stateOf(this, ImageState).shape; }
  get order() { return stateOf(this, ImageState).format.order; }
  get type() { return /** @type {C} */ (stateOf(this, ImageState).format.type); }
  get width() { return stateOf(this, ImageState).extent[0]; }
  get height() { return extentAlong(this, { '2d': 1, '2d-array': 1, '3d': 1 }); }
  get depth() { return extentAlong(this, { '3d': 2 }); }
  get layers() { return extentAlong(this, { '1d-array': 1, '2d-array': 2 }); }
  /** The buffer whose bytes are its pixels. */
  get buffer() { return stateOf(this, ImageState).buffer; }
  /** The bytes in a pixel. */
  get elementSize() { return stateOf(this, ImageState).pixelSize; }
  get rowPitch() { return info(this, C.CL_IMAGE_ROW_PITCH, number); }
  get slicePitch() { return info(this, C.CL_IMAGE_SLICE_PITCH, number); }
  get numMipLevels() { return optionalInfo(this, C.CL_IMAGE_NUM_MIP_LEVELS, number); }
  get numSamples() { return optionalInfo(this, C.CL_IMAGE_NUM_SAMPLES, number); }
  get glTextureTarget() { return optionalInfo(this, C.CL_GL_TEXTURE_TARGET, number); }
  get glMipmapLevel() { return optionalInfo(this, C.CL_GL_MIPMAP_LEVEL, number); }
}

/**
 * @param {number} contextHandle
 * @param {{ shape?: ImageShape, access?: Access }} [options]
 */
export function imageFormats(contextHandle, options) {
  const { shape = '2d', access } = checkOptions(options, ['shape', 'access']);
  const request = words(
    contextHandle,
    checkMemoryOptions({ access }).flags,
    checkChoice(shape, 'shape', SHAPES),
  );
  const codes = new Uint32Array(native.imageFormats(request));
  return Array.from({ length: codes.length / 2 }, (_, i) =>
    decodeFormat(codes[2 * i], codes[2 * i + 1]),
  );
}

/** @param {Partial<ImageOptions>} options @returns {[ImageShape, ...unknown[]]} */
function shapeOf({ width, height, depth, layers, buffer }) {
  if (depth !== undefined && (layers !== undefined || height === undefined)) {
    throw new TypeError('An image with a depth needs a height, and cannot have layers');
  }
  if (depth !== undefined) return ['3d', width, height, depth];
  if (height !== undefined)
    return [layers === undefined ? '2d' : '2d-array', width, height, layers ?? 1];
  if (layers !== undefined) return ['1d-array', width, layers, 1];
  return [buffer === undefined ? '1d' : '1d-buffer', width, 1, 1];
}

/** @param {ReturnType<typeof imageFormats>} formats */
function listFormats(formats) {
  const orders = [...new Set(formats.map(({ order }) => order))];
  /** @param {string} order */
  const typesOf = (order) =>
    formats.flatMap((format) => (format.order === order ? format.type : []));
  return orders.map((order) => `\n  ${order}: ${typesOf(order).join(', ')}`).join('');
}

/**
 * @param {Context} context @param {number} contextHandle @param {ImageOptions} options
 * @returns {Image<any>}
 */
export function createImage(context, contextHandle, options) {
  const given = { ...checkOptions(options, IMAGE_OPTIONS) };
  const { order = 'rgba', type = 'unorm-int8', data, buffer, rowPitch = 0, slicePitch = 0 } = given;
  if (data !== undefined && buffer !== undefined) {
    throw new TypeError('Expected at most one of the options data and buffer');
  }
  const dataType = arrayTypeOf(data);
  if (
    scalarOf(dataType).isFloat &&
    type !== { 2: 'half-float', 4: 'float' }[scalarOf(dataType).size]
  ) {
    throw new TypeError(
      `An image of type '${type}' cannot take its pixels from a ${dataType?.name}`,
    );
  }
  const backing = buffer === undefined ? undefined : stateOf(buffer, BufferState, 'buffer');
  const common = checkMemoryOptions(given, backing);
  const [shape, ...extent] = shapeOf(given);
  const request = words(
    ...[contextHandle, common.flags, SHAPES[shape]],
    ...[checkChoice(order, 'order', ORDERS), checkChoice(type, 'type', CHANNEL_TYPES)[0]],
    ...extent.map((size, axis) =>
      checkSize(size, ['width', 'height or layers', 'depth or layers'][axis]),
    ),
    ...[backing?.handle ?? 0, Number(data !== undefined)],
    ...[checkSize(rowPitch, 'rowPitch'), checkSize(slicePitch, 'slicePitch')],
    ...propertyWords(given.properties),
  );
  try {
    const handle = native.createImage(
      request,
      data === undefined ? NO_BYTES : checkBytes(data, 'data'),
    );
    return new Image(
      Object.assign(imageStateOf(handle, context).adopt(common), { buffer: buffer ?? null }),
    );
  } catch (error) {
    if (!(error instanceof CLError) || error.errno !== C.CL_IMAGE_FORMAT_NOT_SUPPORTED) throw error;
    const supported = listFormats(imageFormats(contextHandle, { shape, access: common.access }));
    throw driverError(error.errno, 'clCreateImage', {
      detail: `there are no ${shape} images of order '${order}' and type '${type}'. Supported:${supported}`,
    });
  }
}
