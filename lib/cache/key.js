// All that can change what a build gives, and the key that is made of it.
import { isError } from '../backend/checks.js';
import { digestOf } from '../backend/files.js';
import { currentVariables, variablesAtLoad } from '../backend/variables.js';

/**
 * @import { SourceBuild } from '../compile/source-build.js'
 * @import { Sources } from '../compile/sources.js'
 * @import { BuildDevice, Identity, Vendor } from '../vendors/index.js'
 *
 * @typedef {object} Inputs Digests, which an entry keeps so that a miss can say what has changed.
 * @property {string} source
 * @property {string} includes Of which include leads to which header.
 * @property {string} extensions
 * @property {Record<string, string>} headers
 * @property {Record<string, string>} defines
 * @property {Record<string, string>} variables
 */

// Raise it when the same inputs come to give the compiler other text.
const KEY_VERSION = 2;

/** @param {unknown[]} parts */
export const digestOfAll = (...parts) => digestOf(JSON.stringify(parts));

/**
 * One digest for each name, in the order of the names.
 * @param {[string, string][]} pairs
 */
function digestsByName(pairs) {
  /** @type {Map<string, string>} */
  const digests = new Map();
  for (const [name, digest] of pairs) {
    digests.set(name, digests.has(name) ? digestOfAll(digests.get(name), digest) : digest);
  }
  return Object.fromEntries([...digests].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** @param {Vendor} vendor */
const namesOf = ({ variables, optionVariables }) => [...variables, ...optionVariables];

/** @param {Vendor} vendor */
function variablesOf(vendor) {
  const variables = variablesAtLoad()?.variables;
  const given = namesOf(vendor).filter((name) => variables?.has(name));
  return digestsByName(given.map((name) => [name, digestOfAll(name, variables?.get(name))]));
}

/**
 * Some drivers read a variable as they load, and some at each build.
 * @param {Vendor} vendor
 */
export function whyVariablesForbidCaching(vendor) {
  const [now, then] = [currentVariables(), variablesAtLoad()?.variables];
  const changed = namesOf(vendor).find((name) => now.get(name) !== then?.get(name));
  return changed && `${changed} changed after the driver was loaded`;
}

/**
 * @param {Pick<SourceBuild, 'request'>} build @param {Sources} sources
 * @param {Pick<BuildDevice, 'vendor' | 'extensions'>} device
 * @returns {Inputs}
 */
export function inputsOf({ request }, { files }, device) {
  const [, source, ...headers] = files;
  const includes = files.map(({ name, digest, choices }) => [
    ...[name, digest],
    [...choices.values()].map((all) =>
      all.map(({ found }) => (isError(found) ? 'unreadable' : found?.index)),
    ),
  ]);
  return {
    source: source.digest,
    includes: digestOfAll(includes),
    extensions: digestOfAll(device.extensions),
    headers: digestsByName(headers.map(({ name, digest }) => [name, digest])),
    defines: digestsByName(request.defines.map(({ name, line }) => [name, digestOf(line)])),
    variables: variablesOf(device.vendor),
  };
}

/**
 * It ends in a little of the source's digest and of the name's, so that a miss can find a program's
 * other entries without opening all.
 * @param {SourceBuild} build @param {Inputs} inputs @param {BuildDevice} device
 */
export const keyOf = ({ source, request }, inputs, { identity }) =>
  digestOfAll(KEY_VERSION, identity, request.flags, inputs).slice(0, 56) +
  inputs.source.slice(0, 4) +
  digestOf(source.name).slice(0, 4);

/** @param {string} key @param {string} other @param {'name' | 'source'} what */
export const mayShare = (key, other, what) => other.endsWith(key.slice(what === 'name' ? -4 : -8));

/** @param {BuildDevice} device */
export const contextKeyOf = ({ identity, vendor }) =>
  digestOfAll(KEY_VERSION, identity, variablesOf(vendor), 'context');

/** @param {Identity} identity @param {Identity} other */
export const isSameDevice = (identity, other) =>
  Object.entries(identity).every(([field, value]) => Reflect.get(other, field) === value);

/** @param {Identity} identity */
export const describeDevice = ({ name, platform, platformVersion, driverVersion }) =>
  `${name} (driver ${driverVersion}; ${platform}, ${platformVersion})`;
