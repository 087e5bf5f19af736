// Starts the example service with a kernel that goes wrong for pictures of certain widths.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PNG } from 'pngjs';
import { projectPath, runNode } from './processes.js';

export const blankPicture = (width) => PNG.sync.write(new PNG({ width, height: 8 }));
export const [CRASHING_WIDTH, HANGING_WIDTH] = [13, 17];

/** Writes that kernel into a folder, and gives its path. */
export function writeFaultyKernel(folder) {
  const faults = `
    if (size.x == ${CRASHING_WIDTH}) strength[(long)size.x << 42] = 1;
    while (size.x == ${HANGING_WIDTH}) ((volatile global uchar *)strength)[0]++;`;
  const source = readFileSync(projectPath('examples/service/edges.cl'), 'utf8');
  const path = join(folder, 'edges.cl');
  writeFileSync(path, source.replace('int2 slope = 0;', `$&${faults}`));
  return path;
}

/** Gives its process, as `runNode` does, with ways to ask it. */
export async function startService(env, options) {
  const variables = { ...env, HOST: '127.0.0.1', PORT: '0' };
  const ended = runNode([projectPath('examples/service/server.js')], {
    env: variables,
    ...options,
  });
  const [url] = /http:\S+/.exec(await once(ended.child.stdout, 'data'));
  return {
    ended,
    health: async () => (await fetch(`${url}/health`)).json(),
    post: (body, signal) => fetch(`${url}/edges`, { method: 'POST', body, signal }),
    stop: () => (ended.child.kill('SIGTERM'), ended),
  };
}
