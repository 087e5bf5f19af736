// One container's start with many programs. Usage: program-set.js OPTIONS FILE...
const [options, ...files] = process.argv.slice(2);
const start = process.hrtime.bigint();
const cl = await import('opencl-napi');

const context = await cl.createContext();
const builds = await Promise.allSettled(files.map((file) => context.buildFile(file, { options })));
const programs = builds.flatMap(({ value }) => value ?? []);
const kernels = programs.flatMap((one) => one.kernelNames.map((name) => one.kernel(name))).length;
const ms = Number(process.hrtime.bigint() - start) / 1e6;

await cl.cache.flush();
const savedMs = Number(process.hrtime.bigint() - start) / 1e6;
const origins = builds.map(({ value }) => value?.origin ?? 'failed');
console.log(JSON.stringify({ ms, savedMs, kernels, origins }));
