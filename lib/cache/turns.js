// Lets the threads of a process save one entry in turn. Processes need no such thing: their writes
// are atomic.
import { builtin } from '../runtime/builtins.js';
import { native } from '../runtime/native.js';

const { setTimeout } = builtin('node:timers');

const POLL_MS = 20;
// The thread whose turn it is may be blocked, even in a wait for this one.
const PATIENCE_MS = 60_000;

/**
 * @template T
 * @param {string} name @param {() => Promise<T>} work
 */
export async function inTurn(name, work) {
  let turn = native.tryTurn(name);
  for (let waited = 0; !turn && waited < PATIENCE_MS; waited += POLL_MS) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    turn = native.tryTurn(name);
  }
  try {
    return await work();
  } finally {
    native.release(turn ?? 0);
  }
}
