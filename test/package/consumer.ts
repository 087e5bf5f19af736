// Must compile against the tarball's types. It is never run.
import * as cl from 'opencl-napi';

using context = await cl.createContext({ device: 'gpu' });
using program = await context.build('', { defines: { N: 1 }, cache: false });
using x = context.createBuffer(Float32Array.of(1, 2, 3));
const { queue } = context;

const launch = queue.run(program.kernel('f'), { global: [3, 1], args: { x, by: cl.float(2) } });
const floats: Float32Array = await queue.read(x, { waitFor: launch });
const ints: Int32Array = await queue.read(context.createBuffer({ type: Int32Array, length: 4 }));
const bytes: Uint8Array = await queue.read(context.createBuffer(16));
const words: Uint32Array = await queue.read(x.as(Uint32Array));
const into: DataView = await queue.read(x, { into: new DataView(new ArrayBuffer(12)) });
const pixels: Float32Array = await queue.read(context.createImage({ width: 1, type: 'float' }));
const rgba: Uint8Array = await queue.read(context.createImage({ width: 1 }));
const shared: Int16Array = await queue.read(
  context.createSVMBuffer({ type: Int16Array, length: 1 }),
);
const host: Float64Array = context.createHostArray(Float64Array, 1);
await using mapping = await queue.map(x, { mode: 'read' });
const mapped: Float32Array = mapping.data;
const type: 'gpu' | 'cpu' | 'accelerator' | 'custom' = context.device.type;
const binaries: ArrayBuffer[] = await program.getBinaries();
const duration: number | undefined = launch.event.profile?.duration;
const typed: cl.Buffer<Float32Array> = x;
export const all = [
  floats,
  ints,
  bytes,
  words,
  into,
  pixels,
  rgba,
  shared,
  host,
  mapped,
  type,
  binaries,
  duration,
  typed,
];

// @ts-expect-error A read has the buffer's element type.
export const wrong: Float64Array = await queue.read(x);
// @ts-expect-error Modes are a union.
await queue.map(x, { mode: 'rw' });
// @ts-expect-error So are filters.
context.createSampler({ filter: 'cubic' });
// @ts-expect-error A launch needs a size.
await queue.run(program.kernel('f'), { args: [x] });
// @ts-expect-error Unknown options are refused.
await context.build('', { define: {} });
