// Runs programs on the host, or in a network that has nothing but loopback.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

// Mocha's timeout cannot interrupt a synchronous call.
const DEFAULTS = { encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 26, timeout: 600_000 };

export const run = ([command, ...args], options) =>
  execFileSync(command, args, { ...DEFAULTS, ...options });

/** Starts a server, and waits until `probe` no longer throws. Gives a function that ends it. */
export async function serve([command, ...args], probe) {
  const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'exit');
  const stop = async (signal = 'SIGTERM') => (child.kill(signal), (await exited)[0]);
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));

  for (const deadline = Date.now() + 90_000; ;) {
    await sleep(250);
    try {
      probe();
      return stop;
    } catch (cause) {
      if (child.exitCode === null && Date.now() < deadline) continue;
      await stop('SIGKILL');
      throw new Error(`A server did not start:\n${log.slice(-2000)}`, { cause });
    }
  }
}

/** Servers in it can take their usual ports, and nothing outside can reach them. */
export async function privateNetwork() {
  const holder = spawn('unshare', ['--net', 'sh', '-c', 'echo && exec cat']);
  await once(holder.stdout, 'data');
  const path = `/proc/${holder.pid}/ns/net`;
  const inside = (...command) => ['nsenter', `--net=${path}`, ...command];
  run(inside('ip', 'link', 'set', 'lo', 'up'));
  return { path, inside, close: () => holder.stdin.end() };
}
