// To export a binary, PoCL compiles every kernel while holding a lock that each launch needs. That
// would stall a service for seconds, so the cache has another process do it.
import { packagePath } from '../package-path.js';
import { builtin } from '../runtime/builtins.js';

/**
 * @import { Identity } from './identity.js'
 * @typedef {{ device: Identity, text: string, flags: string[] }} ExportOrder
 */

/**
 * Rejects where no such process can be run.
 * @param {ExportOrder} order
 * @param {{ env: NodeJS.ProcessEnv, cwd: string }} surroundings As they were for the first build.
 * @returns {Promise<Uint8Array>}
 */
export function exportInChild(order, { env, cwd }) {
  return new Promise((resolve, reject) => {
    // In a single executable, execPath is the application itself.
    if (builtin('node:sea').isSea()) throw new Error('There is no Node to run');
    const child = builtin('node:child_process').fork(packagePath('dist/export-child.js'), {
      cwd,
      execArgv: [],
      env: {
        ...env,
        NODE_OPTIONS: '',
        NODE_OPENCL_CACHE_DIR: '',
        ELECTRON_RUN_AS_NODE: '1',
      },
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    /** @type {Uint8Array | undefined} */
    let binary;
    child.on('message', (message) => {
      binary = /** @type {Uint8Array} */ (message);
      child.disconnect();
    });
    child.on('error', reject);
    child.on('exit', (code, signal) =>
      binary ? resolve(binary) : reject(new Error(`The export ended with ${signal ?? code}`)),
    );
    child.send(order);
  });
}
