// Runs the suite elsewhere than `npm test` does: on other `drivers`, other `nodes`, or under
// `sanitizers`; or the `algorithms` for every type. Arguments after that go to mocha.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { intel, mesa, newPocl, oclgrind } from './drivers.js';
import { addonSources, C_FLAGS, copyProject, root, run } from './run.js';
import { needCondaPackage, needPackages } from './system-packages.js';

const [group, ...mochaArgs] = process.argv.slice(2);
const scratch = mkdtempSync(join(tmpdir(), 'opencl-napi-matrix-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

function mocha(title, { node = process.execPath, cwd = root, env = {}, args = [] }) {
  console.log(`\n== ${title}`);
  const command = ['node_modules/mocha/bin/mocha.js', '--reporter', 'dot', ...args, ...mochaArgs];
  run(node, command, { cwd, env: { ...process.env, ...env } });
}

/** Leaves out the tests on the faulty driver, which would only repeat `npm test`. */
const mochaOnRealDriver = (title, { node, env }) =>
  mocha(title, { node, env: { ...env, TEST_REAL_DRIVER_ONLY: '1' } });

const nodeOf = (version) => join(needCondaPackage(`nodejs=${version}`), 'bin/node');

/** A copy of the project whose addon is built with a sanitizer, and the variables that run it. */
function sanitized(checks, runtime) {
  const cwd = join(scratch, runtime);
  copyProject(cwd);
  mkdirSync(join(cwd, 'build/Release'), { recursive: true });
  run('gcc', [
    ...[
      ...C_FLAGS,
      '-O1',
      '-g',
      `-fsanitize=${checks}`,
      '-fno-sanitize-recover=all',
      '-fPIC',
      '-shared',
    ],
    ...['-Wl,-z,nodelete', '-o', join(cwd, 'build/Release/opencl.node'), ...addonSources()],
  ]);
  const library = execFileSync('gcc', [`-print-file-name=lib${runtime}.so`], {
    encoding: 'utf8',
  }).trim();
  return { cwd, env: { LD_PRELOAD: library } };
}

const GROUPS = {
  drivers() {
    mochaOnRealDriver('Oclgrind', oclgrind());
    mochaOnRealDriver("Intel's CPU runtime", intel());
    mochaOnRealDriver("Mesa's rusticl", mesa());
    run(process.execPath, ['scripts/test-remote.js', ...mochaArgs]);
    needPackages('python3-pyopencl');
    mocha('PyOpenCL, and two drivers at once', {
      env: {
        TEST_PYOPENCL: '/usr/bin/python3',
        TEST_OTHER_POCL: newPocl().env.OCL_ICD_VENDORS,
        TEST_MESA: JSON.stringify(mesa().env),
      },
      args: ['--grep', 'PyOpenCL|two PoCL versions|software rasteriser', '--fail-zero'],
    });
  },

  algorithms() {
    const everyType = (title, { node, env }, more) =>
      mocha(`Algorithms for every type, on ${title}`, {
        node,
        env: { ...env, ...more, TEST_ALL_TYPES: '1', TEST_REAL_DRIVER_ONLY: '1' },
        args: ['--grep', '^algorithms', '--fail-zero'],
      });
    everyType('PoCL', {});
    everyType("Intel's CPU runtime", intel());
    const OCLGRIND_LOG = join(scratch, 'oclgrind.log');
    for (const TEST_GROUP of ['1', '32']) {
      const checks = {
        TEST_GROUP,
        OCLGRIND_LOG,
        OCLGRIND_DATA_RACES: '1',
        OCLGRIND_UNIFORM_WRITES: '1',
      };
      everyType(`Oclgrind, in work-groups of ${TEST_GROUP}`, oclgrind(), checks);
      assert.equal(readFileSync(OCLGRIND_LOG, 'utf8'), '');
    }
  },

  nodes() {
    mochaOnRealDriver('Node 22', { node: nodeOf(22) });
    mocha('Node 24, PoCL 7.1', { ...newPocl(), node: nodeOf(24) });
  },

  sanitizers() {
    const address = sanitized('address,undefined', 'asan');
    // V8 and LLVM keep memory to the end, and need their own signal handlers. In place of the leak
    // checker, the faulty driver counts OpenCL objects.
    const ASAN_OPTIONS =
      'detect_leaks=0:use_sigaltstack=0:handle_segv=0:handle_sigfpe=0:allocator_may_return_null=1:alloc_dealloc_mismatch=0';
    mocha('AddressSanitizer and UBSan', {
      ...address,
      env: { ...address.env, ASAN_OPTIONS, TEST_COUNT_OBJECTS: '1' },
      args: ['--timeout', '300000'],
    });

    const thread = sanitized('thread', 'tsan');
    // GCC 12's runtime now and then misreads a thread-local block's size, and aborts
    // (google/sanitizers#1322).
    const TSAN_OPTIONS =
      'halt_on_error=1:ignore_noninstrumented_modules=1:intercept_tls_get_addr=0';
    mocha('ThreadSanitizer', {
      ...thread,
      env: { ...thread.env, TSAN_OPTIONS },
      args: [
        '--timeout',
        '300000',
        '--grep',
        '^(buffers|shared virtual|queues|objects|cancelling)|several workers',
      ],
    });
  },
};

GROUPS[group]();
