// Checks of a spec's and a call's plain values.

/** @param {unknown} value */
const describe = (value) =>
  typeof value === 'string'
    ? `'${value}'`
    : Object(value) === value
      ? `a ${Object(value).constructor?.name}`
      : String(value);

/** @param {string} expected @param {string} name @param {unknown} value @param {ErrorConstructor} [Kind] */
export const mismatch = (expected, name, value, Kind = TypeError) =>
  new Kind(`Expected ${expected} for ${name} but received ${describe(value)}`);

/** @template {object} T @param {T} given @param {string[]} names @param {string} what */
export function checkNames(given, names, what) {
  if (typeof given !== 'object' || !given || Array.isArray(given))
    throw mismatch('an object', `the ${what}s`, given);
  for (const name in given) {
    if (!names.includes(name))
      throw new TypeError(`Unknown ${what} '${name}'. The ${what}s here are: ${names.join(', ')}`);
  }
  return given;
}

/** @param {unknown} value @param {string} name */
export function checkCount(value, name, least = 0, most = Number.MAX_SAFE_INTEGER) {
  if (typeof value !== 'number') throw mismatch('a number', name, value);
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw mismatch(`a whole number from ${least} to ${most}`, name, value, RangeError);
}

/** @param {unknown} value @param {string} name */
export function checkCode(value, name) {
  if (typeof value !== 'string') throw mismatch('a string of OpenCL C', name, value);
  return value;
}

/** As a macro's value. @param {unknown} value @param {string} name */
export function checkSwitch(value, name) {
  if (value !== undefined && typeof value !== 'boolean') throw mismatch('a boolean', name, value);
  return value ? 1 : 0;
}
