// Oclgrind interprets its binary, which is LLVM bitcode, so it compiles nothing late.

const TAKES_VALUE = /^-(?:i[a-z]+|[UxX]\w*|mllvm)$/;

/** @type {import('./index.js').Vendor} */
export const oclgrind = {
  platform: /^Oclgrind$/,
  // In its interactive mode it does not optimize.
  variables: ['OCLGRIND_DISABLE_PCH', 'OCLGRIND_INTERACTIVE', 'OCLGRIND_PCH_DIR'],
  optionVariables: ['OCLGRIND_BUILD_OPTIONS'],
  quotesSourceLines: true,
  // Its compiler takes a word that is no option for one more source file.
  crashingFlagIn: (flags) =>
    flags.find((flag, at) => !/^"?[-@]/.test(flag) && !TAKES_VALUE.test(flags[at - 1])),
};
