// Writes NODE_OPENCL_TRACE in the Trace Event format. The addon has the file, which all threads share.
import { builtin } from './builtins.js';
import { native } from './native.js';

/**
 * @typedef {object} Span Times are in microseconds.
 * @property {string} name
 * @property {string} category
 * @property {number} start
 * @property {number} end
 * @property {Record<string, unknown>} [details]
 */

const path =
  process.env.NODE_OPENCL_TRACE && builtin('node:path').resolve(process.env.NODE_OPENCL_TRACE);
export const isTracing = Boolean(path);

// Not the ones that fake timers put in their place later.
const { bigint: nanoseconds } = process.hrtime;
const done = Promise.resolve();
const MOST_NAME_LENGTH = 1000;

/** A clock that all threads and processes share. */
export const traceTime = () => Number(nanoseconds() / 10n) / 100;

/** @type {string[]} */
let unwritten = [];
/** @type {boolean | undefined} */
let isOpen;

/** @param {string} problem */
const warn = (problem) =>
  process.emitWarning(`The trace cannot be written to ${path}: ${problem}`, {
    code: 'OPENCL_TRACE_UNWRITABLE',
  });

function open() {
  const file = String(path).replaceAll('%p', String(process.pid));
  const problem = native.openTrace(
    file,
    JSON.stringify(nameEvent('process_name', 0, process.title)),
  );
  if (problem) warn(problem);
  process.on('exit', flush);
  return !problem;
}

function flush() {
  const text = unwritten.join('');
  unwritten = [];
  const problem = isOpen && text && native.addToTrace(text);
  if (!problem) return;
  isOpen = false;
  warn(problem);
}

/** It reaches the file before any code that awaits what it tells of. @param {object} event */
function add(event) {
  if (!(isOpen ??= open())) return;
  if (unwritten.push(`,\n${JSON.stringify(event)}`) === 1) done.then(flush);
}

/** @param {string} kind @param {number} tid @param {string} name */
const nameEvent = (kind, tid, name) => ({
  ph: 'M',
  name: kind,
  pid: process.pid,
  tid,
  args: { name },
});

/** Spans of one row may not overlap, so a track has as many rows as it needs. */
export class Track {
  /** @type {{ id: number, end: number }[]} */
  #rows = [];

  /** @param {() => string} name */
  constructor(name, mostRows = 64) {
    this.mostRows = mostRows;
    this.name = name;
  }

  /** When the last span so far ended. */
  get end() {
    return Math.max(...this.#rows.map(({ end }) => end));
  }

  #addRow() {
    const row = { id: native.newTraceRow(), end: 0 };
    const { threadId } = builtin('node:worker_threads');
    const count = this.#rows.push(row);
    const name = `${this.name()}${threadId ? ` in worker ${threadId}` : ''}${count > 1 ? ` (${count})` : ''}`;
    add(nameEvent('thread_name', row.id, name));
    return row;
  }

  /** A span that finds no room starts late, and keeps its length. @param {Span} span */
  add({ name, category, start, end, details }) {
    const rows = this.#rows;
    const row =
      rows.find((one) => one.end <= start) ??
      (rows.length < this.mostRows
        ? this.#addRow()
        : rows.reduce((a, b) => (a.end < b.end ? a : b)));
    const [ts, dur] = [Math.max(start, row.end), end - start].map((time) =>
      Number(time.toFixed(3)),
    );
    // An instant may lie within a span that is reported later.
    if (dur > 0) row.end = ts + dur;
    add({
      ph: 'X',
      name: name.slice(0, MOST_NAME_LENGTH),
      cat: category,
      pid: process.pid,
      tid: row.id,
      ts,
      dur,
      args: details,
    });
  }
}
