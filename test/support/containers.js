// Fresh containers that share only a volume.
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { faulty } from './faulty.js';
import { freshContainer, inChild, startScenario, tempFolder } from './processes.js';

export const STORE = 'kernel void store(global int *x) { x[get_global_id(0)] = VALUE; }\n';

/** Builds a file, runs it, and reports what the cache did, and which of PoCL's functions ran. */
async function service({ cl, cacheMessages, loadedFunctions }, { file, options, locals = [1] }) {
  const warnings = [];
  process.on('warning', ({ code }) => warnings.push(code));
  const context = await cl.createContext();
  const program = await context.buildFile(file, options);
  const x = context.createBuffer(new Int32Array(8));
  for (const local of locals)
    context.queue.run(program.kernel('store'), { global: 8, local, args: [x] });
  const [value] = await context.queue.read(x);
  await cl.cache.flush();
  await new Promise(setImmediate);
  const messages = cacheMessages.filter(({ name }) => name !== 'context');
  // PoCL's entry is saved again with each function that is added, and a slow launch can add one.
  const all = [...new Set(messages.map(({ type, reason }) => reason ?? type))];
  const events = all[0] === 'hit' ? all.filter((event) => event !== 'save') : all;
  const { detail } = messages[0] ?? {};
  const functions = loadedFunctions('store');
  return { value, origin: program.origin, events, detail, warnings, functions };
}

const optionsFor = (volume, input, { env, ...more } = {}) => ({
  input,
  env: { ...mounting(volume), ...env },
  ...more,
});

export const runContainer = (...args) => inChild(service, optionsFor(...args));
export const startContainer = (...args) => startScenario(service, optionsFor(...args));

export const filesOn = (volume) =>
  readdirSync(volume, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

export function copyOf(folder) {
  const copy = tempFolder();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

export const summary = ({ value, origin, events }) => [value, origin, ...events];

/**
 * For tests of the cache's own logic: its export is instant, and PoCL keeps what it has compiled.
 */
export const quick = (faults) => ({
  env: {
    ...faulty({ portable: true, platform: 'Quick', ...faults }),
    POCL_CACHE_DIR: process.env.POCL_CACHE_DIR,
  },
});

/** The variables of a fresh container with this volume. */
export const mounting = (volume) => ({ ...freshContainer(), NODE_OPENCL_CACHE_DIR: volume });
