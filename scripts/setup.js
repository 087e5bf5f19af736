// Makes a checkout ready: installs what is missing, and builds what is out of date. It writes only
// to stderr, so that the command after it can print JSON.
import { existsSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { filesIn, missingBuildTools, nodeDirFlags, npm, root, run, succeeds } from './run.js';
import { installWithApt } from './system-packages.js';

const toStderr = { stdio: ['inherit', 2, 2] };
const changedAt = (file) => statSync(join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isStale = (output, inputs) => inputs.some((input) => changedAt(input) > changedAt(output));

function missingRuntime() {
  if (process.platform !== 'linux') return [];
  const hasLoader = succeeds('sh', [
    '-c',
    'PATH="$PATH:/sbin" ldconfig -p | grep -q libOpenCL.so.1',
  ]);
  const hasDriver = process.env.OCL_ICD_VENDORS || existsSync('/etc/OpenCL/vendors/pocl.icd');
  return [
    !hasLoader && ['the OpenCL loader', 'ocl-icd-libopencl1'],
    !hasDriver && ['PoCL', 'pocl-opencl-icd'],
  ].filter(Boolean);
}

installWithApt([...missingBuildTools(), ...missingRuntime()]);

if (isStale('node_modules/.package-lock.json', ['package-lock.json'])) {
  console.error('Installing npm packages');
  npm(['ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund'], toStderr);
}

if (isStale('build/Release/opencl.node', ['binding.gyp', ...filesIn('src', /\.[ch]$/)])) {
  console.error('Building the addon');
  const gyp = ['node_modules/node-gyp/bin/node-gyp.js', 'configure', 'build', '--jobs=max'];
  run(process.execPath, [...gyp, '--loglevel=error', '--strict=true', ...nodeDirFlags()], {
    stdio: ['ignore', process.platform === 'win32' ? 2 : 'ignore', 2],
  });
  // make leaves the file alone if a change did not affect it.
  utimesSync(join(root, 'build/Release/opencl.node'), new Date(), new Date());
}

if (isStale('dist/index.js', ['scripts/bundle.js', ...filesIn('lib', /\.(js|cl)$/)])) {
  run(process.execPath, ['scripts/bundle.js'], toStderr);
}
