// Runs the same work through this package, C and PyOpenCL, in turn, and compares them.
// Usage: npm run bench -- [FOLDER [--options=FLAGS]] [--json] [--chart FILE.svg] [--rounds N]
//   [--only work,algorithms,start,programs,scale,overheads,stalls] [--rows PATTERN]
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import * as cl from 'opencl-napi';
import { C_FLAGS, root, succeeds } from '../scripts/run.js';
import { drawChart } from './chart.js';
import { formatReport } from './report.js';
import { summarize } from './statistics.js';
import { planOf, ROWS } from './work/plan.js';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    options: { type: 'string', default: '' },
    json: { type: 'boolean' },
    chart: { type: 'string' },
    rounds: { type: 'string', default: '5' },
    only: { type: 'string' },
    rows: { type: 'string', default: '' },
  },
});
const rounds = Number(flags.rounds);
const context = await cl.createContext();
const { device } = context;
context.release();

const scratch = mkdtempSync(join(tmpdir(), 'opencl-napi-bench-'));
const newFolder = () => mkdtempSync(join(scratch, 'f'));
const node = (script) => [process.execPath, join(root, 'bench', script)];

function compiled(source) {
  const program = join(newFolder(), 'reference');
  const libraries = ['-pthread', '-l:libOpenCL.so.1'];
  execFileSync('cc', [...C_FLAGS, '-O2', '-o', program, `bench/${source}`, ...libraries], {
    cwd: root,
  });
  return program;
}

/** Everything that a program prints as JSON, merged. */
function resultOf([command, ...args], env = {}) {
  const options = {
    cwd: root,
    encoding: 'utf8',
    env: { ...process.env, NODE_OPENCL_CACHE_DIR: '', ...env },
  };
  return Object.assign(...execFileSync(command, args, options).trim().split('\n').map(JSON.parse));
}

/** Runs the contenders in turn, round after round, and summarizes each of their figures. */
function compare(title, contenders) {
  const results = Object.keys(contenders).map(() => []);
  for (let round = 1; round <= rounds; round++) {
    console.error(`${title}: round ${round} of ${rounds}`);
    Object.values(contenders).forEach((run, index) => results[index].push(run()));
  }
  const figuresOf = (runs) =>
    Object.keys(runs[0]).map((name) => [name, summarize(runs.map((one) => one[name]))]);
  return Object.fromEntries(
    Object.keys(contenders).map((name, index) => [
      name,
      Object.fromEntries(figuresOf(results[index])),
    ]),
  );
}

const python = ['python3', '/usr/bin/python3'].find((name) =>
  succeeds(name, ['-c', 'import pyopencl']),
);

function measureAlgorithms() {
  const powers = device.type === 'cpu' ? [14, 20, 22] : [14, 20, 26];
  const inputs = powers.flatMap((power) => ['even', 'skewed'].map((spread) => [power, spread]));
  const wanted = inputs.filter(([power, spread]) => `2^${power}, ${spread}`.match(flags.rows));
  return wanted.map(([power, spread]) => {
    const [title, args] = [`2^${power}, ${spread}`, [String(2 ** power), spread]];
    const figures = compare(`Algorithms at ${title}`, {
      ours: () => resultOf([...node('algorithms/ours.js'), ...args]),
      ...(python && {
        pyopencl: () => resultOf([python, 'bench/algorithms/reference.py', device.name, ...args]),
      }),
    });
    return { title, ...figures };
  });
}

function measureWork() {
  const contenders = Object.entries({
    ours: node('work/ours.js'),
    c: [compiled('work/reference.c'), device.name],
    ...(python && { pyopencl: [python, 'bench/work/reference.py', device.name] }),
  });
  const rows = ROWS.filter(({ title }) => title.match(flags.rows));
  const results = Array.from({ length: rounds }, (_, round) => {
    console.error(`Work: round ${round + 1} of ${rounds}`);
    const plan = planOf(rows);
    return contenders.map(([, command]) => resultOf([...command, ...plan]));
  });
  // Shapes differ between rounds, so each ratio is taken within one.
  return rows.map(({ title }, row) => {
    const figures = contenders.map(([name], who) => [
      name,
      {
        seconds: summarize(results.map((round) => round[who][row])),
        oursOverIt: summarize(results.map((round) => round[0][row] / round[who][row])),
      },
    ]);
    return { title, ...Object.fromEntries(figures) };
  });
}

/** Root can write anywhere, so it gets a read-only mount. */
function withoutWriting(volume, run) {
  const mount = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"';
  if (process.getuid() === 0) return run(['unshare', '-m', 'sh', '-c', mount, volume]);
  const setModes = (mode) =>
    readdirSync(volume).forEach((name) => chmodSync(join(volume, name), mode));
  setModes(0o555);
  try {
    return run([]);
  } finally {
    setModes(0o755);
  }
}

function freshHome() {
  const home = newFolder();
  return { HOME: home, XDG_CACHE_HOME: home, TMPDIR: home };
}

function measureStart() {
  const checked = ({ result, ms, kernelMs }) => {
    assert.ok(Math.abs(result - 1.07669) < 1e-4, `${result} is wrong`);
    return kernelMs ? { ms, kernelMs } : { ms };
  };
  const reference = compiled('start.c');
  let volume;
  const start = (origin, prefix = []) => {
    const outcome = resultOf([...prefix, ...node('start.js')], {
      ...freshHome(),
      NODE_OPENCL_CACHE_DIR: volume,
    });
    assert.equal(outcome.origin, origin);
    return checked(outcome);
  };
  const warmHome = freshHome();
  const c = () =>
    checked(
      resultOf([reference, device.name, 'bench/ten-kernels.cl', join(scratch, 'binary')], warmHome),
    );
  c();
  const canProtect = process.getuid() !== 0 || succeeds('unshare', ['-m', 'true']);
  return compare('Start', {
    first: () => ((volume = newFolder()), start('source')),
    ...(canProtect && {
      readOnly: () => withoutWriting(volume, (prefix) => start('cache', prefix)),
    }),
    second: () => start('cache'),
    c,
  });
}

const bytesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => statSync(join(folder, name)))
    .reduce((sum, status) => sum + (status.isFile() ? status.size : 0), 0);

/** A fresh container builds the files together. With `origin`, each must come from there. */
function startSet(volume, files, options, origin) {
  const env = { ...freshHome(), NODE_OPENCL_CACHE_DIR: volume };
  const { origins, ...figures } = resultOf([...node('program-set.js'), options, ...files], env);
  if (origin) assert.deepEqual(origins, Array(files.length).fill(origin));
  return { origins, figures: { ...figures, bytes: bytesUnder(volume) } };
}

/** Every .cl file in the folder that builds. The cold starts take minutes, and so run once. */
function measurePrograms() {
  if (positionals.length === 0) return undefined;
  const folder = resolve(process.env.INIT_CWD ?? '', positionals[0]);
  const all = readdirSync(folder)
    .filter((name) => name.endsWith('.cl'))
    .map((name) => join(folder, name));
  const volume = newFolder();
  console.error(`Programs: compiling ${all.length} files`);
  const cold = startSet(volume, all, flags.options);
  const files = all.filter((_, index) => cold.origins[index] === 'source');
  assert.ok(files.length > 0, `No .cl file in ${folder} builds`);

  const warmHome = freshHome();
  const reference = compiled('start.c');
  const paths = files.flatMap((file) => [file, join(warmHome.HOME, `${basename(file)}.bin`)]);
  const c = () => {
    const { ms, kernels } = resultOf(
      [reference, device.name, `${flags.options} -I ${folder}`, ...paths],
      warmHome,
    );
    assert.equal(kernels, cold.figures.kernels);
    return { ms, bytes: bytesUnder(warmHome.HOME) };
  };
  c();
  const warm = compare('Programs', {
    ours: () => startSet(volume, files, flags.options, 'cache').figures,
    c,
  });
  assert.equal(warm.ours.kernels.median, cold.figures.kernels);
  return { count: files.length, skipped: all.length - files.length, cold: cold.figures, ...warm };
}

/** Ten small programs that are built together, and a hundred. */
function measureScale() {
  const folder = newFolder();
  const figuresFor = (count) => {
    const files = Array.from({ length: count }, (_, index) => {
      const file = join(folder, `${index}.cl`);
      writeFileSync(file, `kernel void k(global float *x) { *x = sin(*x) + ${index}; }`);
      return file;
    });
    const volume = newFolder();
    const { savedMs, bytes } = startSet(volume, files, '', 'source').figures;
    const { warm } = compare(`${count} programs`, {
      warm: () => startSet(volume, files, '', 'cache').figures,
    });
    return { savedMs, warmMs: warm.ms.median, bytes };
  };
  return { ten: figuresFor(10), hundred: figuresFor(100) };
}

const measureOverheads = () =>
  compare('Overheads', {
    ours: () => resultOf(node('overheads.js'), { NODE_OPENCL_CACHE_DIR: newFolder() }),
  }).ours;

const measureStalls = () =>
  compare('Stalls', {
    ours: () => resultOf(node('stalls.js'), { NODE_OPENCL_CACHE_DIR: newFolder() }),
  }).ours;

try {
  const report = {
    device: `${device.name} (${device.platform.name} ${device.driverVersion})`,
    host: `${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node}`,
    rounds,
  };
  for (const [name, measure] of Object.entries({
    work: measureWork,
    algorithms: measureAlgorithms,
    start: measureStart,
    programs: measurePrograms,
    scale: measureScale,
    overheads: measureOverheads,
    stalls: measureStalls,
  })) {
    if (!flags.only || flags.only.split(',').includes(name)) report[name] = measure();
  }
  if (flags.chart && report.work) writeFileSync(flags.chart, drawChart(report));
  console.log(flags.json ? JSON.stringify(report, null, 2) : formatReport(report));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
