// Names that users give to objects and commands, for errors, console.log and traces.
import { isError, quoted, typeError } from './checks.js';
import { CLError } from './errors.js';

/** @typedef {{ label?: string }} LabelOptions */

/** @param {unknown} label */
export function checkLabel(label = '') {
  if (typeof label !== 'string') throw typeError('a string', 'label', label);
  return label;
}

/**
 * Adds to one of the package's own errors which labelled things it is about.
 * @param {unknown} error @param {[noun: string, label: unknown][]} things
 */
export function withLabels(error, things) {
  const named = things.flatMap(([noun, label]) =>
    label && typeof label === 'string' ? noun + quoted(label) : [],
  );
  const isOwn = [CLError, TypeError, RangeError].some((Class) => error instanceof Class);
  if (named.length === 0 || !isOwn || !isError(error)) return error;
  const [first] = error.message.split('\n', 1);
  /** @param {string} text */
  const mend = (text) => text.replace(first, () => `${first} (${named.join(', ')})`);
  Reflect.set(error, 'stack', mend(String(error.stack)));
  Reflect.set(error, 'message', mend(error.message));
  return error;
}

/**
 * Makes an object, or throws an error that has its label.
 * @template T
 * @param {string} noun @param {unknown} label @param {() => T} make
 */
export function makeLabelled(noun, label, make) {
  try {
    return make();
  } catch (error) {
    throw withLabels(error, [[noun, label]]);
  }
}
