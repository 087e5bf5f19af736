// What knowing types costs: packing structs beside a DataView loop, and a cold build with a typedef
// beside one without. Each figure is the median of ratios within a round.
// Usage: node bench/types.js [ROUNDS]
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as cl from 'opencl-napi';

const rounds = Number(process.argv[2] ?? 11);

/** @param {string} title @param {...((round: number) => unknown)} contenders */
async function compare(title, ...contenders) {
  const rows = [];
  for (let round = 0; round <= rounds; round++) {
    const times = [];
    for (const index of round % 2 ? [0, 1] : [1, 0]) {
      const start = performance.now();
      await contenders[index](round);
      times[index] = performance.now() - start;
    }
    if (round > 0) rows.push(times);
  }
  const [ours, theirs] = rows.sort(([a, b], [c, d]) => a / b - c / d)[rounds >> 1];
  console.log(
    `${title}: ${(ours / theirs).toFixed(2)} (${ours.toFixed(1)} ms over ${theirs.toFixed(1)})`,
  );
}

const Particle = cl.struct('Particle', { position: 'float3', mass: 'float', tags: ['uchar', 3] });
const Cell = cl.struct('Cell', { x: 'int', y: 'int', weight: 'float' });
const many = (make) => Array.from({ length: 1e6 }, (_, i) => make(i));
const particles = many((i) => ({ position: [i / 3, 0.5, -i], mass: i / 7, tags: [i & 255, 1, 2] }));
const cells = many((i) => ({ x: i, y: -i | 0, weight: i / 3 }));

function particlesByHand() {
  const view = new DataView(new ArrayBuffer(particles.length * 32));
  for (let i = 0; i < particles.length; i++) {
    const { position, mass, tags } = particles[i];
    for (let k = 0; k < 3; k++) view.setFloat32(i * 32 + k * 4, position[k], true);
    view.setFloat32(i * 32 + 16, mass, true);
    for (let k = 0; k < 3; k++) view.setUint8(i * 32 + 20 + k, tags[k]);
  }
  return view.buffer;
}

function cellsByHand() {
  const view = new DataView(new ArrayBuffer(cells.length * 12));
  for (let i = 0; i < cells.length; i++) {
    const { x, y, weight } = cells[i];
    view.setInt32(i * 12, x, true);
    view.setInt32(i * 12 + 4, y, true);
    view.setFloat32(i * 12 + 8, weight, true);
  }
  return view.buffer;
}

for (const [layout, objects, byHand] of [
  [Particle, particles, particlesByHand],
  [Cell, cells, cellsByHand],
]) {
  assert.ok(Buffer.from(byHand()).equals(layout.pack(objects)));
  await compare(`packing a million of ${layout.name}`, () => layout.pack(objects), byHand);
}

const context = await cl.createContext();
const SOURCES = {
  'one small kernel': 'kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }',
  'ten kernels': readFileSync(new URL('ten-kernels.cl', import.meta.url), 'utf8'),
};
for (const [title, source] of Object.entries(SOURCES)) {
  // No cache has seen these.
  const build = (text) =>
    context.build(`${text}\nkernel void new_${Math.random().toString(36).slice(2)}(void) {}`, {
      cache: false,
    });
  const typed = `typedef float real;\n${source.replace(/\bfloat\b/g, 'real')}`;
  await compare(
    `a cold build of ${title} with a typedef`,
    () => build(typed),
    () => build(source),
  );
}
