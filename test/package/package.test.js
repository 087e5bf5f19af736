// The package as users get it, in empty folders outside the checkout.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from '../../scripts/run.js';
import { needCondaPackage, needPackages } from '../../scripts/system-packages.js';
import { here, outside, projectWith, run, scratch, tarball } from './projects.js';

describe('the package', () => {
  let installed;

  function assertWorks(cwd, node = process.execPath) {
    const env = { PATH: `${dirname(node)}:${process.env.PATH}` };
    fs.rmSync(join(cwd, 'cache'), { recursive: true, force: true });
    fs.copyFileSync(here('round-trip.js'), join(cwd, 'round-trip.js'));
    run(cwd, [node, 'round-trip.js', 'save'], env);
    assert.equal(run(cwd, [node, 'round-trip.js', 'load'], env), 'cache 2,4,6\n');
    assert.match(run(cwd, ['npx', '--no', 'opencl-napi', 'info'], env), /the default/);
    assert.equal(
      run(cwd, [node, '-p', 'typeof require("opencl-napi").createContext'], env),
      'function\n',
    );
  }

  before(() => {
    needPackages('git', 'binutils');
    installed = projectWith(tarball, ['--ignore-scripts', '--offline']);
  });

  it('is small, and installs with no scripts, downloads or dependencies', () => {
    assert.ok(fs.statSync(tarball).size < 2 ** 20);
    assert.deepEqual(
      fs.readdirSync(join(installed, 'node_modules')).filter((name) => name[0] !== '.'),
      ['opencl-napi'],
    );
    assertWorks(installed);
  });

  for (const version of [20, 22, 24]) {
    it(`runs on Node ${version}`, () => {
      const isThisNode = process.version.startsWith(`v${version}.`);
      assertWorks(
        installed,
        isThisNode ? process.execPath : join(needCondaPackage(`nodejs=${version}`), 'bin/node'),
      );
    });
  }

  it('needs no compiler when scripts do run', () => {
    const cwd = projectWith(tarball, [], { CC: 'false', CXX: 'false' });
    assert.equal(fs.existsSync(join(cwd, 'node_modules/opencl-napi/build')), false);
  });

  it('has prebuilds that need only glibc 2.28', () => {
    for (const [target, machine] of [
      ['linux-x64', /X86-64/],
      ['linux-arm64', /AArch64/],
    ]) {
      const elf = run(installed, [
        'readelf',
        '-hdV',
        `node_modules/opencl-napi/prebuilds/${target}/opencl.node`,
      ]);
      const minors = [...elf.matchAll(/GLIBC_2\.(\d+)/g)].map(([, minor]) => Number(minor));
      assert.match(elf, machine);
      assert.match(elf, /NODELETE/);
      assert.doesNotMatch(elf, /libOpenCL|libstdc/);
      assert.ok(minors.length > 0 && Math.max(...minors) <= 28, String(minors));
    }
  });

  it('has a prebuild for Windows that needs only Node and the system', () => {
    const addon = 'node_modules/opencl-napi/prebuilds/win32-x64/opencl.node';
    const headers = run(installed, ['objdump', '-p', addon]);
    const needed = headers.match(/(?<=DLL Name: ).*/g);
    assert.match(headers, /pei-x86-64/);
    assert.deepEqual(
      needed
        .filter((name) => !/^(api-ms-win-.*|kernel32)\.dll$/i.test(name))
        .map((name) => name.toLowerCase()),
      ['node.exe'],
    );
  });

  it('builds from a git URL', () => {
    // A repository of the working tree, so that changes are tested before they are committed.
    const repository = join(scratch, 'repository');
    const files = run(root, [
      'git',
      'ls-files',
      '-z',
      '--cached',
      '--others',
      '--exclude-standard',
    ]).split('\0');
    for (const name of files.filter((file) => file && fs.existsSync(join(root, file))))
      fs.cpSync(join(root, name), join(repository, name));
    const git = (...args) =>
      run(repository, [
        'git',
        '-c',
        'user.name=test',
        '-c',
        'user.email=test@example.com',
        ...args,
      ]);
    git('init');
    git('add', '.');
    git('commit', '-m', 'Test');

    const cwd = projectWith(`git+file://${repository}`);
    assert.ok(fs.existsSync(join(cwd, 'node_modules/opencl-napi/build/Release/opencl.node')));
    assertWorks(cwd);
  });

  it('says what to install where it can be neither loaded nor built', () => {
    const cwd = projectWith(tarball, ['--ignore-scripts']);
    const prebuilds = join(cwd, 'node_modules/opencl-napi/prebuilds');
    const stderrOf = (args, env) => {
      const { status, stderr } = spawnSync(process.execPath, args, {
        cwd,
        env: { ...outside, ...env },
        encoding: 'utf8',
      });
      assert.equal(status, 1);
      return stderr;
    };
    const load = ['-e', 'import("opencl-napi")'];
    const install = ['node_modules/opencl-napi/scripts/install.js'];

    fs.writeFileSync(join(prebuilds, `linux-${process.arch}/opencl.node`), 'not a library');
    assert.match(
      stderrOf(load),
      /could not load its addon.*npm rebuild opencl-napi.*opencl-c-headers/,
    );
    assert.match(
      stderrOf(install, { PATH: '/nonexistent' }),
      /Missing: a C compiler and make, Python 3[^]*apt-get install build-essential/,
    );
    assert.match(
      stderrOf(install, { CC: 'cc -nostdinc' }),
      /Missing: the OpenCL headers[^]*apt-get install opencl-c-headers/,
    );
    fs.rmSync(prebuilds, { recursive: true });
    assert.match(stderrOf(load), /has no addon for linux/);
  });

  it('has types that a TypeScript program compiles against', () => {
    fs.copyFileSync(here('consumer.ts'), join(installed, 'consumer.ts'));
    fs.writeFileSync(
      join(installed, 'required.cts'),
      `import cl = require('opencl-napi');
      import algorithms = require('opencl-napi/algorithms');
      export const sort = (context: cl.Context) => algorithms.buildSort(context, { type: 'int' });`,
    );
    const options =
      '--noEmit --strict --module nodenext --target es2022 --lib esnext --types node'.split(' ');
    const tsc = [
      join(root, 'node_modules/.bin/tsc'),
      ...options,
      '--typeRoots',
      join(root, 'node_modules/@types'),
    ];
    const { status, stdout } = spawnSync(tsc[0], [...tsc.slice(1), 'consumer.ts', 'required.cts'], {
      cwd: installed,
      encoding: 'utf8',
    });
    assert.deepEqual([status, stdout], [0, '']);
  });

  it('is clean to publint and attw', () => {
    assert.match(run(root, ['npx', 'publint', '--strict', '--level=warning', tarball]), /All good/);
    assert.match(run(root, ['npx', 'attw', '--profile', 'esm-only', tarball]), /opencl-napi/);
  });
});
