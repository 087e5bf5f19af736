import { State } from '../backend/resource.js';

/**
 * @import { ElementType } from '../backend/element-types.js'
 * @import { Buffer } from '../objects/buffer.js'
 * @import { Context } from '../objects/context.js'
 * @import { ChannelOrder, ChannelType, ImageShape } from '../objects/image.js'
 * @import { Access, MemoryOptions, GLObject } from '../objects/memory.js'
 */

export class MemoryState extends State {
  static expected = 'Buffer, SVMBuffer or Image';

  /** @type {Access} */
  access = 'readwrite';
  /** @type {Access | 'none'} */
  hostAccess = 'readwrite';
  /** @type {GLObject | null} */
  glObject = null;

  /**
   * @param {string} kind @param {number} handle @param {Context} context
   * @param {number} byteLength @param {ElementType} [type]
   */
  constructor(kind, handle, context, byteLength, type) {
    super(kind, handle);
    this.context = context;
    this.byteLength = byteLength;
    this.type = type;
  }

  /** @param {Required<MemoryOptions>} common */
  adopt({ access, hostAccess, label }) {
    this.label = label;
    this.access = access;
    this.hostAccess = hostAccess;
    return this;
  }
}

export class BufferState extends MemoryState {
  static shown = ['type', 'length', 'byteLength'];
  static expected = 'Buffer or SVMBuffer';

  /** @type {Buffer<any> | null} */
  parent = null;
  byteOffset = 0;
  /** Over fine-grained shared memory. @type {ArrayBuffer | undefined} */
  hostView = undefined;
  /**
   * The object that owns the handle, and each reinterpretation of it.
   * @type {Map<unknown, any> | undefined}
   */
  family = undefined;

  release() {
    super.release();
    this.hostView = undefined;
    for (const member of this.family?.values() ?? []) member.release();
  }
}

export class ImageState extends MemoryState {
  static shown = ['shape', 'width', 'height', 'depth', 'layers', 'order', 'type'];
  static expected = 'Image';

  /** @type {Buffer<any> | null} */
  buffer = null;

  /**
   * @param {number} handle @param {Context} context @param {ElementType} type
   * @param {{ shape: ImageShape, extent: number[], pixelSize: number,
   *   format: { order: ChannelOrder, type: ChannelType } }} pixels
   */
  constructor(handle, context, type, { shape, extent, pixelSize, format }) {
    super('Image', handle, context, extent[0] * extent[1] * extent[2] * pixelSize, type);
    this.shape = shape;
    this.extent = extent;
    this.pixelSize = pixelSize;
    this.format = format;
  }
}

export class PipeState extends MemoryState {
  static shown = ['packetSize', 'maxPackets'];
  static expected = 'Pipe';
}
