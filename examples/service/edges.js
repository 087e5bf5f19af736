// Finds the edges in a PNG.
import * as cl from 'opencl-napi';
import { PNG } from 'pngjs';

const MAX_PIXELS = 16_000_000;

const { KERNEL_FILE = new URL('edges.cl', import.meta.url) } = process.env;

export const context = await cl.createContext();
const program = await context.buildFile(KERNEL_FILE);
// One local size for all pictures: PoCL compiles a function for each, and the cache keeps it.
const TILE = program.kernel('edges').workGroupInfo().workGroupSize >= 64 ? 8 : 4;

export const started = { device: context.device.name, origin: program.origin };

export class BadPicture extends Error {}

function decode(png) {
  try {
    if (png.readUInt32BE(16) * png.readUInt32BE(20) <= MAX_PIXELS) return PNG.sync.read(png);
  } catch (cause) {
    throw new BadPicture('The body is not a PNG', { cause });
  }
  throw new BadPicture(`The body is not a PNG of at most ${MAX_PIXELS} pixels`);
}

export async function findEdges(png, signal) {
  const { width, height, data } = decode(png);
  if (data.length === 0) throw new BadPicture('The picture has no pixels');
  const pixels = context.createBuffer(data, { access: 'read', label: 'pixels' });
  const strength = context.createBuffer(width * height, { uninitialized: true, label: 'strength' });
  try {
    context.queue.run(program.kernel('edges'), {
      global: [width, height].map((size) => Math.ceil(size / TILE) * TILE),
      local: [TILE, TILE],
      args: { pixels, size: [width, height], strength },
      signal,
    });
    const grey = await context.queue.read(strength, { signal });
    return PNG.sync.write(
      { width, height, data: Buffer.from(grey.buffer) },
      { colorType: 0, inputColorType: 0, inputHasAlpha: false },
    );
  } finally {
    pixels.release();
    strength.release();
  }
}
