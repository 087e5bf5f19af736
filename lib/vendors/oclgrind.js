// Oclgrind interprets its binary, which is LLVM bitcode, so it compiles nothing late.
import { strayWordIn } from './clang.js';

/** @type {import('./index.js').Vendor} */
export const oclgrind = {
  platform: /^Oclgrind$/,
  // In its interactive mode it does not optimize.
  variables: ['OCLGRIND_DISABLE_PCH', 'OCLGRIND_INTERACTIVE', 'OCLGRIND_PCH_DIR'],
  optionVariables: ['OCLGRIND_BUILD_OPTIONS'],
  quotesSourceLines: true,
  crashingFlagIn: strayWordIn,
};
