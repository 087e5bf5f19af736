import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { faulty } from './faulty.js';
import { runsOnWindows } from './not-on-windows.js';
import { inChild, projectPath } from './processes.js';
import { noteTest } from './skip.js';

const saveKernels = (file, env) =>
  inChild(
    async ({ cl }, [source, target]) =>
      (await (await cl.createContext()).buildFile(source)).save(target),
    { input: [projectPath('test/support/kernels.cl'), file], env },
  );

export async function mochaGlobalSetup() {
  const folder = mkdtempSync(join(tmpdir(), 'opencl-napi-test-'));

  delete process.env.NODE_OPENCL_CACHE_DIR;
  Object.assign(process.env, {
    TEST_TEMP: folder,
    TEST_KERNELS: join(folder, 'kernels.clprogram'),
    TEST_FAULTY_KERNELS: join(folder, 'faulty.clprogram'),
    POCL_CACHE_DIR: join(folder, 'pocl'),
  });
  if (process.env.TEST_COUNT_OBJECTS) {
    for (const [name, value] of Object.entries(faulty())) if (value) process.env[name] = value;
  }
  await saveKernels(process.env.TEST_KERNELS);
  if (!process.env.TEST_REAL_DRIVER_ONLY)
    await saveKernels(process.env.TEST_FAULTY_KERNELS, faulty());
}

export const mochaHooks = {
  beforeEach() {
    noteTest(this.currentTest);
    if (process.platform === 'win32' && !runsOnWindows(this.currentTest.fullTitle())) this.skip();
  },
};

export function mochaGlobalTeardown() {
  rmSync(process.env.TEST_TEMP, { recursive: true, force: true });
}
