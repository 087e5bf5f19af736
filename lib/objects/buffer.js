// Linear memory: buffers and shared virtual memory.
import {
  checkBytes,
  checkFlag,
  checkOptions,
  checkSize,
  isBytes,
  rangeError,
  typeError,
} from '../backend/checks.js';
import * as C from '../backend/constants.js';
import {
  arrayOver,
  arrayTypeOf,
  checkElementType,
  elementSizeOf,
  lengthIn,
} from '../backend/element-types.js';
import { unsupportedError } from '../backend/errors.js';
import { native, NO_BYTES, words } from '../backend/native.js';
import { stateOf } from '../backend/resource.js';
import { BufferState } from '../state/memory.js';
import { checkViewable, createSharedArray, sharedArrays } from '../state/shared-arrays.js';
import { checkMemoryOptions, Memory, propertyWords } from './memory.js';

/**
 * @import { Bytes } from '../backend/checks.js'
 * @import { ElementType } from '../backend/element-types.js'
 * @import { Context } from './context.js'
 * @import { MemoryOptions } from './memory.js'
 *
 * @typedef {object} StorageOptions
 * @property {boolean} [uninitialized] Skips clearing it.
 * @property {boolean} [pinned] Asks for memory that the host can map cheaply.
 * @property {boolean} [useHostMemory] Uses `data`, which must be a host array, as its storage.
 * @property {ArrayLike<number | bigint>} [properties] A `cl_mem_properties` list.
 * @typedef {MemoryOptions & StorageOptions} BufferOptions
 *
 * @typedef {object} SVMOptions
 * @property {string} [label]
 * @property {MemoryOptions['access']} [access]
 * @property {boolean} [fineGrained] The host can use `data` without mapping it.
 * @property {boolean} [atomics]
 * @property {number} [alignment] In bytes.
 * @property {boolean} [uninitialized]
 */
/**
 * @template {ArrayBufferView} T
 * @typedef {{ type?: ElementType<T>, length?: number, byteLength?: number }} Shape
 */

const SHAPE_OPTIONS = ['type', 'length', 'byteLength'];
const BUFFER_OPTIONS = [
  'access',
  'hostAccess',
  'uninitialized',
  'pinned',
  'useHostMemory',
  'properties',
  'label',
];
const SHAPE_AND_BUFFER_OPTIONS = [...SHAPE_OPTIONS, ...BUFFER_OPTIONS];
const SVM_OPTIONS = ['access', 'fineGrained', 'atomics', 'alignment', 'uninitialized', 'label'];

/**
 * @template {ArrayBufferView} T
 */
// prettier-ignore
class LinearMemory extends Memory {
  /** The class or the layout of its elements, or undefined for plain bytes. */
  get type() { return /** @type {ElementType<T> | undefined} */ (stateOf(this, BufferState).type); }
  get length() { return lengthIn(stateOf(this, BufferState).type, this.byteLength); }
}

/**
 * @param {LinearMemory<any>} original
 * @param {unknown} wanted
 * @param {new (state: BufferState) => object} Class
 * @returns {any}
 */
function reinterpret(original, wanted, Class) {
  const state = stateOf(original, BufferState);
  const type = checkElementType(wanted, 'type');
  lengthIn(type, state.byteLength, "the buffer's byteLength");
  const family = (state.family ??= new Map([[state.type, original]]));
  if (!family.has(type)) {
    const twin = new BufferState(state.kind, state.handle, state.context, state.byteLength);
    family.set(type, new Class(Object.assign(twin, state, { type })));
  }
  return family.get(type);
}

/**
 * @template {ArrayBufferView} [T=Uint8Array]
 * @extends {LinearMemory<T>}
 */
export class Buffer extends LinearMemory {
  /**
   * The buffer that a sub-buffer is part of.
   * @returns {Buffer<any> | null}
   */
  get parent() {
    return stateOf(this, BufferState).parent;
  }

  /** Where a sub-buffer starts in its parent. */
  get byteOffset() {
    return stateOf(this, BufferState).byteOffset;
  }

  /**
   * The same buffer with another element type. Releasing either releases both.
   * @template {ArrayBufferView} [U=Uint8Array]
   * @param {ElementType<U>} type
   * @returns {Buffer<U>}
   */
  as(type) {
    return reinterpret(this, type, Buffer);
  }

  /**
   * @param {{ byteOffset?: number, byteLength?: number } & MemoryOptions} [options]
   * @returns {Buffer<T>}
   */
  subBuffer(options) {
    const given = checkOptions(options, [
      'byteOffset',
      'byteLength',
      'access',
      'hostAccess',
      'label',
    ]);
    const whole = stateOf(this, BufferState);
    const byteOffset = checkSize(given.byteOffset ?? 0, 'byteOffset');
    const byteLength = checkSize(
      given.byteLength ?? Math.max(whole.byteLength - byteOffset, 0),
      'byteLength',
    );
    lengthIn(whole.type, byteLength);
    const common = checkMemoryOptions(given, whole);
    const handle = native.createSubBuffer(
      words(whole.handle, common.flags, byteOffset, byteLength),
    );
    const part = new BufferState('Buffer', handle, whole.context, byteLength, whole.type);
    return new Buffer(Object.assign(part.adopt(common), { parent: this, byteOffset }));
  }
}

/**
 * Memory that has one address on the host and on the devices.
 * @template {ArrayBufferView} [T=Uint8Array]
 * @extends {LinearMemory<T>}
 */
export class SVMBuffer extends LinearMemory {
  /** For storing pointers to it in other memory. */
  get address() {
    return native.svmAddress(stateOf(this, BufferState).handle);
  }

  /**
   * The memory itself, if it is fine-grained. It stays valid after a release.
   * @returns {T}
   */
  get data() {
    const state = stateOf(this, BufferState);
    checkViewable(state.byteLength);
    state.hostView ??= createSharedArray(state.handle, state.context, false);
    if (!state.hostView) {
      throw unsupportedError('This runtime refuses external ArrayBuffers: use queue.map instead');
    }
    return arrayOver(state.type, state.hostView);
  }

  /**
   * The same memory with another element type. Releasing either releases both.
   * @template {ArrayBufferView} [U=Uint8Array]
   * @param {ElementType<U>} type
   * @returns {SVMBuffer<U>}
   */
  as(type) {
    return reinterpret(this, type, SVMBuffer);
  }
}

/** @param {Shape<any>} shape */
function checkShape({ type: wanted, length, byteLength }) {
  const type = wanted === undefined ? undefined : checkElementType(wanted, 'type');
  if ((length === undefined) === (byteLength === undefined)) {
    throw new TypeError('Expected exactly one of the options length and byteLength');
  }
  const size =
    length === undefined
      ? checkSize(byteLength, 'byteLength')
      : checkSize(length, 'length') * elementSizeOf(type);
  lengthIn(type, size);
  return { type, byteLength: size };
}

/**
 * @param {number | Bytes | (Shape<any> & BufferOptions)} source
 * @param {BufferOptions} [options]
 * @returns {{ type?: ElementType, byteLength: number, data?: Uint8Array, options: BufferOptions }}
 */
function checkSource(source, options) {
  const isShape =
    typeof source === 'object' && source && !Array.isArray(source) && !(source instanceof Promise);
  if (typeof source !== 'number' && !isShape) {
    throw typeError(
      'a typed array, an ArrayBuffer, a byte length or { type, length }',
      'data',
      source,
    );
  }
  const given = checkOptions(options, BUFFER_OPTIONS);
  if (typeof source === 'number')
    return { byteLength: checkSize(source, 'byteLength'), options: given };
  if (isBytes(source)) {
    const data = checkBytes(source, 'data');
    return { type: arrayTypeOf(source), byteLength: data.length, data, options: given };
  }

  const shape = checkOptions(source, SHAPE_AND_BUFFER_OPTIONS);
  const all = options ? { ...shape, ...given } : shape;
  const { type, byteLength } = checkShape(all);
  return { type, byteLength, data: undefined, options: all };
}

/**
 * @param {Context} context @param {number} contextHandle
 * @param {number | Bytes | (Shape<any> & BufferOptions)} source
 * @param {BufferOptions} [moreOptions]
 * @returns {Buffer<any>}
 */
export function createBuffer(context, contextHandle, source, moreOptions) {
  const { type, byteLength, data, options } = checkSource(source, moreOptions);
  const common = checkMemoryOptions(options);
  /** @type {number} */
  let content = checkFlag(options.uninitialized, 'uninitialized')
    ? C.CONTENT_UNDEFINED
    : C.CONTENT_ZERO;
  if (data) content = C.CONTENT_COPY;
  let hostArray = 0;
  if (checkFlag(options.useHostMemory, 'useHostMemory')) {
    content = C.CONTENT_HOST_ARRAY;
    const shared = data && sharedArrays.get(data.buffer);
    hostArray = shared?.isHostArray && shared.context === context ? shared.handle : 0;
    if (!hostArray) {
      throw typeError(
        "an array from this context's createHostArray(), which nothing can take away,",
        'useHostMemory',
        source,
      );
    }
  }
  const properties = propertyWords(options.properties);
  const handle = native.createBuffer(
    words(contextHandle, common.flags, byteLength, content, hostArray, ...properties),
    data ?? NO_BYTES,
  );
  return new Buffer(new BufferState('Buffer', handle, context, byteLength, type).adopt(common));
}

/**
 * @param {Context} context @param {number} contextHandle
 * @param {Shape<any> & SVMOptions} options
 * @returns {SVMBuffer<any>}
 */
export function createSVMBuffer(context, contextHandle, options) {
  const given = checkOptions(options, [...SHAPE_OPTIONS, ...SVM_OPTIONS]);
  const { type, byteLength } = checkShape(given);
  const common = checkMemoryOptions(given);
  const atomics = checkFlag(given.atomics, 'atomics');
  const fine = checkFlag(given.fineGrained, 'fineGrained') || atomics;
  const alignment = checkSize(given.alignment ?? 0, 'alignment', 0, 2 ** 30);
  if (alignment & (alignment - 1)) throw rangeError('a power of two', 'alignment', alignment);
  const cleared = !checkFlag(given.uninitialized, 'uninitialized');
  const handle = native.createSVM(
    words(contextHandle, common.flags, byteLength, +fine, +atomics, alignment, +cleared),
  );
  return new SVMBuffer(
    new BufferState('SVMBuffer', handle, context, byteLength, type).adopt(common),
  );
}
