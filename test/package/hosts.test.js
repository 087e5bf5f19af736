// The tarball under bundlers, test runners and other runtimes.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { needCondaPackage } from '../../scripts/system-packages.js';
import { outside, projectWith, run, scratch, tarball } from './projects.js';

// Not devDependencies, so that `npm test` need not install them.
const TOOLS = [
  '@vercel/ncc@0.45',
  '@vercel/nft@1.11',
  'esbuild@0.28',
  'jest@30.5',
  'vitest@4.1',
  'webpack@5.114',
];
const HEADS = {
  mjs: "import * as cl from 'opencl-napi'; import { buildScan } from 'opencl-napi/algorithms';",
  cjs: "const cl = require('opencl-napi'), { buildScan } = require('opencl-napi/algorithms');",
};

async function scale(cl, buildScan) {
  const context = await cl.createContext();
  const program = await context.build(
    'kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }',
  );
  const x = context.createBuffer(Float32Array.of(1, 1, 1));
  (await buildScan(context, { type: 'float' }))(context.queue, { input: x });
  context.queue.run(program.kernel('scale'), { global: 3, args: [x, 2] });
  const { data, unmap } = await context.queue.map(x);
  const values = data.slice();
  await unmap();
  return { origin: program.origin, values };
}

// After a kill, only the saver's process can have written the entry.
const SERVICE = `(${scale})(cl, buildScan).then(({ origin, values }) => {
  console.log(origin, String(values));
  if (origin === 'source') process.kill(process.pid, 'SIGKILL');
});`;

const newFolder = () => fs.mkdtempSync(join(scratch, 'folder-'));

async function assertStartsWarm([command, ...args], cwd) {
  const variables = {
    NODE_OPENCL_CACHE_DIR: newFolder(),
    NO_COLOR: '1',
    DENO_NO_UPDATE_CHECK: '1',
  };
  for (const origin of ['source', 'cache']) {
    const env = { ...outside, ...variables, TMPDIR: newFolder(), XDG_CACHE_HOME: newFolder() };
    const { stdout, stderr, status } = spawnSync(command, args, { cwd, env, encoding: 'utf8' });
    assert.deepEqual(
      [stdout, status],
      [`${origin} 2,4,6\n`, origin === 'cache' ? 0 : null],
      stderr,
    );
    const isSaving = () => fs.readdirSync(env.TMPDIR).some((name) => name.startsWith('opencl'));
    for (let looks = 0; isSaving() && looks < 600; looks++) await sleep(50);
    assert.ok(!isSaving(), 'The scratch folder was left behind');
  }
}

describe('hosts', () => {
  let project;
  const node = (script) => run(project, [process.execPath, '--input-type=commonjs', '-e', script]);
  const write = (name, text) => fs.writeFileSync(join(project, name), text);

  before(() => {
    project = projectWith(tarball, TOOLS);
    write('package.json', '{}');
    for (const [kind, head] of Object.entries(HEADS)) write(`service.${kind}`, head + SERVICE);
  });

  // Each writes a folder, and gives the name of the script in it.
  const BUNDLERS = {
    webpack(entry, path) {
      const config = { mode: 'production', target: 'node', entry: `./${entry}`, output: { path } };
      node(`require('webpack')(${JSON.stringify(config)}, (error, stats) =>
        assert.match(error ?? stats.toString('errors-warnings'), /compiled successfully$/))`);
      return 'main.js';
    },
    ncc(entry, out) {
      run(project, ['npx', '--no', 'ncc', 'build', entry, '-o', out]);
      return entry.replace('service', 'index');
    },
    nft(entry, out) {
      node(`require('@vercel/nft').nodeFileTrace(['${entry}']).then(({ fileList }) =>
        fileList.forEach((file) => fs.cpSync(file, path.join(${JSON.stringify(out)}, file))))`);
      return entry;
    },
  };
  for (const [name, bundle] of Object.entries(BUNDLERS)) {
    for (const kind of Object.keys(HEADS)) {
      it(`${name} makes a service from .${kind} that needs no node_modules`, async () => {
        const [built, moved] = [newFolder(), newFolder()];
        const main = bundle(`service.${kind}`, built);
        fs.renameSync(built, moved);
        // So that a path into the project cannot work by chance.
        fs.renameSync(project, `${project}.away`);
        try {
          await assertStartsWarm([process.execPath, join(moved, main)], '/');
        } finally {
          fs.renameSync(`${project}.away`, project);
        }
      });
    }
  }

  for (const [kind, format] of [
    ['mjs', 'esm'],
    ['cjs', 'cjs'],
  ]) {
    it(`esbuild's ${format} output says to mark the package external, and then works`, async () => {
      const options = [`service.${kind}`, '--bundle', '--platform=node', `--format=${format}`];
      const esbuild = (...more) => run(project, ['node_modules/.bin/esbuild', ...options, ...more]);
      const alone = join(newFolder(), `main.${kind}`);
      esbuild(`--outfile=${alone}`);
      assert.throws(() => run('/', [process.execPath, alone]), /Mark 'opencl-napi' as external/);
      esbuild(`--outfile=out/main.${kind}`, '--external:opencl-napi');
      await assertStartsWarm([process.execPath, `out/main.${kind}`], project);
    });
  }

  const TEST = `test('scale', async () => {
    expect((await (${scale})(cl, buildScan)).values).toEqual(Float32Array.of(2, 4, 6));
    await expect((await cl.createContext()).build('wrong')).rejects.toThrow(cl.CLError);
  }, 60_000);`;
  // Two files load the package twice in one process.
  for (const [runner, extension, head, args] of [
    ['jest', 'js', HEADS.cjs, ['--runInBand']],
    ['vitest', 'mjs', `import { expect, test } from 'vitest';${HEADS.mjs}`, ['run']],
  ]) {
    it(`${runner} runs tests with its default settings`, () => {
      for (const name of ['a', 'b']) write(`${runner}-${name}.test.${extension}`, head + TEST);
      const report = run(project, [
        `node_modules/.bin/${runner}`,
        ...args,
        `${runner}-`,
        runner === 'jest' ? '--json' : '--reporter=json',
      ]);
      assert.equal(JSON.parse(report).numPassedTests, 2);
    });
  }

  for (const [runtime, version, ...flags] of [
    ['bun', 1],
    ['deno', 2, 'run', '-A'],
  ]) {
    it(`${runtime} starts warm`, () => {
      const command = join(needCondaPackage(`${runtime}=${version}`), 'bin', runtime);
      return assertStartsWarm([command, ...flags, 'service.mjs'], project);
    });
  }
});
