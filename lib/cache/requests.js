// Hands work to the saver (lib/saver), a process that compiles for the cache. A request is a file
// in the scratch folder, so once it is written nothing depends on this thread, or even this
// process. It is a line of JSON and then bytes, and is named ID.build or ID.KERNEL.SHAPE.
import { builtin } from '../backend/builtins.js';
import { digestOf } from '../backend/files.js';
import { native } from '../backend/native.js';
import { commandFor } from '../backend/runtime.js';
import { scratchFolder } from '../backend/scratch.js';
import { finishOf, pause, setTimeout } from '../backend/tasks.js';
import { variablesAtLoad } from '../backend/variables.js';
import { saverPath } from '../package-files.js';
import { reportSave } from './diagnostics.js';

const fs = builtin('node:fs');

/**
 * @import { Identity } from '../vendors/index.js'
 * @import { SaveResult } from './diagnostics.js'
 * @import { Draft } from './targets.js'
 * @import { Volume } from './store.js'
 *
 * @typedef {object} Order
 * @property {string} name
 * @property {Identity} device
 * @property {string} [driverFolder] Of the process that asks.
 * @property {{ volume: Volume, key: string }} [entry] Without it, the bytes are a sealed file.
 * @property {boolean} changesVolume It changes the volume, so `flush` waits for it.
 * @property {string[]} [kernelNames] For a request of a shape, whose KERNEL is an index of these.
 * @property {{ draft: Draft, builtAt: number, replaces: boolean }} [build] The bytes are its
 *   source.
 * @property {string} [requester] The thread that reports the result.
 */

// As in src/cache/saver.c.
export const DUE = 'saver/due';
export const OPTIONAL = 'saver/optional';
export const RESULTS = 'saver/results';
const WATCH_MS = 100;

const requester = `${process.hrtime.bigint()} ${Math.random()}`;
/**
 * This thread's builds, each with what to call at its end.
 * @type {Map<string, (saved: boolean) => void>}
 */
const awaited = new Map();
/** @type {Set<Promise<unknown>>} */
const underWay = new Set();
let resultsRead = 0;
let isPrepared = false;
let isWatching = false;

function prepareSaver() {
  if (isPrepared) return;
  isPrepared = true;
  const script = saverPath();
  const start = script && commandFor(script);
  if (!start) return;
  const variables = new Map([
    ...(variablesAtLoad()?.variables ?? []),
    ...Object.entries(start.variables),
  ])
    .set('NODE_OPENCL_CACHE_DIR', '')
    .set('NODE_OPENCL_TRACE', '')
    .set('NODE_OPENCL_LIBRARY', process.env.NODE_OPENCL_LIBRARY ?? '');
  const command = [...start.command, 'dispatch', scratchFolder(), process.pid];
  native.setSaver(
    Buffer.from(command.join('\0')),
    Buffer.from(Array.from(variables, (pair) => pair.join('=')).join('\0')),
  );
}

/** @param {string} program A key or a digest. @param {Order} order */
export function makeRequest(program, order) {
  prepareSaver();
  // Threads can have volumes of their own.
  const id = digestOf(`${program} ${order.entry?.volume.folder}`);
  return {
    name: `${order.changesVolume ? DUE : OPTIONAL}/${id}`,
    line: Buffer.from(`${JSON.stringify({ ...order, requester })}\n`),
  };
}

/** @param {string} path @returns {{ order: Order, bytes: Buffer }} */
export function readRequest(path) {
  const content = fs.readFileSync(path);
  const end = content.indexOf('\n');
  return { order: JSON.parse(content.toString('utf8', 0, end)), bytes: content.subarray(end + 1) };
}

/** @param {string} scratch @param {string} folder */
export function listRequests(scratch, folder) {
  try {
    return fs.readdirSync(`${scratch}/${folder}`).map((name) => `${folder}/${name}`);
  } catch {
    return [];
  }
}

/** @param {string} scratch */
function reportResults(scratch) {
  const path = `${scratch}/${RESULTS}`;
  const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size < resultsRead) resultsRead = 0;
  if (size === resultsRead) return;
  const all = fs.readFileSync(path);
  const end = all.lastIndexOf('\n') + 1;
  const lines = all.toString('utf8', resultsRead, end).split('\n').filter(Boolean);
  resultsRead = end;
  for (const line of lines) {
    /** @type {SaveResult & { requester: string, request: string, couldNotRun?: boolean }} */
    const result = JSON.parse(line);
    const end = result.couldNotRun && awaited.get(result.request);
    if (end) {
      awaited.delete(result.request);
      end(false);
    } else if (result.requester === requester) {
      reportSave(result);
    }
  }
}

/** Takes note of what the saver has done, and gives the requests that it has yet to finish. */
function attend() {
  const scratch = native.claimScratch('');
  if (!scratch) return new Set();
  const isRunning = native.saverIsRunning();
  const due = new Set(listRequests(scratch, DUE));
  reportResults(scratch);
  for (const [name, end] of awaited) {
    if (isRunning && due.has(name)) continue;
    awaited.delete(name);
    fs.rmSync(`${scratch}/${name}`, { force: true });
    end(!due.has(name));
  }
  return isRunning ? due : new Set();
}

function stopWatching() {
  isWatching = false;
  process.off('beforeExit', flushAtEnd);
}

const flushAtEnd = () => flush().then(stopWatching, stopWatching);

/** Only so that this thread can report results. The saving goes on without it. */
export function watchSaver() {
  if (isWatching) return;
  isWatching = true;
  process.on('beforeExit', flushAtEnd);
  const look = () => {
    try {
      if (attend().size > 0) return void setTimeout(look, WATCH_MS).unref();
    } catch {
      // The scratch folder is lost, which the next build will report.
    }
    stopWatching();
  };
  setTimeout(look, WATCH_MS).unref();
}

/**
 * Calls `end` with whether the saver has dealt with it. If not, no other process can do the work.
 * @param {string} key @param {Order} order @param {Uint8Array} text
 * @param {(wasHandled: boolean) => void} end
 */
export async function requestBuild(key, order, text, end) {
  const { name: stem, line } = makeRequest(key, order);
  const name = `${stem}.build`;
  const earlier = awaited.get(name);
  try {
    if (!earlier) await finishOf(native.requestOfSaver(name, line, text));
  } catch {
    return end(false);
  }
  awaited.set(name, (wasHandled) => (earlier?.(true), end(wasHandled)));
  watchSaver();
}

/**
 * Makes `flush` wait for work of this thread.
 * @template T
 * @param {Promise<T>} work
 */
export function includeInFlush(work) {
  underWay.add(work);
  return work.finally(() => underWay.delete(work));
}

export async function flush() {
  await Promise.allSettled(underWay);
  for (let left = [...attend()]; left.length > 0;) {
    await pause();
    const due = attend();
    left = left.filter((name) => due.has(name));
  }
  await Promise.allSettled(underWay);
}
