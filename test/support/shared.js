import { setUp } from './tools.js';

let shared;

/** An object that holds the suite's one context and its kernels by the time tests run. */
export function useShared() {
  const fields = {};
  before(async () => Object.assign(fields, await (shared ??= setUp())));
  return fields;
}

/** Skips a test for a capability that the device says it lacks. */
export function skipUnless(test, capability) {
  if (!capability) test.skip();
}

export const versionOf = (device) => Number(device.version.slice(7, 10));

export const isPocl = ({ platform }) => platform.name === 'Portable Computing Language';

export const hasProgramScopeVariables = ({ openclCFeatures = [] }) =>
  openclCFeatures.some(({ name }) => name.endsWith('program_scope_global_variables'));
