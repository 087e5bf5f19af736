// Builds the addons that go into the tarball. Zig's C compiler links against the symbols of an old
// glibc, for any processor, without a sysroot.
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { addonSources, C_FLAGS, root, run } from './run.js';
import { needCondaPackage } from './system-packages.js';

// The oldest that Node's own builds run on.
const GLIBC = '2.28';
const TARGETS = { 'linux-x64': 'x86_64', 'linux-arm64': 'aarch64' };

if (process.platform !== 'linux' || !existsSync('/usr/include/CL')) {
  console.error('Prebuilds are made on Linux, after `npm run build`.');
  process.exit(1);
}
const zig = join(needCondaPackage('zig=0.15'), 'bin/zig');

// The rest of /usr/include belongs to this machine's glibc.
const headers = join(root, 'build/opencl-headers');
rmSync(headers, { recursive: true, force: true });
mkdirSync(headers, { recursive: true });
symlinkSync('/usr/include/CL', join(headers, 'CL'));

for (const [name, processor] of Object.entries(TARGETS)) {
  mkdirSync(join(root, 'prebuilds', name), { recursive: true });
  run(zig, [
    ...['cc', '-target', `${processor}-linux-gnu.${GLIBC}`, ...C_FLAGS, '-isystem', headers],
    ...['-O3', '-s', '-fPIC', '-shared', '-Wl,-z,nodelete', '-o', `prebuilds/${name}/opencl.node`],
    ...addonSources('linux'),
  ]);
}
