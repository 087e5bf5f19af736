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

export const isWindows = process.platform === 'win32';

export const versionOf = (device) => Number(device.version.slice(7, 10));

/** @param owner A device or a context. */
export const isRemote = (owner) => (owner.device ?? owner).version.includes('pocl-remote');

/** PoCL in this process. */
export const isPocl = (owner) =>
  owner.platform.name === 'Portable Computing Language' && !isRemote(owner);

export const isMesa = ({ platform }) => platform.name === 'rusticl';

export const isIntel = ({ platform }) => platform.name.startsWith('Intel');

export const hasProgramScopeVariables = ({ openclCFeatures = [] }) =>
  openclCFeatures.some(({ name }) => name.endsWith('program_scope_global_variables'));
