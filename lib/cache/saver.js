// Decides when to save: soon after the first result, and at the latest when the program ends.
import { Command } from '../commands/enqueue.js';
import { builtin } from '../runtime/builtins.js';
import { cacheDir } from '../runtime/settings.js';
import { pendingTasks } from '../runtime/tasks.js';
import { startReport } from './diagnostics.js';

const { setTimeout } = builtin('node:timers');

/**
 * @typedef {object} Save
 * @property {string} name
 * @property {() => Promise<string[]>} write Gives the keys that it wrote.
 * @property {boolean} [matters] Without it the next start compiles again, which is worth a warning.
 * @property {boolean} [awaitsFirstResult]
 */

const DELAY_MS = 1000;
// A busy process is never idle, and a program may never be launched.
const MOST_DELAYS = 30;

/** Each with the number of times that it has been put off. @type {Map<Save, number>} */
const due = new Map();
/** @type {Set<Promise<unknown>>} */
const building = new Set();
let writing = Promise.resolve();
let timerSet = false;
let exitHooked = false;
let warned = false;

/** @param {Save} save */
async function write(save) {
  const { name, matters } = save;
  const report = startReport(name);
  try {
    for (const key of await save.write()) report({ type: 'save', key });
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    report({ type: 'error', detail: message });
    if (warned || !matters) return;
    warned = true;
    process.emitWarning(
      `Compiled kernels cannot be saved in ${cacheDir()}, so the next start will compile them again (${message})`,
      { code: 'OPENCL_CACHE_UNWRITABLE' },
    );
  }
}

/**
 * One at a time, since an export can take a core and much memory.
 * @param {Save} save
 */
function start(save) {
  due.delete(save);
  writing = writing.then(() => write(save));
}

function onTimer() {
  timerSet = false;
  const busy = pendingTasks().length > 0;
  for (const [save, delays] of due) {
    if (save.awaitsFirstResult && busy && delays < MOST_DELAYS) due.set(save, delays + 1);
    else start(save);
  }
  if (due.size > 0) setTimer();
}

function setTimer() {
  if (!timerSet) setTimeout(onTimer, DELAY_MS).unref();
  timerSet = true;
}

function startAll() {
  for (const save of due.keys()) start(save);
  return writing;
}

/** @param {Save} save */
export function saveSoon(save) {
  if (due.has(save)) return;
  due.set(save, 0);
  setTimer();
  if (!exitHooked) process.on('beforeExit', startAll);
  exitHooked = true;
}

/**
 * Makes `flush` wait for a build.
 * @template T
 * @param {Promise<T>} build
 */
export function includeInFlush(build) {
  building.add(build);
  return build.finally(() => building.delete(build));
}

export async function flush() {
  // Waiting on the commands' own promises would count as handling their failures.
  const launches = pendingTasks().filter(
    (task) => task instanceof Command && task.type === 'run' && task.onEnd,
  );
  const ended = /** @type {Command[]} */ (launches).map(
    (launch) =>
      new Promise((resolve) => {
        const { onEnd } = launch;
        launch.onEnd = () => resolve(onEnd?.());
      }),
  );
  await Promise.allSettled([...building, ...ended]);
  await startAll();
}
