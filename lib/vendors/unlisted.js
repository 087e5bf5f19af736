// Any driver without a module. Only its binary is cached, and loaded as the specification says.

// Of Mesa's Clover and of clvk, neither of which has been run.
const OPTION_VARIABLES = [
  'CLOVER_EXTRA_BUILD_OPTIONS',
  'CLOVER_EXTRA_COMPILE_OPTIONS',
  'CLVK_CLSPV_OPTIONS',
];
const VARIABLES = ['CLOVER_EXTRA_LINK_OPTIONS'];

/**
 * It may wrap one of the known drivers, so their variables count too.
 * @param {import('./index.js').Vendor[]} known
 * @returns {import('./index.js').Vendor}
 */
export const unlisted = (known) => ({
  platform: /^/,
  variables: [...new Set(known.flatMap((vendor) => vendor.variables)), ...VARIABLES],
  optionVariables: [
    ...new Set(known.flatMap((vendor) => vendor.optionVariables)),
    ...OPTION_VARIABLES,
  ],
});
