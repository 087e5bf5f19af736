// Starts two "containers" that share only a volume. The first compiles; the second does not.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const script = fileURLToPath(new URL('first-result.js', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'warm-start-'));

function startContainer() {
  const home = mkdtempSync(join(folder, 'home-'));
  const fresh = { HOME: home, XDG_CACHE_HOME: home, TMPDIR: home };
  const env = { ...process.env, ...fresh, NODE_OPENCL_CACHE_DIR: join(folder, 'volume') };
  return JSON.parse(execFileSync(process.execPath, [script], { env }));
}

/** Kernel k0 in plain JS. */
function expectedResult() {
  const powers = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.1, 0.11, 0.12];
  const step = (v, power, i) =>
    Math.sin(v + i + 0.5) * Math.exp(-Math.abs(v)) + (Math.abs(v) + 2) ** power;
  return powers.reduce(step, 0);
}

try {
  console.log('Compiling ten kernels, and saving them to an empty volume...');
  const cold = startContainer();
  const warm = startContainer();
  assert.deepEqual([cold.origin, warm.origin], ['source', 'cache']);
  assert.equal(warm.result, cold.result);
  assert.ok(Math.abs(warm.result - expectedResult()) < 1e-4, `${warm.result} is wrong`);

  console.log(`Device: ${cold.device}`);
  console.log(
    `First process, from source:       ${cold.ms.toFixed(0).padStart(5)} ms to its first result`,
  );
  console.log(
    `Second process, from the binary:  ${warm.ms.toFixed(0).padStart(5)} ms, ${(cold.ms / warm.ms).toFixed(1)} times sooner`,
  );
  console.log(`Both gave ${warm.result.toFixed(5)}, as plain JS does.`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
