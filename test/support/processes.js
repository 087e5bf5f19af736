// Runs code in child processes, for what depends on how a process starts or ends.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const projectPath = (relative) =>
  fileURLToPath(new URL(`../../${relative}`, import.meta.url));

/** A new folder with these files, which goes when the suite ends. */
export function tempFolder(files = {}) {
  const folder = mkdtempSync(join(process.env.TEST_TEMP, 't'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Copies what an install gives into a folder. */
export function copyPackage(folder) {
  const addon = ['build/Release/opencl.node', 'prebuilds'].find((name) =>
    existsSync(projectPath(name)),
  );
  for (const name of ['package.json', 'dist', addon])
    cpSync(projectPath(name), join(folder, name), { recursive: true });
  return folder;
}

/** The variables of a fresh container: no driver has cached anything. */
export const freshContainer = () => ({
  HOME: tempFolder(),
  XDG_CACHE_HOME: tempFolder(),
  TMPDIR: tempFolder(),
  POCL_CACHE_DIR: undefined,
  CUDA_CACHE_PATH: undefined,
});

/**
 * Gives a promise of { code, signal, stdout, stderr }, with the process as its `child`.
 * `abrupt` says that it ends without releasing things, so they are not counted.
 * `unprivileged` makes file modes bind it even if it is root's.
 */
export function startProcess(command, args, { env, abrupt, unprivileged, ...options } = {}) {
  if (unprivileged && process.getuid() === 0) {
    args = ['--bounding-set=-all', '--inh-caps=-all', command, ...args];
    command = 'setpriv';
  }
  const variables = { ...process.env, ...env };
  // Where Windows has its temporary folder.
  if (env?.TMPDIR) variables.TEMP = env.TMPDIR;
  if (abrupt) variables.FAULTY = variables.FAULTY?.replace(/\bcount\b/, 'uncounted');
  const child = spawn(command, args, {
    timeout: 110_000,
    killSignal: 'SIGKILL',
    env: variables,
    ...options,
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].on('data', (chunk) => (output[name] += chunk));
  const ended = new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (code, signal) => resolve({ code, signal, ...output }));
  });
  return Object.assign(ended, { child });
}

/** `prefix` is a command that wraps Node. */
export function runNode(args, { prefix = [], ...options } = {}) {
  const [command, ...rest] = [...prefix, process.execPath, ...args];
  return startProcess(command, rest, options);
}

/** Starts `scenario(tools, input)` in a new process. The function cannot use variables around it. */
export const startScenario = (scenario, { input, nodeFlags = [], ...options } = {}) =>
  runNode(
    [
      '--expose-gc',
      ...nodeFlags,
      projectPath('test/support/child.js'),
      String(scenario),
      JSON.stringify(input ?? null),
    ],
    options,
  );

/** The output of a process, which must have ended well. */
export async function outputOf(started) {
  const { code, signal, stdout, stderr } = await started;
  assert.deepEqual({ code, signal }, { code: 0, signal: null }, stderr + stdout);
  return stdout;
}

/** What a scenario returns. It must run to its end, and its process must end well. */
export async function inChild(scenario, options) {
  const stdout = await outputOf(startScenario(scenario, options));
  return JSON.parse(stdout.trimEnd().split('\n').at(-1)).value;
}

/** Maps with two calls in flight, which suits a small machine. */
export async function mapInPairs(items, action) {
  const results = [];
  const queue = [...items].entries();
  const work = async () => {
    for (const [index, item] of queue) results[index] = await action(item, index);
  };
  await Promise.all([work(), work()]);
  return results;
}
