// Runs a scenario from processes.js, as a process or as a worker.
import { subscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import fs from 'node:fs';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import * as tools from './tools.js';

const [scenario, input] = process.argv.slice(2);

const cacheMessages = [];
subscribe('opencl-napi:cache', (message) => cacheMessages.push(message));

const startWorker = (inner, innerInput) =>
  new Worker(new URL(import.meta.url), {
    argv: [String(inner), JSON.stringify(innerInput ?? null)],
  });

const all = { ...tools, fs, once, cacheMessages, startWorker, parentPort };
const value = await new Function(`return ${scenario}`)()(all, JSON.parse(input));
if (isMainThread) console.log(JSON.stringify({ value }));
else parentPort.postMessage(value);
