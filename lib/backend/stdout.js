import { native } from './native.js';

/** Has the addon make stdout blocking at each launch. See src/process/stdout.h. */
export function expectPrintf() {
  // Node sets stdout up at its first use, which would undo that while a kernel is printing.
  void process.stdout;
  native.expectPrintf();
}
