// A fountain of particles: a buffer of structs, atomics and defines, drawn through a mapped buffer.
// Mapping a frame like this is also the way to display it where GL sharing is missing.
// Usage: node examples/particles.js [PARTICLES] [OUTPUT_FOLDER] [WIDTH]
import assert from 'node:assert/strict';
import * as cl from 'opencl-napi';
import { writePng } from './png.js';

const [count = 200_000, folder = 'out', width = 640] = process.argv
  .slice(2)
  .map((text) => Number(text) || text);
const height = width / 2;
const [FRAMES, STEPS] = [4, 24];
// Positions are in 1/65536 of the picture's height, so the device and JS agree exactly.
const [ONE, GRAVITY] = [65536, 60];

const Particle = cl.struct('Particle', { x: 'int', y: 'int', vx: 'int', vy: 'int' });

const context = await cl.createContext();
const { queue } = context;
const program = await context.build(
  `${Particle.declaration}
   kernel void advance(global Particle *all) {
     Particle p = all[get_global_id(0)];
     for (int i = 0; i < STEPS; i++) {
       p.x += p.vx;
       p.y += p.vy -= GRAVITY;
       if (p.y < 0) { p.y = -p.y; p.vy = -p.vy * 3 / 4; }
     }
     all[get_global_id(0)] = p;
   }

   kernel void splat(global const Particle *all, global uint *density) {
     Particle p = all[get_global_id(0)];
     int x = p.x * HEIGHT / ONE, y = p.y * HEIGHT / ONE;
     if (x >= 0 && x < WIDTH && y < HEIGHT) atomic_inc(&density[(HEIGHT - 1 - y) * WIDTH + x]);
   }

   kernel void shade(global const uint *density, global uchar4 *frame) {
     float glow = log1p((float)density[get_global_id(0)]) / 2.5f;
     frame[get_global_id(0)] = convert_uchar4_sat((float4)(glow * glow * 250, glow * 220, 24 + glow * 420, 255));
   }`,
  { defines: { WIDTH: width, HEIGHT: height, ONE, GRAVITY, STEPS } },
);

// Seven jets, with a spread from a fixed sequence.
const state = Array.from({ length: count }, (_, i) => {
  const [along, across] = [(i * 0.7548777) % 1, (i * 0.5698403) % 1];
  const angle = ((i % 7) - 3) * 0.09 + (across - 0.5) * 0.035;
  const speed = 1100 + 1650 * Math.sqrt(along);
  const [vx, vy] = [Math.sin(angle) * speed, Math.cos(angle) * speed].map(Math.trunc);
  return { x: ONE, y: 0, vx, vy };
});
const particles = context.createBuffer(Particle.pack(state)).as(Particle);
const density = context.createBuffer({ type: Uint32Array, length: width * height });
const frame = context.createBuffer(width * height * 4, { pinned: true });

function advanceInJs() {
  const expected = new Uint32Array(width * height);
  for (const p of state) {
    for (let i = 0; i < STEPS; i++) {
      p.x += p.vx;
      p.y += p.vy -= GRAVITY;
      if (p.y < 0) [p.y, p.vy] = [-p.y, Math.trunc((-p.vy * 3) / 4)];
    }
    const [column, row] = [p.x, p.y].map((position) => Math.trunc((position * height) / ONE));
    if (column >= 0 && column < width && row < height)
      expected[(height - 1 - row) * width + column]++;
  }
  return expected;
}

for (let index = 0; index < FRAMES; index++) {
  queue.run(program.kernel('advance'), { global: count, args: [particles] });
  queue.fill(density, 0);
  queue.run(program.kernel('splat'), { global: count, args: [particles, density] });
  queue.run(program.kernel('shade'), { global: width * height, args: [density, frame] });
  const { data, unmap } = await queue.map(frame, { mode: 'read' });
  writePng(`${folder}/particles-${index}.png`, { width, height, data });
  unmap();
  assert.deepEqual(await queue.read(density), advanceInJs());
}
console.log('Every frame matches plain JS.');
