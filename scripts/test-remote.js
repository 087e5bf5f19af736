// Runs the suite against a real pocld, each file with daemons of its own. Arguments go to mocha.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { remotePocl } from './drivers.js';
import { filesIn, root, succeeds } from './run.js';

// A daemon stalls for 3 s whenever a client leaves, so most of a file's time is spent waiting.
const FILES_AT_ONCE = 4;
const SECONDS_FOR_A_FILE = 300;
// PoCL's client has a race that now and then deadlocks it, where a reply comes as quickly as it
// does over loopback. So a file that hangs gets another try. One that fails in another way does not.
const TRIES = 3;
// Nothing that these start survives the command, and a woken thread does not preempt another.
const ISOLATED = [
  '--net',
  '--pid',
  '--fork',
  '--kill-child',
  '--mount-proc',
  'chrt',
  '--batch',
  '0',
];

/** @param {ReturnType<typeof remotePocl>} driver @param {string} file */
async function runFile({ env, pocld }, file) {
  const mocha = [
    ...[
      '--expose-gc',
      'node_modules/mocha/bin/mocha.js',
      '--no-package',
      '--exit',
      '--reporter=dot',
    ],
    ...['--require=test/support/hooks.js', '--timeout=90000', file, ...process.argv.slice(2)],
  ];
  const daemons = ['scripts/with-daemons.js', pocld, '1'];
  const child = spawn(
    'unshare',
    [...ISOLATED, process.execPath, ...daemons, process.execPath, ...mocha],
    {
      cwd: root,
      env: { ...process.env, ...env, TEST_REAL_DRIVER_ONLY: '1', TEST_POCLD: pocld },
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: SECONDS_FOR_A_FILE * 1000,
      killSignal: 'SIGKILL',
    },
  );
  const [output, errors, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return {
    passed: code === 0,
    hung: Boolean(signal) || /Timeout of \d+ms/.test(output),
    output: output + errors,
  };
}

console.log('\n== PoCL-Remote');
if (!succeeds('unshare', [...ISOLATED, 'true'])) {
  console.log('  Skipped: pocld needs a private network namespace, and this user cannot make one.');
  process.exit();
}

const driver = remotePocl();
const files = filesIn('test', /^[^/]+\.test\.js$/);
const totals = { passing: 0, pending: 0 };

async function work() {
  for (let file; (file = files.shift());) {
    let result = await runFile(driver, file);
    for (let tries = 1; result.hung && tries < TRIES; tries++) {
      console.log(`  ${file} hung, and runs again`);
      result = await runFile(driver, file);
    }
    for (const [, count, kind] of result.output.matchAll(/^ {2}(\d+) (passing|pending)/gm))
      totals[kind] += Number(count);
    if (result.passed) continue;
    console.log(`${file}:\n${result.output}`);
    process.exitCode = 1;
  }
}

await Promise.all(Array.from({ length: FILES_AT_ONCE }, work));
console.log(`  ${totals.passing} passing\n  ${totals.pending} pending`);
