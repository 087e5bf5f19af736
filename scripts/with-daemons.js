// Runs a command with remote devices: with-daemons.js POCLD COUNT COMMAND...
// pocld listens on every interface and asks for no password, so this refuses to run outside a
// network namespace that has only loopback. TEST_DAEMONS gives the command their process ids.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const [pocld, count, command, ...args] = process.argv.slice(2);
if (Object.keys(networkInterfaces()).length > 0) throw new Error('Start this with `unshare --net`');
execFileSync('ip', ['link', 'set', 'lo', 'up']);

// A daemon takes the two ports after its own too.
const ports = Array.from({ length: Number(count) }, (_, index) => 11000 + 10 * index);
const home = fs.mkdtempSync(join(tmpdir(), 'opencl-napi-pocld-'));
// As on another machine, they do not see the command's temporary folder.
const hidden = fs.mkdtempSync(join(tmpdir(), 'opencl-napi-client-'));
const hiding = ['--mount', 'sh', '-c', 'mount -t tmpfs tmpfs "$0" && exec "$@"', hidden];
const daemons = ports.map((port) =>
  spawn('unshare', [...hiding, pocld, '-a', '127.0.0.1', '-p', String(port)], {
    env: { ...process.env, POCL_DEVICES: 'cpu', POCL_CACHE_DIR: home },
    stdio: 'ignore',
  }),
);
process.on('exit', () => {
  for (const daemon of daemons) daemon.kill('SIGKILL');
  for (const folder of [home, hidden])
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});

for (const [index, port] of ports.entries()) {
  while (execFileSync('ss', ['-Hltn', `sport = :${port}`]).length === 0) {
    if (daemons[index].exitCode !== null) throw new Error('pocld did not start');
    await sleep(20);
  }
}

const addresses = ports.map((port, at) => [`POCL_REMOTE${at}_PARAMETERS`, `127.0.0.1:${port}/0`]);
const child = spawn(command, args, {
  stdio: 'inherit',
  env: {
    ...process.env,
    ...Object.fromEntries(addresses),
    POCL_DEVICES: ports.map(() => 'remote').join(' '),
    TEST_DAEMONS: daemons.map(({ pid }) => pid).join(' '),
    TMPDIR: hidden,
  },
});
const [code] = await once(child, 'exit');
process.exit(code ?? 1);
