import { builtin } from './builtins.js';
import { checkSize, quoted, typeError, withArticle } from './checks.js';
import { releasedError } from './errors.js';
import { ifKnown, queryBytes } from './info.js';
import { checkLabel } from './labels.js';
import { native } from './native.js';

/**
 * What the package knows of an object. Each class extends it with fields of its own.
 */
export class State {
  /** The properties that `console.log` shows. @type {string[]} */
  static shown = [];

  released = false;
  label = '';

  /** @param {string} kind The class's name. @param {number} handle */
  constructor(kind, handle) {
    this.kind = kind;
    this.handle = handle;
  }

  /**
   * Ties the handle to the object's lifetime.
   * @param {object} owner
   */
  attach(owner) {
    if (this.handle) native.adopt(this.handle, owner);
  }

  release() {
    this.released = true;
    native.release(this.handle);
  }
}

/** @type {(value: unknown) => State | undefined} */
let peek;

const UNCLONEABLE = Symbol('An OpenCL object, which belongs to the thread that made it,');

/** The base of every OpenCL object. */
export class Resource {
  #state;
  /**
   * Without it, `postMessage` and `structuredClone` would silently give an empty object.
   * @private
   */
  uncloneable = UNCLONEABLE;

  static {
    peek = (value) =>
      typeof value === 'object' && value !== null && #state in value ? value.#state : undefined;
  }

  /** @param {State} state Only the package can make one. */
  constructor(state) {
    if (!(state instanceof State)) {
      throw new TypeError(`${new.target.name} cannot be constructed; its owner creates it`);
    }
    this.#state = state;
    state.attach(this);
  }

  get released() {
    return this.#state.released;
  }

  /** What errors, `console.log` and traces call it. */
  get label() {
    return stateOf(this, State).label;
  }

  set label(label) {
    stateOf(this, State).label = checkLabel(label);
  }

  /** Frees the object now, or as soon as commands in flight are done with it. */
  release() {
    if (!this.#state.released) this.#state.release();
  }

  [Symbol.dispose]() {
    this.release();
  }

  /**
   * The raw bytes of any info query, a vendor's included.
   * @param {number} code
   */
  getInfo(code) {
    checkSize(code, 'code', 0, 0xffffffff);
    return queryBytes(stateOf(this, State, 'this').handle, code);
  }
}

Object.defineProperty(Resource.prototype, Symbol.for('nodejs.util.inspect.custom'), {
  /** @this {Record<string, unknown>} @param {number} depth @param {object} options */
  value(depth, options) {
    const state = peek(this);
    if (!state) return this;
    const title = state.kind + quoted(state.label);
    if (state.released) return `${title} <released>`;
    if (depth < 0) return `[${title}]`;
    const entries = /** @type {typeof State} */ (state.constructor).shown.map((name) => [
      name,
      this[name],
    ]);
    const properties = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    return `${title} ${builtin('node:util').inspect(properties, { ...options, depth })}`;
  },
});

/**
 * The state of one of this package's objects, released or not.
 * @param {unknown} value
 */
export const peekState = (value) => peek(value);

/**
 * The state of a live object of the given class.
 * @template {State} S
 * @param {unknown} value
 * @param {new (...args: any[]) => S} Class
 * @param {string} [name]
 * @returns {S}
 */
export function stateOf(value, Class, name = 'this') {
  const state = peek(value);
  if (!(state instanceof Class)) throw wrongObject(value, Class, name);
  if (state.released) throw releasedError(state.kind + quoted(state.label));
  return state;
}

/** @param {unknown} value @param {Function} Class @param {string} name */
function wrongObject(value, Class, name) {
  const expected = 'expected' in Class ? String(Class.expected) : Class.name.replace(/State$/, '');
  const error = typeError(withArticle(expected || 'OpenCL object'), name, value);
  if (!peek(value) && typeof value === 'object' && value && Symbol.dispose in value) {
    error.message += ' that this copy of opencl-napi did not create';
  }
  return error;
}

/**
 * Asks the driver about an object.
 * @template T
 * @param {unknown} object
 * @param {number} code
 * @param {(bytes: ArrayBuffer) => T} decode
 */
export const info = (object, code, decode) =>
  decode(queryBytes(stateOf(object, State).handle, code));

/**
 * The same, but undefined where the driver is too old to know the query.
 * @template T
 * @param {unknown} object
 * @param {number} code
 * @param {(bytes: ArrayBuffer) => T} decode
 */
export function optionalInfo(object, code, decode) {
  const { handle } = stateOf(object, State);
  return ifKnown(() => decode(queryBytes(handle, code)));
}
