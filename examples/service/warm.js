// Fills the volume before the service starts. It runs a real request, so that the cache also keeps
// what the driver compiles at the first launch. The process ends once that is saved.
import { PNG } from 'pngjs';
import { findEdges, started } from './edges.js';

await findEdges(PNG.sync.write(new PNG({ width: 64, height: 64 })));
console.log(`Kernels for ${started.device} came from ${started.origin}.`);
