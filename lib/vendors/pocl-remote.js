// PoCL's client for devices on other machines. The daemon compiles, and keeps its own cache.
import { pocl } from './pocl.js';

/** @type {import('./index.js').Vendor} */
export const poclRemote = {
  platform: pocl.platform,
  version: /\bpocl-remote\b/,
  variables: pocl.variables,
  optionVariables: pocl.optionVariables,
  addedToKernelNames: pocl.addedToKernelNames,
  linkDropsArgumentInfo: true,
  isRemote: true,
  broken: ['specialization constants', 'libraries', 'linking binaries'],
};
