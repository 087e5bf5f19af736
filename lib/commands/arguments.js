// Converts a kernel's arguments. Each parameter's type is resolved once, into a function.
import {
  checkBytes,
  isBytes,
  quoted,
  rangeError,
  typeError,
  withArticle,
} from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { scalarOf } from '../backend/element-types.js';
import { peekState, stateOf } from '../backend/resource.js';
import { LocalMemory, spell, TypedValue, valueTypeNamed, writeValue } from '../backend/values.js';
import { isImageType } from '../compile/signatures.js';
import { BufferState, ImageState, PipeState } from '../state/memory.js';
import { QueueState } from '../state/queue.js';
import { SamplerState } from '../state/sampler.js';

/**
 * @import { Parameter } from '../compile/signatures.js'
 * @import { Scalar } from '../backend/element-types.js'
 * @import { State } from '../backend/resource.js'
 * @import { ValueType } from '../backend/values.js'
 * @import { Packet } from './packet.js'
 * @typedef {(packet: Packet, value: unknown) => void} Binder
 * @typedef {{ scalar?: Scalar, byteLength?: number }} Pointee What is known of a pointer's elements.
 */

/** @param {Packet} packet @param {Uint8Array} bytes */
function addBytes(packet, bytes) {
  const offset = packet.addValue(bytes.length);
  packet.bytes.set(bytes, offset);
}

/** @param {ValueType} type @param {string} label @returns {Binder} */
const valueBinder = (type, label) => (packet, value) => {
  const offset = packet.addValue(type.size);
  writeValue(type, packet.view, offset, value, label);
};

/**
 * Whether an enum is signed is the compiler's choice, which a caller need not know.
 * @param {Binder} bind @returns {Binder}
 */
const enumBinder = (bind) => (packet, value) =>
  value instanceof TypedValue && /^u?int$/.test(value.type)
    ? addBytes(packet, value.bytes)
    : bind(packet, value);

/** @param {number} expected @param {string} label @param {string} given @param {number} size */
const otherSizeError = (expected, label, given, size) =>
  new TypeError(
    `Expected a type of ${expected} bytes for ${label} but received ${given}, which has ${size} bytes`,
  );

/**
 * For a struct, or a type that could not be learnt.
 * @param {string} label @param {string} expected
 * @param {number} [byteLength] Without it, the size is left for the driver to check.
 * @returns {Binder}
 */
const opaqueBinder = (label, expected, byteLength) => (packet, value) => {
  if (!(value instanceof TypedValue) && !isBytes(value)) throw typeError(expected, label, value);
  const bytes = value instanceof TypedValue ? value.bytes : checkBytes(value, label);
  if (byteLength && bytes.length !== byteLength) {
    if (value instanceof TypedValue)
      throw otherSizeError(byteLength, label, spell(value), bytes.length);
    throw rangeError(`${byteLength} bytes`, label, bytes.length);
  }
  addBytes(packet, bytes);
};

/** @param {string} why */
const typedValueSince = (why) =>
  `a typed value such as cl.float(2) or cl.int(2), or a struct's bytes, since ${why},`;

/**
 * Bytes can be anything, and halves are mostly kept in 16-bit integers.
 * @param {Scalar} held
 * @param {Scalar} wanted
 */
const canHold = (held, wanted) =>
  held === wanted ||
  held.size === 1 ||
  (held.size === wanted.size && !held.isFloat && (!wanted.isFloat || wanted.name === 'half'));

/**
 * @param {BufferState} buffer @param {Pointee} pointee @param {string} label
 */
function checkElements({ type, kind, label: name }, { scalar, byteLength }, label) {
  const given = () => `${withArticle(kind)}${quoted(name)} of ${type?.name}`;
  if (typeof type === 'object' && byteLength && type.byteLength !== byteLength)
    throw otherSizeError(byteLength, label, given(), type.byteLength);
  if (scalar && !canHold(scalarOf(type), scalar)) {
    throw new TypeError(
      `Expected a buffer of ${scalar.name} for ${label} but received ${given()}. If that is meant, pass buffer.as(${scalar.arrayName})`,
    );
  }
}

/** @param {Pointee} pointee @param {string} label @param {boolean} [isConst] @returns {Binder} */
function pointerBinder(pointee, label, isConst) {
  /** @type {unknown} */
  let acceptedType;
  return (packet, value) => {
    if (value === null) return void packet.add(C.ARGUMENT_POINTER).add(0);
    const buffer = stateOf(value, BufferState, label);
    const { handle, type } = buffer;
    if (type !== acceptedType) checkElements(buffer, pointee, label);
    acceptedType = type;
    packet.add(C.ARGUMENT_POINTER + (isConst ? C.ARGUMENT_IS_CONST : 0)).add(handle);
  };
}

/** @param {string} label @returns {Binder} */
const localBinder = (label) => (packet, value) => {
  if (!(value instanceof LocalMemory)) throw typeError('cl.local(byteLength)', label, value);
  packet.add(C.ARGUMENT_LOCAL).add(value.byteLength);
};

/**
 * @param {number} kind
 * @param {new (...args: any[]) => State} Class
 * @param {string} label
 * @returns {Binder}
 */
const objectBinder = (kind, Class, label) => (packet, value) =>
  void packet.add(kind).add(stateOf(value, Class, label).handle);

/** @param {Parameter} parameter @param {string} label @returns {Binder} */
function imageBinder({ type, access }, label) {
  const shape = /^image(\dd(?:_array|_buffer)?)_t$/.exec(type)?.[1].replace('_', '-');
  return (packet, value) => {
    const image = stateOf(value, ImageState, label);
    if (shape && image.shape !== shape) {
      throw new TypeError(
        `Expected a ${shape} Image for ${label} but received a ${image.shape} one`,
      );
    }
    if (access && image.access !== 'readwrite' && image.access !== access) {
      throw new TypeError(
        `Expected an Image with '${access}' access for ${label} but it has '${image.access}'`,
      );
    }
    packet.add(C.ARGUMENT_IMAGE + (access === 'read' ? C.ARGUMENT_IS_CONST : 0)).add(image.handle);
  };
}

/** @param {Parameter} parameter @param {string} kernelName @returns {Binder} */
export function binderFor(parameter, kernelName) {
  const { name, type, baseType, addressSpace, access, qualifiers, byteLength } = parameter;
  const label = `argument '${name}' (${type}) of ${kernelName}`;
  if (qualifiers.includes('pipe')) return objectBinder(C.ARGUMENT_PIPE, PipeState, label);
  if (access || isImageType(type)) return imageBinder(parameter, label);
  if (type === 'sampler_t') return objectBinder(C.ARGUMENT_SAMPLER, SamplerState, label);
  if (type === 'queue_t') return objectBinder(C.ARGUMENT_QUEUE, QueueState, label);
  if (addressSpace === 'local') return localBinder(label);
  if (addressSpace !== 'private') {
    const isConst = addressSpace === 'constant' || qualifiers.includes('const');
    const scalar = valueTypeNamed(baseType?.slice(0, -1) ?? '')?.scalar;
    return pointerBinder({ scalar, byteLength: parameter.elementByteLength }, label, isConst);
  }
  const known = valueTypeNamed(baseType ?? '');
  if (known)
    return parameter.isEnum ? enumBinder(valueBinder(known, label)) : valueBinder(known, label);
  const expected = baseType
    ? "what a cl.struct()'s of() gives, or the struct's bytes,"
    : typedValueSince(`what ${type} stands for could not be learnt`);
  return opaqueBinder(label, expected, byteLength);
}

/**
 * For a kernel without a signature, where each argument speaks for itself.
 * @param {number} index
 * @param {string} kernelName
 * @returns {Binder}
 */
export function untypedBinder(index, kernelName) {
  const label = `argument ${index} of ${kernelName}`;
  /** @type {Record<string, Binder>} */
  const byKind = {
    Buffer: pointerBinder({}, label),
    SVMBuffer: pointerBinder({}, label),
    Image: objectBinder(C.ARGUMENT_IMAGE, ImageState, label),
    Sampler: objectBinder(C.ARGUMENT_SAMPLER, SamplerState, label),
    Pipe: objectBinder(C.ARGUMENT_PIPE, PipeState, label),
    CommandQueue: objectBinder(C.ARGUMENT_QUEUE, QueueState, label),
  };
  const local = localBinder(label);
  const opaque = opaqueBinder(
    label,
    typedValueSince('the binary has no signature, unless you give `signatures`'),
  );
  return (packet, value) => {
    const kind = value === null ? 'Buffer' : (peekState(value)?.kind ?? '');
    (value instanceof LocalMemory ? local : (byKind[kind] ?? opaque))(packet, value);
  };
}
