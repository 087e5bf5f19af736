import fs from 'node:fs';
import { join } from 'node:path';
import { filesOn, runContainer, STORE } from './support/containers.js';
import { driversIn, faulty } from './support/faulty.js';
import {
  inChild,
  mapInPairs,
  projectPath,
  runNode,
  startProcess,
  tempFolder,
} from './support/processes.js';
import { isPocl, isWindows } from './support/shared.js';
import { assert, cl } from './support/tools.js';

const CLI = projectPath('dist/cli.js');

describe('the opencl-napi command', () => {
  let cwd;
  before(
    () =>
      (cwd = tempFolder({
        'my k.cl': STORE,
        'bad.cl': 'kernel void f() { oops; }',
        'dated.cl': 'constant char built[] = __DATE__;\n#include "my k.cl"',
      })),
  );
  const run = (args, env) => runNode([CLI, ...args], { cwd, env });
  const json = async (args, env) => {
    const { code, stdout } = await run([...args, '--json'], env);
    return { code, ...JSON.parse(stdout) };
  };

  it('has help, and exits with 2 for a wrong command line', async () => {
    await mapInPairs([[], ['info'], ['compile'], ['cache', 'list']], async (args) => {
      const { code, stdout } = await run([...args, '--help']);
      assert.deepEqual(
        [code, stdout.startsWith(`Usage: opencl-napi ${args[0] ?? 'COMMAND'}`)],
        [0, true],
      );
    });
    const wrong = [
      [],
      ['frob'],
      ['info', '--frob'],
      ['compile'],
      ['compile', 'bad.cl'],
      ['compile', '-o', 'bad.cl', 'my k.cl'],
      ['compile', 'my k.cl', '-o', 'large', '--local', '999,999'],
      ['cache'],
      ['cache', 'list'],
      ['cache', 'prune', '--cache-dir=.', '--max-bytes=much'],
    ];
    await mapInPairs(wrong, async (args) => {
      const { code, stderr } = await run(args);
      assert.equal(code, 2, String(args));
      assert.match(stderr, /^opencl-napi: .*\nTry: /);
    });
  });

  it('lists devices', async () => {
    const { code, platforms } = await json(['info']);
    const devices = platforms.flatMap((platform) => platform.devices);
    assert.deepEqual(
      [code, devices.map(({ name }) => name)],
      [0, cl.devices().map(({ name }) => name)],
    );
    assert.equal(devices.filter((device) => device.default).length, 1);
    assert.match((await run(['info'])).stdout, /the default/);
  });

  it('says what to install', async () => {
    const none = await run(['info'], driversIn(tempFolder()));
    assert.equal(none.code, 1);
    assert.match(none.stderr, /no platform.*apt-get install/);
    assert.equal((await json(['info'], driversIn(tempFolder()))).error.code, 'OPENCL_NO_PLATFORM');
  });

  it('compiles into a cache folder, and looks after it', async () => {
    const volume = tempFolder();
    const env = { NODE_OPENCL_CACHE_DIR: volume };
    const compile = ['compile', 'my k.cl', '-D', 'VALUE=2 + 3', '--local', '4'];
    assert.equal((await json(compile, env)).results[0].status, 'compiled');
    assert.match((await run(compile, env)).stdout, /already cached, 1 kernel\n/);
    const started = await runContainer(volume, {
      file: join(cwd, 'my k.cl'),
      options: { defines: { VALUE: '2 + 3' } },
      locals: [4],
    });
    assert.deepEqual([started.value, started.origin], [5, 'cache']);
    if (!isWindows && isPocl((await cl.createContext()).device))
      assert.deepEqual(started.functions, ['4-1-1-goffs0-smallgrid']);

    const { entries } = await json(['cache', 'list'], env);
    const { path } = entries.find(({ name }) => name === 'my k.cl');
    assert.equal((await run(['cache', 'verify', '--cache-dir', volume])).code, 0);
    fs.appendFileSync(path, 'x');
    const verdict = await json(['cache', 'verify'], env);
    assert.deepEqual([verdict.code, verdict.damaged.map((entry) => entry.path)], [1, [path]]);
    assert.equal((await json(['cache', 'prune'], env)).removed, 1);
    assert.equal((await run(['cache', 'prune', '--max-bytes', '0'], env)).code, 0);
    assert.deepEqual(filesOn(volume), []);
    assert.equal((await run(['cache', 'list', '--cache-dir', 'none'])).code, 1);
  });

  it('compiles one sealed file for all devices', async () => {
    const env = { ...faulty(), POCL_DEVICES: 'pthread basic' };
    const { code, results } = await json(
      ['compile', 'my k.cl', '-DVALUE', '--all-devices', '-o', 'k.clprogram'],
      env,
    );
    assert.deepEqual([code, results.length], [0, 2]);
    const values = await inChild(
      async ({ cl }) => {
        const context = await cl.createContext({ device: cl.devices() });
        const kernel = (await context.loadProgram('k.clprogram')).kernel('store');
        const reads = context.devices.map((device) => {
          const queue = context.createQueue({ device });
          const x = context.createBuffer(new Int32Array(1));
          queue.run(kernel, { global: 1, args: [x] });
          return queue.read(x);
        });
        return (await Promise.all(reads)).map(([value]) => value);
      },
      { cwd, env },
    );
    assert.deepEqual(values, [1, 1]);
  });

  it('exits with 1 and the cause where nothing was saved', async () => {
    await mapInPairs(
      [
        [['bad.cl', '-o', 'bad.clprogram'], /bad\.cl:1:\d+.*oops/],
        [['none.cl', '--cache-dir', tempFolder()], /ENOENT/],
        [
          ['dated.cl', '-DVALUE', '--cache-dir', tempFolder()],
          /not saved: dated\.cl uses __DATE__/,
        ],
        [['my k.cl', '-DVALUE', '--cache-dir', 'bad.cl'], /not saved: ENOTDIR/],
      ],
      async ([args, message]) => {
        const { code, stderr } = await run(['compile', ...args]);
        assert.equal(code, 1);
        assert.match(stderr, message);
      },
    );
    assert.equal(fs.existsSync(join(cwd, 'bad.clprogram')), false);
  });

  it('shows progress on a terminal', async () => {
    const env = { NODE: process.execPath, CLI };
    const line = '"$NODE" "$CLI" compile "my k.cl" -DVALUE -o shown.clprogram';
    const { code, stdout } = await startProcess('script', ['-qec', line, '/dev/null'], {
      cwd,
      env,
    });
    assert.equal(code, 0);
    assert.match(stdout, /\d\.\d s \[1\/1\] my k\.cl for/);
  });
});
