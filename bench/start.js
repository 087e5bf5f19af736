// One container's start, and then the speed of the kernel that it got.
import { context, program } from '../examples/warm-start/first-result.js';

const queue = context.createQueue({ profiling: true });
const length = context.device.type === 'gpu' ? 2 ** 24 : 2 ** 15;
const x = context.createBuffer({ type: Float32Array, length });
const durations = [];
for (let run = 0; run < 9; run++) {
  const launch = queue.run(program.kernel('k0'), { global: length, local: 64, args: [x, 2] });
  await launch;
  durations.push(launch.event.profile.duration / 1e6);
}
console.log(JSON.stringify({ kernelMs: Math.min(...durations) }));
