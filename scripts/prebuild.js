// Builds the addons that go into the tarball, or those that the arguments name. Zig's C compiler
// links for any system and processor without a sysroot, and against the symbols of an old glibc.
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { addonSources, C_FLAGS, root, run } from './run.js';
import { needCondaPackage } from './system-packages.js';

// The oldest that Node's own builds run on.
const GLIBC = '2.28';
const TARGETS = {
  'linux-x64': `x86_64-linux-gnu.${GLIBC}`,
  'linux-arm64': `aarch64-linux-gnu.${GLIBC}`,
  'win32-x64': 'x86_64-windows-gnu',
};

if (process.platform !== 'linux' || !existsSync('/usr/include/CL')) {
  console.error('Prebuilds are made on Linux, after `npm run build`.');
  process.exit(1);
}
const zig = join(needCondaPackage('zig=0.15'), 'bin/zig');

// The rest of /usr/include belongs to this machine's glibc.
const work = join(root, 'build/prebuild');
rmSync(work, { recursive: true, force: true });
mkdirSync(work, { recursive: true });
symlinkSync('/usr/include/CL', join(work, 'CL'));

function windowsLinkFlags() {
  const definitions = 'node_modules/node-api-headers/def/node_api.def';
  run(zig, ['dlltool', '-m', 'i386:x86-64', '-d', definitions, '-l', `${work}/node.lib`]);
  return [`${work}/node.lib`, `-Wl,--out-implib,${work}/opencl.lib`];
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TARGETS);
for (const name of names) {
  const [platform] = name.split('-');
  mkdirSync(join(root, 'prebuilds', name), { recursive: true });
  run(zig, [
    ...['cc', '-target', TARGETS[name], ...C_FLAGS, '-isystem', work],
    ...['-O3', '-s', '-shared', '-o', `prebuilds/${name}/opencl.node`, ...addonSources(platform)],
    ...(platform === 'win32' ? windowsLinkFlags() : ['-fPIC', '-Wl,-z,nodelete']),
  ]);
}
