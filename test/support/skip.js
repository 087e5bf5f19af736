// Lets a helper skip the test that calls it.
let current;

export const noteTest = (test) => (current = test);

export function skipCurrent() {
  current.skip();
}
