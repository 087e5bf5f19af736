// Any driver without a module. Only its binary is cached, and loaded as the specification says.

// Of AMD's ROCm, Mesa and clvk, none of which has been run with the cache.
const OPTION_VARIABLES = [
  'AMD_OCL_BUILD_OPTIONS',
  'AMD_OCL_BUILD_OPTIONS_APPEND',
  'CLOVER_EXTRA_BUILD_OPTIONS',
  'CLOVER_EXTRA_COMPILE_OPTIONS',
  'CLVK_CLSPV_OPTIONS',
];
const VARIABLES = [
  'AMD_COMGR_DRIVER_OPTIONS_APPEND',
  'AMD_OCL_LINK_OPTIONS',
  'AMD_OCL_LINK_OPTIONS_APPEND',
  'CLOVER_EXTRA_LINK_OPTIONS',
  'GPU_ENABLE_WAVE32_MODE',
  'GPU_ENABLE_WGP_MODE',
  'HSA_OVERRIDE_GFX_VERSION',
  'RUSTICL_CL_VERSION',
  'RUSTICL_DEBUG',
  'RUSTICL_FEATURES',
];

/**
 * It may wrap one of the known drivers, so their variables count too.
 * @param {import('./index.js').Vendor[]} known
 * @returns {import('./index.js').Vendor}
 */
export const unlisted = (known) => ({
  platform: /^/,
  variables: [...known.flatMap((vendor) => vendor.variables), ...VARIABLES],
  optionVariables: [...known.flatMap((vendor) => vendor.optionVariables), ...OPTION_VARIABLES],
});
