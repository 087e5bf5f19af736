// Finds the nearest neighbours of a query among a million embeddings: a kernel of our own scores them all,
// and top-k picks the best. Only the winners leave the device.
// Usage: node examples/nearest.js [COUNT]
import assert from 'node:assert/strict';
import * as cl from 'opencl-napi';
import { buildRandom, buildTopK } from 'opencl-napi/algorithms';

const count = Number(process.argv[2] ?? 1_000_000);
const [DIMENSIONS, K] = [64, 5];

const context = await cl.createContext();
const { queue } = context;
const [random, topK, program] = await Promise.all([
  buildRandom(context, { type: 'float', distribution: 'normal' }),
  buildTopK(context, { type: 'float' }),
  context.build(
    `kernel void cosine(global const float4 *all, global const float4 *query, global float *scores) {
       global const float4 *own = all + get_global_id(0) * (DIMENSIONS / 4);
       float4 product = 0, own_square = 0, query_square = 0;
       for (int i = 0; i < DIMENSIONS / 4; i++) {
         product += own[i] * query[i];
         own_square += own[i] * own[i];
         query_square += query[i] * query[i];
       }
       float4 ones = 1;
       scores[get_global_id(0)] = dot(product, ones) * rsqrt(dot(own_square, ones) * dot(query_square, ones));
     }`,
    { defines: { DIMENSIONS } },
  ),
]);

// A service would load these from its model's output.
const all = context.createBuffer({ type: Float32Array, length: count * DIMENSIONS });
random(queue, { output: all, seed: 1 });

async function nearest(embedding) {
  const query = context.createBuffer(embedding);
  const scores = context.createBuffer({ type: Float32Array, length: count, uninitialized: true });
  queue.run(program.kernel('cosine'), { global: count, args: { all, query, scores } });
  const best = topK(queue, { input: scores, k: K });
  query.release();
  scores.release();
  return best;
}

const embeddings = await queue.read(all);
const embeddingOf = (index) => embeddings.subarray(index * DIMENSIONS, (index + 1) * DIMENSIONS);
const query = embeddingOf(42).map((x, i) => x + Math.sin(i));
await nearest(query);
const start = performance.now();
const { indices, values } = await nearest(query);
console.log(`Searched ${count} embeddings in ${(performance.now() - start).toFixed(1)} ms`);
console.table(
  Array.from(indices, (index, at) => ({ embedding: index, cosine: values[at].toFixed(4) })),
);

const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
const scores = Float64Array.from(
  { length: count },
  (_, i) => dot(embeddingOf(i), query) / Math.sqrt(dot(embeddingOf(i), embeddingOf(i))),
);
assert.deepEqual(
  Array.from(indices, (index) => scores[index]),
  [...scores.toSorted().slice(-K).reverse()],
);
console.log('That matches plain JS.');
