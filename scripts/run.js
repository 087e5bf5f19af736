// What the project's scripts share. They run before any npm package is installed.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** Runs a program in the project's folder, and ends this process if it fails. */
export function run(command, args, options = {}) {
  const { status, error, signal } = spawnSync(command, args, {
    cwd: root,
    stdio: 'inherit',
    ...options,
  });
  if (status === 0) return;
  console.error(
    `${[command, ...args].join(' ').slice(0, 200)} failed: ${error?.message ?? signal ?? `exit code ${status}`}`,
  );
  process.exit(status || 1);
}

export const succeeds = (command, args, options = {}) =>
  spawnSync(command, args, { cwd: root, stdio: ['pipe', 'ignore', 'ignore'], ...options })
    .status === 0;

/** npm and npx are scripts on Windows, which only a shell can run. */
export const npm = (args, options) =>
  run('npm', args, { shell: process.platform === 'win32', ...options });

/** The files under a folder of the project whose names match. */
export const filesIn = (folder, pattern) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => `${folder}/${name.replaceAll('\\', '/')}`)
    .sort();

/**
 * A copy in which the suite can run, once it has an addon.
 * @param {string} folder
 */
export function copyProject(folder) {
  const names = 'package.json README.md bench dist docs examples lib scripts src test'.split(' ');
  for (const name of names) cpSync(join(root, name), join(folder, name), { recursive: true });
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'));
}

/** The addon's C files for a platform. */
export const addonSources = (platform = process.platform) =>
  filesIn('src', /\.c$/).filter(
    (name) => !name.includes(platform === 'win32' ? 'os_posix' : 'os_windows'),
  );

/** The flags of binding.gyp, for the builds and tools that do without node-gyp. */
export const C_FLAGS = [
  ...['-std=c11', '-DNAPI_VERSION=8', '-D_GNU_SOURCE', '-fvisibility=hidden'],
  ...['-Wall', '-Wextra', '-Werror', '-Wno-unused-parameter'],
  ...['-isystem', join(root, 'node_modules/node-api-headers/include')],
];

/** Where Node came with its headers, node-gyp need not download them. */
export function nodeDirFlags() {
  const prefix = dirname(dirname(process.execPath));
  return existsSync(join(prefix, 'include/node/common.gypi')) ? [`--nodedir=${prefix}`] : [];
}

const hasHeaders = () =>
  existsSync(`${process.env.OPENCL_HEADERS}/CL/cl_icd.h`) ||
  succeeds(process.env.CC || 'cc', ['-E', '-'], { input: '#include <CL/cl_icd.h>\n', shell: true });

/** What a build from source lacks, as [what, Debian's package for it]. */
export function missingBuildTools() {
  if (process.platform === 'win32') return [];
  const hasCompiler = ['cc', 'c++', 'make'].every((tool) => succeeds(tool, ['--version']));
  return [
    !hasCompiler && ['a C compiler and make', 'build-essential'],
    !succeeds('python3', ['--version']) && ['Python 3', 'python3'],
    !(hasCompiler ? hasHeaders() : existsSync('/usr/include/CL/cl_icd.h')) && [
      'the OpenCL headers',
      'opencl-c-headers',
    ],
  ].filter(Boolean);
}

/** Tells how to install things by hand. */
export const adviceFor = (missing) =>
  `Missing: ${missing.map(([what]) => what).join(', ')}.
  Debian, Ubuntu: apt-get install ${missing.map(([, name]) => name).join(' ')}
  Fedora:         dnf install gcc-c++ make python3 opencl-headers ocl-icd pocl
  Alpine:         apk add build-base python3 opencl-headers opencl-icd-loader
  macOS:          xcode-select --install; brew install opencl-headers
                  export OPENCL_HEADERS="$(brew --prefix opencl-headers)/include"`;
