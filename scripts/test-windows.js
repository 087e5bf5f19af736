// Runs the suite on the Windows prebuild, with Node for Windows under Wine. Wine's OpenCL.dll passes
// calls on to Linux's PoCL. Arguments go to mocha.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildFaultyDriver } from './faulty-driver.js';
import { C_FLAGS, copyProject, root, run } from './run.js';
import { needCondaPackageFor, needPackages } from './system-packages.js';

const WINE = '/usr/lib/wine/wine64';

needPackages('wine64');
const node = join(needCondaPackageFor('win-64', 'nodejs=22'), 'node.exe');
run(process.execPath, ['scripts/prebuild.js', 'win32-x64']);

const scratch = fs.mkdtempSync(join(tmpdir(), 'opencl-napi-wine-'));
const [cwd, prefix, poclCache] = ['project', 'prefix', 'pocl'].map((name) => join(scratch, name));
const wine = { ...process.env, WINEPREFIX: prefix, WINEDEBUG: '-all' };
process.on('exit', () => {
  spawnSync('/usr/lib/wine/wineserver', ['--kill'], { env: wine });
  fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
copyProject(cwd);
fs.cpSync(join(root, 'prebuilds'), join(cwd, 'prebuilds'), { recursive: true });
run(WINE, ['winecfg', '-v', 'win10'], { env: wine, stdio: 'ignore' });

// To Linux, C:/… is a relative path, which the compiler looks for beside its copy of the source.
fs.mkdirSync(poclCache);
fs.symlinkSync(join(prefix, 'drive_c'), join(poclCache, 'C:'));
const preload = join(scratch, 'keep-signals.so');
run('cc', [...C_FLAGS, '-shared', '-fPIC', '-o', preload, 'test/wine/keep_signals.c', '-ldl']);
buildFaultyDriver(scratch);

// Node for Windows cannot write to a pipe of Linux's.
const log = join(scratch, 'log');
const output = fs.openSync(log, 'a');
const mocha = ['node_modules/mocha/bin/mocha.js', '--no-color', '--reporter', 'dot'];
const { status } = spawnSync(WINE, [node, ...mocha, ...process.argv.slice(2)], {
  cwd,
  stdio: ['ignore', output, output],
  timeout: 20 * 60_000,
  env: {
    ...wine,
    LD_PRELOAD: preload,
    POCL_CACHE_DIR: poclCache,
    // Wine has the calls of OpenCL 1.2, so PoCL must not claim more.
    OCL_ICD_VENDORS: join(scratch, 'faulty.icd'),
    FAULTY_REAL_DRIVER: fs.readFileSync('/etc/OpenCL/vendors/pocl.icd', 'utf8').trim(),
    FAULTY: 'version=1.2',
    TEST_REAL_DRIVER_ONLY: '1',
  },
});
console.log(`\n== Windows, under Wine\n${fs.readFileSync(log, 'utf8')}`);
process.exitCode = status ?? 1;
