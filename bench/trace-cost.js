// Microseconds for a launch, among many and awaited. Run it with and without NODE_OPENCL_TRACE.
import * as cl from 'opencl-napi';

const context = await cl.createContext();
const { queue } = context;
const kernel = (await context.build('kernel void add(global int *x) { *x += 1; }')).kernel('add');
const options = { global: 1, args: [context.createBuffer(4)] };

for (const [title, batch] of Object.entries({ batched: 1000, awaited: 1 })) {
  const times = [];
  for (let round = 0; round < 21; round++) {
    const start = performance.now();
    for (let count = 1; count <= 10_000; count++) {
      const launch = queue.run(kernel, options);
      if (count % batch === 0) await launch;
    }
    times.push((performance.now() - start) / 10);
  }
  const resident = (process.memoryUsage.rss() / 2 ** 20).toFixed(0);
  console.log(`${title}: ${times.sort((a, b) => a - b)[10].toFixed(2)} µs, ${resident} MiB`);
}
