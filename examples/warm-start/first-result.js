// What one container does: load the package, build a kernel, and get a first result.
const start = process.hrtime.bigint();
const cl = await import('opencl-napi');

export const context = await cl.createContext();
export const program = await context.buildFile(
  new URL('../../bench/ten-kernels.cl', import.meta.url),
);
const x = context.createBuffer({ type: Float32Array, length: 64 });
context.queue.run(program.kernel('k0'), { global: x.length, args: [x, 2] });
const [result] = await context.queue.read(x);

const ms = Number(process.hrtime.bigint() - start) / 1e6;
console.log(JSON.stringify({ ms, result, origin: program.origin, device: context.device.name }));
