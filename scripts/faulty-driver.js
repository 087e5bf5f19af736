import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { C_FLAGS, root } from './run.js';

/** @param {string} output @param {string[]} names */
function compile(output, names) {
  const sources = names.map((name) => join(root, `test/faulty-driver/${name}.c`));
  execFileSync('cc', [...C_FLAGS, '-shared', '-fPIC', '-o', output, ...sources, '-ldl'], {
    env: { ...process.env, LD_PRELOAD: '' },
  });
}

/**
 * Writes faulty.so, its faulty.icd and old-loader.so.
 * @param {string} folder
 */
export function buildFaultyDriver(folder) {
  const driver = join(folder, 'faulty.so');
  compile(driver, ['icd', 'claims', 'failures', 'timing', 'stand_ins', 'counting']);
  compile(join(folder, 'old-loader.so'), ['old_loader']);
  writeFileSync(join(folder, 'faulty.icd'), driver);
}
