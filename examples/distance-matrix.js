// The distances between all pairs of points, in tiles, on every device at once.
// Usage: node examples/distance-matrix.js [POINTS]
import assert from 'node:assert/strict';
import * as cl from 'opencl-napi';

const count = Number(process.argv[2] ?? 8192);
const DIMENSIONS = 16;
const tileRows = Math.ceil(count / 32);

const points = Float32Array.from({ length: count * DIMENSIONS }, (_, i) => Math.sin(i * i));
const matrix = new Float32Array(count * count);
let nextRow = 0;

// Devices of different platforms cannot share a context, so each has its own. A faster one simply
// comes back for more tiles.
async function workOn(device) {
  const context = await cl.createContext({ device });
  const queue = context.createQueue({ profiling: device.queueProperties.has('profiling') });
  const program = await context.build(
    `kernel void distances(global const float *points, global float *tile) {
       size_t column = get_global_id(0), row = get_global_id(1);
       float sum = 0;
       for (int d = 0; d < DIMENSIONS; d++) {
         float step = points[row * DIMENSIONS + d] - points[column * DIMENSIONS + d];
         sum += step * step;
       }
       tile[(row - get_global_offset(1)) * get_global_size(0) + column] = sqrt(sum);
     }`,
    { defines: { DIMENSIONS } },
  );
  const args = {
    points: context.createBuffer(points, { access: 'read' }),
    tile: context.createBuffer({
      type: Float32Array,
      length: tileRows * count,
      uninitialized: true,
    }),
  };

  const spent = { device: device.name, tiles: 0, 'kernels, ms': 0, 'transfers, ms': 0 };
  while (nextRow < count) {
    const [row, rows] = [nextRow, Math.min(tileRows, count - nextRow)];
    nextRow += rows;
    const launch = queue.run(program.kernel('distances'), {
      global: [count, rows],
      offset: [0, row],
      args,
    });
    const read = queue.read(args.tile, {
      into: matrix.subarray(row * count, (row + rows) * count),
    });
    await read;
    spent.tiles++;
    spent['kernels, ms'] += (launch.event.profile?.duration ?? NaN) / 1e6;
    spent['transfers, ms'] += (read.event.profile?.duration ?? NaN) / 1e6;
  }
  context.release();
  return spent;
}

const profiles = await Promise.all(
  cl
    .devices()
    .filter((device) => device.compilerAvailable)
    .map(workOn),
);
const rounded = (value) => (typeof value === 'number' ? Number(value.toFixed(2)) : value);
console.table(JSON.parse(JSON.stringify(profiles, (_, value) => rounded(value))));

// One cell of every row and of every column.
const point = (index) => points.subarray(index * DIMENSIONS, (index + 1) * DIMENSIONS);
for (let row = 0; row < count; row++) {
  const column = count - 1 - row;
  const expected = Math.hypot(...point(row).map((value, d) => value - point(column)[d]));
  assert.ok(Math.abs(matrix[row * count + column] - expected) < 1e-4, `row ${row}`);
}
console.log(`The ${count} x ${count} matrix matches plain JS.`);
