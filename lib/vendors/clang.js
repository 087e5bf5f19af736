// For drivers that pass a build's options to Clang unchecked.

const TAKES_VALUE = /^-(?:i[a-z]+|[UxX]\w*|mllvm)$/;

/**
 * It takes a word that is no option for one more source file, and the driver crashes.
 * @param {readonly string[]} flags
 */
export const strayWordIn = (flags) =>
  flags.find((flag, at) => !/^"?[-@]/.test(flag) && !TAKES_VALUE.test(flags[at - 1]));
