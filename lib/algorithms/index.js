// `opencl-napi/algorithms`. It uses only the public API, and the linter holds that.
export { buildFilter } from './filter.js';
export { buildHistogram } from './histogram.js';
export { buildMap } from './map.js';
export { buildRandom } from './random.js';
export { buildReduce } from './reduce.js';
export { buildScan } from './scan.js';
export { buildSort } from './sort.js';
export { buildTopK } from './top-k.js';
