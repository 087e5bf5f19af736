// The saver: a process that runs a job for each request of the process that started it, a few at a
// time and at low priority. If that process is killed, it finishes the saves that are due.
import { builtin } from '../backend/builtins.js';
import { native } from '../backend/native.js';
import { commandFor } from '../backend/runtime.js';
import { makePrivateFolder } from '../backend/scratch.js';
import { DUE, listRequests, OPTIONAL, readRequest, RESULTS } from '../cache/requests.js';
import { keepToSize } from '../cache/store.js';

const { spawn } = builtin('node:child_process');
const { once } = builtin('node:events');
const fs = builtin('node:fs');
const os = builtin('node:os');
const { basename } = builtin('node:path');
const { setTimeout: sleep } = builtin('node:timers/promises');

/**
 * @import { ChildProcess } from 'node:child_process'
 * @import { Outcome } from './job.js'
 * @typedef {{ child?: ChildProcess, changesVolume: boolean }} Job
 */

const POLL_MS = 20;
// Another request often follows, and would pay for another start.
const LINGER_MS = 1000;
// A stalled driver must not hold a flush, or this process, for ever.
const LONGEST_JOB_MS = 30 * 60_000;
const MOST_JOBS = 8;
const BYTES_FOR_A_JOB = 2 ** 30;

/** The scratch folder and the id of the process that asks. */
let [scratch, parent] = ['', ''];
const memory = Math.min(os.freemem(), process.constrainedMemory?.() || Infinity);
const jobLimit = Math.max(
  Math.min(os.availableParallelism(), MOST_JOBS, Math.floor(memory / BYTES_FOR_A_JOB)),
  1,
);
/** By program, so that one entry has one writer. @type {Map<string, Job>} */
const running = new Map();
/** @type {Set<string>} */
const noted = new Set();

function parentIsAlive() {
  try {
    return process.ppid === Number(parent) && process.kill(process.ppid, 0);
  } catch {
    return false;
  }
}

function makeOwnFolder() {
  delete process.env.TMPDIR;
  delete process.env.TEMP;
  const folder = makePrivateFolder() ?? fs.mkdtempSync(`${scratch}/saver/job-`);
  native.holdFolder(folder);
  return folder;
}

/** @param {string[]} paths @param {Job} job @returns {Promise<Outcome>} */
async function runChild(paths, job) {
  // Whoever killed the parent may now be removing its temporary folder, and must not find new
  // files.
  const folder = parentIsAlive() ? fs.mkdtempSync(`${scratch}/saver/job-`) : makeOwnFolder();
  try {
    const [program, ...args] = commandFor(process.argv[1])?.command ?? [];
    const child = spawn(program, [...args, 'job', ...paths], {
      env: { ...process.env, TMPDIR: folder, TEMP: folder },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      timeout: LONGEST_JOB_MS,
      killSignal: 'SIGKILL',
      windowsHide: true,
    });
    job.child = child;
    /** @type {Outcome | undefined} */
    let outcome;
    child.on('message', (message) => (outcome = /** @type {Outcome} */ (message)));
    const [code, signal] = await once(child, 'close');
    // What ended this process by a signal would end the application too.
    return (
      outcome ?? {
        error: `the export ended with ${signal ?? `code ${code}`}`,
        couldNotRun: !signal,
      }
    );
  } finally {
    native.removeFolder(folder);
  }
}

/** @param {string[]} requests @param {Job} job */
async function serve(requests, job) {
  const start = performance.now();
  const paths = requests.map((name) => `${scratch}/${name}`);
  try {
    const { name, entry, build, requester } = readRequest(paths[0]).order;
    /** @type {Outcome} */
    const outcome = await runChild(paths, job).catch((error) => ({
      error: error.message,
      couldNotRun: true,
    }));
    if (entry && outcome.byteLength)
      await keepToSize(entry.volume, outcome.byteLength).catch(() => {});
    if ((!outcome.byteLength && !outcome.error) || !parentIsAlive()) return;
    const result = {
      ...outcome,
      requester,
      request: requests[0],
      name,
      key: entry?.key,
      matters: Boolean(build),
      durationMs: performance.now() - start,
    };
    fs.appendFileSync(`${scratch}/${RESULTS}`, `${JSON.stringify(result)}\n`);
  } catch {
    // A cleaner has emptied the scratch folder, and with it the way to tell anyone.
  } finally {
    for (const path of paths) fs.rmSync(path, { force: true });
  }
}

/** @param {string[]} requests */
function startJobs(requests) {
  // A program's shapes wait for its entry.
  const buildsFirst = requests.toSorted((a, b) => +b.endsWith('.build') - +a.endsWith('.build'));
  for (const request of buildsFirst) {
    const [id, part] = basename(request).split('.');
    if (running.size >= jobLimit) return;
    if (running.has(id)) continue;
    const together = requests.filter(
      (other) => other === request || basename(other).startsWith(`${id}.${part}.`),
    );
    const job = { changesVolume: request.startsWith(DUE) };
    running.set(id, job);
    serve(together, job).finally(() => running.delete(id));
  }
}

/**
 * Tells the next process that starts on these volumes that entries are about to land.
 * @param {string[]} requests
 */
function holdVolumes(requests) {
  for (const request of requests.filter((name) => name.endsWith('.build') && !noted.has(name))) {
    const folder = readRequest(`${scratch}/${request}`).order.entry?.volume.folder ?? '';
    if (!noted.has(folder)) native.holdFolder(folder);
    noted.add(request).add(folder);
  }
}

/** @param {string[]} args */
export async function dispatch(args) {
  [scratch, parent] = args;
  native.holdFolder(scratch);
  os.setPriority(Math.max(os.getPriority(), os.constants.priority.PRIORITY_BELOW_NORMAL));
  for (let busyAt = performance.now(); ; await sleep(POLL_MS)) {
    const isOrphan = !parentIsAlive();
    const due = listRequests(scratch, DUE);
    const requests = isOrphan ? due : [...due, ...listRequests(scratch, OPTIONAL)];
    if (isOrphan) {
      holdVolumes(due);
      for (const { child, changesVolume } of running.values())
        if (!changesVolume) child?.kill('SIGKILL');
    }
    startJobs(requests);
    if (running.size > 0) {
      busyAt = performance.now();
    } else if (isOrphan) {
      native.removeFolder(scratch);
      break;
    } else if (performance.now() - busyAt > LINGER_MS) {
      break;
    }
  }
}
