// Fresh containers that share only a volume.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { freshContainer, inChild, startScenario } from './processes.js';

export const STORE = 'kernel void store(global int *x) { x[get_global_id(0)] = VALUE; }\n';

/** Builds a file, runs it, and reports what the cache did. */
async function service({ cl, fs, cacheMessages }, { file, options, locals = [1] }) {
  const warnings = [];
  process.on('warning', ({ code }) => warnings.push(code));
  const context = await cl.createContext();
  // Taken now, since an export's process adds a scratch folder of its own, and removes it.
  const scratch = fs.readdirSync(process.env.TMPDIR).map((name) => `${process.env.TMPDIR}/${name}`);
  const program = await context.buildFile(file, options);
  const x = context.createBuffer(new Int32Array(8));
  const countCompiled = () =>
    scratch
      .flatMap((folder) => fs.readdirSync(folder, { recursive: true }))
      .filter((name) => name.endsWith('.so')).length;
  const before = countCompiled();
  for (const local of locals)
    context.queue.run(program.kernel('store'), { global: 8, local, args: [x] });
  const [value] = await context.queue.read(x);
  const compiledAtLaunch = countCompiled() - before;
  await cl.cache.flush();
  await new Promise(setImmediate);
  const events = cacheMessages
    .filter(({ name }) => name !== 'context')
    .map(({ type, reason }) => reason ?? type);
  return { value, origin: program.origin, events, warnings, compiledAtLaunch };
}

const optionsFor = (volume, input, { env, ...more } = {}) => ({
  input,
  env: { ...freshContainer(), NODE_OPENCL_CACHE_DIR: volume, ...env },
  ...more,
});

export const runContainer = (...args) => inChild(service, optionsFor(...args));
export const startContainer = (...args) => startScenario(service, optionsFor(...args));

export const filesOn = (volume) =>
  readdirSync(volume, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
