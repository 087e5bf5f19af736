// Runs when the package is installed. It builds the addon only if no prebuilt one loads, and never
// touches system packages.
import { join } from 'node:path';
import { adviceFor, missingBuildTools, nodeDirFlags, root, run } from './run.js';

function prebuildLoads() {
  try {
    process.dlopen(
      { exports: {} },
      join(root, `prebuilds/${process.platform}-${process.arch}/opencl.node`),
    );
    return true;
  } catch {
    return false;
  }
}

if (!prebuildLoads()) {
  const missing = missingBuildTools();
  if (missing.length > 0) {
    console.error(`opencl-napi has to be built from source here. ${adviceFor(missing)}`);
    process.exit(1);
  }
  // npm names its own node-gyp, and other package managers put one on the PATH.
  const args = ['rebuild', '--jobs=max', ...nodeDirFlags()];
  const { npm_config_node_gyp: gyp } = process.env;
  if (gyp) run(process.execPath, [gyp, ...args]);
  else run('node-gyp', args, { shell: process.platform === 'win32' });
}
