// What the main thread does as the process exits.
import { builtin } from './builtins.js';
import { native } from './native.js';
import { isBun } from './runtime.js';
import { setImmediate } from './tasks.js';

export function watchExit() {
  if (!builtin('node:worker_threads').isMainThread) return;
  let loopHasEnded = false;
  process.on('beforeExit', () => {
    loopHasEnded = true;
    // It runs only if a listener has given the loop more work. Bun would run it, and come back here.
    if (!isBun) setImmediate(() => (loopHasEnded = false)).unref();
  });
  process.on('exit', () => native.shutDown(!loopHasEnded));
}
