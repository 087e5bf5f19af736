// Projects outside the checkout that install the tarball.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../../scripts/run.js';

export const here = (name) => join(root, 'test/package', name);
// npm tells its scripts about this project, and the others must not hear of it.
export const outside = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name),
  ),
);
export const run = (cwd, [command, ...args], env) =>
  execFileSync(command, args, {
    cwd,
    env: { ...outside, ...env },
    encoding: 'utf8',
    stdio: 'pipe',
  });

export const scratch = fs.mkdtempSync(join(tmpdir(), 'opencl-napi-package-'));
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));

run(root, ['npm', 'pack', '--pack-destination', scratch]);
export const tarball = join(scratch, fs.readdirSync(scratch)[0]);

export function projectWith(spec, more = [], env = {}) {
  const cwd = fs.mkdtempSync(join(scratch, 'project-'));
  fs.writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
  run(cwd, ['npm', 'install', spec, ...more], env);
  return cwd;
}
