// Erodes and dilates a grey PNG, through images and a sampler.
// Usage: node examples/morphology.js [INPUT.png] [OUTPUT_FOLDER]
import assert from 'node:assert/strict';
import * as cl from 'opencl-napi';
import { readPng, writePng } from './png.js';

const [input = new URL('speckled.png', import.meta.url), folder = 'out'] = process.argv.slice(2);
const RADIUS = 1;

const context = await cl.createContext();
const program = await context.build(
  `kernel void morph(read_only image2d_t in, sampler_t edges, int dilate, write_only image2d_t out) {
     int2 at = (int2)(get_global_id(0), get_global_id(1));
     float4 best = read_imagef(in, edges, at);
     for (int y = -RADIUS; y <= RADIUS; y++) {
       for (int x = -RADIUS; x <= RADIUS; x++) {
         float4 near = read_imagef(in, edges, at + (int2)(x, y));
         best = dilate ? max(best, near) : min(best, near);
       }
     }
     write_imagef(out, at, best);
   }`,
  { defines: { RADIUS } },
);

const { width, height, data } = readPng(input);
const source = context.createImage({ width, height, data, access: 'read' });
const target = context.createImage({ width, height, access: 'write' });
const edges = context.createSampler({ addressing: 'clamp-to-edge' });

function neighbours(pixel) {
  const clamp = (value, size) => Math.min(Math.max(value, 0), size - 1);
  const steps = Array.from({ length: 2 * RADIUS + 1 }, (_, i) => i - RADIUS);
  const [x, y] = [pixel % width, Math.floor(pixel / width)];
  return steps.flatMap((dy) =>
    steps.map((dx) => data[4 * (clamp(y + dy, height) * width + clamp(x + dx, width))]),
  );
}

for (const [name, dilate, pick] of [
  ['eroded', 0, Math.min],
  ['dilated', 1, Math.max],
]) {
  context.queue.run(program.kernel('morph'), {
    global: [width, height],
    args: [source, edges, dilate, target],
  });
  const result = await context.queue.read(target);
  for (let pixel = 0; pixel < width * height; pixel++)
    assert.equal(result[4 * pixel], pick(...neighbours(pixel)));
  writePng(`${folder}/${name}.png`, { width, height, data: result }, { grey: true });
}
console.log('Both match plain JS.');
