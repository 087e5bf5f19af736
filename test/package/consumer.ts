// Must compile against the tarball's types. It is never run.
import * as cl from 'opencl-napi';
import { buildReduce, buildSort, buildTopK } from 'opencl-napi/algorithms';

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

const Inner = cl.struct('Inner', { id: 'ulong' });
const Body = cl.struct('Body', { position: 'float3', tags: ['uchar', 3], inner: [Inner, 2] });
const body = { position: [1, 2, 3], tags: new Uint8Array(3), inner: [{ id: 1 }, { id: 2n }] };
const bodies = context.createBuffer(Body.pack([body]), { label: 'bodies' }).as(Body);
const [first] = Body.unpack(await queue.read(bodies, { label: 'fetch' }));
export const fields: [bigint, number[], number] = [
  first.inner[0].id,
  first.position,
  Body.offsets.tags,
];
export const named: cl.Unpacked<typeof Body> = first;
Body.unpack(await queue.read(context.createBuffer({ type: Body, length: 1 })));
await queue.run(program.kernel('f'), { global: 1, args: [bodies, Body.of(first)], label: 'step' });
// @ts-expect-error A field that the struct lacks.
Body.of({ ...body, mass: 1 });
// @ts-expect-error A missing one.
Inner.pack([{}]);
// @ts-expect-error A vector is not a number.
Body.of({ ...body, position: 1 });
// @ts-expect-error No such type.
cl.struct('Wrong', { a: 'float5' });
// @ts-expect-error Nor inside an array.
cl.struct('Wrong', { a: ['flaot', 2] });

const [sum, longSum, topK, sort] = await Promise.all([
  buildReduce(context, { type: 'float' }),
  buildReduce(context, { type: 'long', combine: 'a ^ b' }),
  buildTopK(context, { type: 'int', smallest: true }),
  buildSort(context, { type: 'float', valueType: Body }),
]);
export const results: [number, bigint, Int32Array] = [
  await sum(queue, { input: x, waitFor: sort(queue, { keys: x, values: bodies }) }),
  await longSum(queue, { input: x }),
  (await topK(queue, { input: x, k: 1 })).values,
];
export const converted: number = await queue.read(x, { convert: (array) => array.length });
// @ts-expect-error Keys are scalars.
await buildSort(context, { type: 'float4' });
// @ts-expect-error It needs a k.
await topK(queue, { input: x });
