// Sums an array in local memory, with work-groups sized from what the kernel and the device allow.
// Usage: node examples/reduction.js [LENGTH]
import assert from 'node:assert/strict';
import * as cl from 'opencl-napi';

const length = Number(process.argv[2] ?? 10_000_000);

const context = await cl.createContext();
const { device, queue } = context;
const program = await context.build(`
  kernel void sum(global const uint *in, uint length, local uint *partial, global uint *out) {
    size_t i = get_local_id(0);
    partial[i] = get_global_id(0) < length ? in[get_global_id(0)] : 0;
    for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      if (i < stride) partial[i] += partial[i + stride];
    }
    if (i == 0) out[get_group_id(0)] = partial[0];
  }`);
const kernel = program.kernel('sum');

const { workGroupSize, localMemSize } = kernel.workGroupInfo();
const limit = Math.min(
  workGroupSize,
  device.maxWorkItemSizes[0],
  (device.localMemSize - localMemSize) / 4,
);
const local = 2 ** Math.floor(Math.log2(limit));

const data = Uint32Array.from({ length }, (_, i) => i % 251);
let values = context.createBuffer(data);
while (values.length > 1) {
  const groups = Math.ceil(values.length / local);
  const sums = context.createBuffer({ type: Uint32Array, length: groups, uninitialized: true });
  queue.run(kernel, {
    global: groups * local,
    local,
    args: [values, values.length, cl.local(local * 4), sums],
  });
  // The launch keeps it for as long as it needs it.
  values.release();
  values = sums;
}
const [total] = await queue.read(values);

assert.equal(total, data.reduce((sum, value) => sum + value, 0) % 2 ** 32);
console.log(`The sum is ${total}, from work-groups of ${local}, which matches plain JS.`);
