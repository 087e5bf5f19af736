// What the main thread does as the process exits.
import { builtin } from './builtins.js';
import { native } from './native.js';

const LAST_NODE_THAT_EXITS_SAFELY = 22;

/**
 * Memory outside the heap, as a buffer's is, can make V8's compiler threads wait for a collection.
 * On an abrupt exit Node waits for those threads and never collects, so the process would hang
 * (nodejs/node#54918). After a collection they have no need of one.
 * @param {number} externalBytes
 */
function freeCompilerThreads(externalBytes) {
  const v8 = builtin('node:v8');
  // V8 lets a heap pass its limit by half, and a large one is slow to collect.
  if (externalBytes < v8.getHeapStatistics().used_heap_size / 2) return;
  // Setting a frozen flag aborts the process.
  if (process.execArgv.some((flag) => /^--freeze.flags/.test(flag))) return;
  v8.setFlagsFromString('--expose-gc');
  builtin('node:vm').runInNewContext('gc()');
}

export function onExit() {
  if (!builtin('node:worker_threads').isMainThread) return;
  const externalBytes = native.shutDown();
  if (parseInt(process.versions.node) > LAST_NODE_THAT_EXITS_SAFELY) {
    freeCompilerThreads(externalBytes);
  }
}
