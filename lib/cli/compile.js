import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { existsSync, readFileSync } from 'node:fs';
import { startsLikeSealed } from '../backend/files.js';
import { cacheDir, configure } from '../backend/settings.js';
import { cache } from '../cache/index.js';
import { isSameDevice } from '../cache/key.js';
import { saveProgram } from '../cache/program-file.js';
import { createContext } from '../objects/create-context.js';
import { forBuilds } from '../objects/device.js';
import { chooseDevice, devices, prepareDrivers } from '../objects/drivers.js';
import { exportProgram } from '../objects/program.js';
import { VENDORS } from '../vendors/index.js';
import { counted, UsageError } from './command.js';
import { withProgress } from './progress.js';

/**
 * @import { CacheMessage } from '../cache/diagnostics.js'
 * @import { Context } from '../objects/context.js'
 * @typedef {{ file: string, device: string, status: string, kernelNames?: string[], log?: string,
 *   error?: string }} Outcome
 */

/** @param {Record<string, any>} values */
function chooseDevices(values) {
  const best = chooseDevice(values.device);
  if (!values['all-devices']) return [best];
  const usable = devices(values.device).filter(
    (device) => device.available && device.compilerAvailable,
  );
  const kinds = usable.filter(
    (device, at) =>
      usable.findIndex((other) =>
        isSameDevice(forBuilds(device).identity, forBuilds(other).identity),
      ) === at,
  );
  return kinds.length > 0 ? kinds : [best];
}

/** @param {Record<string, any>} values */
function buildOptions({ options, define = [], include }) {
  const defines = Object.fromEntries(
    define.map((/** @type {string} */ text) =>
      text.includes('=') ? text.split(/=(.*)/s, 2) : [text, 1],
    ),
  );
  return { options, defines, includeDirs: include };
}

/**
 * Some drivers compile for each local size, and put those that they are told of into the binary.
 * @param {string[]} sizes
 */
function specializeFor(sizes) {
  const wrong = sizes.find((size) => !/^[1-9]\d*(,[1-9]\d*){0,2}$/.test(size));
  if (wrong !== undefined)
    throw new UsageError(`Expected a size such as 64 or 16,16 for --local but received '${wrong}'`);
  for (const { slowExport } of sizes.length > 0 ? VENDORS : []) {
    const shapes = sizes.flatMap((size) => slowExport?.shapesOf(size.split(',').map(Number)) ?? []);
    Object.assign(process.env, slowExport?.variablesFor(shapes));
  }
}

/** @param {string[]} sizes @param {{ maxWorkGroupSize: number }[]} chosen */
function checkLocalSizes(sizes, chosen) {
  const limit = Math.min(...chosen.map((device) => device.maxWorkGroupSize));
  const tooLarge = sizes.find(
    (size) => size.split(',').reduce((items, n) => items * +n, 1) > limit,
  );
  if (tooLarge)
    throw new UsageError(`--local ${tooLarge} exceeds the limit of ${limit} work-items`);
}

/** @param {Record<string, any>} values @param {string[]} files */
function prepare(values, files) {
  const { output, 'cache-dir': folder } = values;
  if (files.length === 0) throw new UsageError('Expected at least one kernel file');
  if (output !== undefined && (folder !== undefined || files.length > 1)) {
    throw new UsageError('--output takes one kernel file, and no --cache-dir');
  }
  // `-o *.cl` is an easy slip.
  if (output && existsSync(output) && !startsLikeSealed(readFileSync(output))) {
    throw new UsageError(
      `${output} exists and is not a sealed program file, so it is not replaced`,
    );
  }
  configure({ cacheDir: output === undefined ? folder : null });
  if (!output && !cacheDir())
    throw new UsageError('Expected --output, --cache-dir or NODE_OPENCL_CACHE_DIR');
  specializeFor(values.local ?? []);
  prepareDrivers(true);
}

/**
 * Builds a file, and fails if it is not in the cache afterwards.
 * @param {Context} context
 * @param {string} file
 * @param {object} options
 */
async function compileIntoCache(context, file, options) {
  /** @type {string | undefined} */
  let problem;
  const listen = (/** @type {unknown} */ message) => {
    const { type, reason, detail } = /** @type {CacheMessage} */ (message);
    if (type === 'error' || reason === 'uncertain') problem = detail;
  };
  subscribe('opencl-napi:cache', listen);
  try {
    const program = await context.buildFile(file, options);
    await cache.flush();
    if (problem) throw new Error(`It compiles, but was not saved: ${problem}`);
    return program;
  } finally {
    unsubscribe('opencl-napi:cache', listen);
  }
}

/** @param {Outcome} outcome */
const describeOutcome = ({ file, device, status, kernelNames, log, error }) =>
  `${file} for ${device}: ${error ?? `${status}, ${counted(kernelNames?.length ?? 0, 'kernel')}${log && `\n${log}`}`}`;

/** @type {import('./command.js').Command} */
export const command = {
  help: `Usage: opencl-napi compile FILE... [options]

Compiles kernel files into a cache folder, for context.buildFile with the same options,
or one file into a sealed program file, for context.loadProgram.

Options:
  --cache-dir DIR             The cache folder (default: NODE_OPENCL_CACHE_DIR)
  -o, --output FILE           Write a sealed program file instead
  --device FILTER             gpu, cpu, accelerator, PLATFORM:DEVICE, or part of a name
  --all-devices               Every kind of device that the filter allows, not only the best
  -D, --define NAME[=VALUE]   A macro; may be repeated
  -I, --include DIR           An include folder; may be repeated
  --options=FLAGS             The compiler's own flags, as in --options=-cl-mad-enable
  --local X[,Y[,Z]]           A local size for PoCL to compile ahead; may be repeated
  --json                      Print the result as JSON`,
  options: {
    'cache-dir': { type: 'string' },
    output: { type: 'string', short: 'o' },
    device: { type: 'string' },
    'all-devices': { type: 'boolean' },
    define: { type: 'string', short: 'D', multiple: true },
    include: { type: 'string', short: 'I', multiple: true },
    options: { type: 'string', multiple: true },
    local: { type: 'string', multiple: true },
  },

  async run(values, files) {
    prepare(values, files);
    const options = buildOptions(values);
    /** @type {Outcome[]} */
    const outcomes = [];
    /** @type {Parameters<typeof saveProgram>[1]} */
    const exported = [];
    /** @param {Context} context @param {string} file */
    const compile = async (context, file) => {
      const program = await (values.output
        ? context.buildFile(file, options)
        : compileIntoCache(context, file, options));
      if (values.output) exported.push(await exportProgram(program));
      const { origin, kernelNames, buildLog: log } = program;
      program.release();
      return { status: origin === 'cache' ? 'already cached' : 'compiled', kernelNames, log };
    };

    const chosen = chooseDevices(values);
    checkLocalSizes(values.local ?? [], chosen);
    for (const device of chosen) {
      const context = await createContext({ device });
      for (const file of files) {
        const step = `[${outcomes.length + 1}/${chosen.length * files.length}] ${file} for ${device.name}`;
        const outcome = await withProgress(step, compile(context, file)).catch(
          ({ message, log }) => ({ status: 'failed', error: message, log }),
        );
        outcomes.push({ file, device: device.name, ...outcome });
      }
      context.release();
    }

    const ok = outcomes.every(({ error }) => !error);
    if (ok && values.output) await saveProgram(values.output, exported);
    const destination = values.output ?? cacheDir();
    const lines = [...outcomes.map(describeOutcome), ...(ok ? [`Saved in ${destination}`] : [])];
    return { ok, result: { destination, results: outcomes }, text: lines.join('\n') };
  },
};
