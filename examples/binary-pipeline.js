// Three kernels from a raw binary, as on an FPGA: no compiler, stated signatures, an out-of-order
// queue, and explicit migration. Each batch is a chain, and the chains overlap.
// Usage: node examples/binary-pipeline.js [BINARY]
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as cl from 'opencl-napi';

const [BATCHES, LENGTH] = [4, 4096];
const context = await cl.createContext();

/** Stands in for the vendor's offline compiler. */
async function compileOffline() {
  const program = await context.build(`
    kernel void calibrate(global int *x, int gain, int bias) { x[get_global_id(0)] = x[get_global_id(0)] * gain + bias; }
    kernel void differ(global const int *x, global int *y) { size_t i = get_global_id(0); y[i] = i ? x[i] - x[i - 1] : 0; }
    kernel void detect(global int *y, int limit) { y[get_global_id(0)] = y[get_global_id(0)] > limit; }`);
  return (await program.getBinaries())[0];
}

const binary = process.argv[2] ? readFileSync(process.argv[2]) : await compileOffline();
const signatures = {
  calibrate: 'global int *x, int gain, int bias',
  differ: 'global const int *x, global int *y',
  detect: 'global int *y, int limit',
};
const program = await context.createProgramWithBinary(binary, { signatures }).build();
const queue = context.createQueue({
  outOfOrder: context.device.queueProperties.has('out-of-order'),
});

function findJumps(samples) {
  const x = context.createBuffer(samples);
  const y = context.createBuffer({ type: Int32Array, length: LENGTH, uninitialized: true });
  let last = queue.migrate([x, y]);
  for (const [name, args] of [
    ['calibrate', { x, gain: 3, bias: -5 }],
    ['differ', { x, y }],
    ['detect', { y, limit: 150 }],
  ]) {
    last = queue.run(program.kernel(name), { global: LENGTH, args, waitFor: last });
  }
  return queue.read(y, { waitFor: queue.migrate(y, { to: 'host', waitFor: last }) });
}

const batches = Array.from({ length: BATCHES }, (_, batch) =>
  Int32Array.from({ length: LENGTH }, (_, i) => (i * i + batch) % 101),
);
const results = await Promise.all(batches.map(findJumps));
for (const [index, samples] of batches.entries()) {
  assert.deepEqual(
    results[index],
    samples.map((value, i) => i > 0 && 3 * (value - samples[i - 1]) > 150),
  );
}
console.log(
  `Found ${results.map((flags) => flags.filter(Boolean).length).join(', ')} jumps, which matches plain JS.`,
);
