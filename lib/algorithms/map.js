import { lengthOf } from './elements.js';
import map from './kernels/map.cl';
import { Parameters } from './parameters.js';
import { buildKernels, checkSpec } from './program.js';
import { named } from './source.js';
import { commandOf } from './steps.js';

/**
 * @import { Context } from '../index.js'
 * @import { Arguments } from './parameters.js'
 * @import { Spec } from './program.js'
 * @import { CallOptions } from './steps.js'
 */

// A body may be costly, so even a short length is spread over the device.
const LEAST_SEGMENT = 256;

/**
 * Runs statements for each index `i`.
 * @param {Context} context @param {Spec & { parameters: string, body: string }} spec
 */
export async function buildMap(context, spec) {
  const { parameters, body } = checkSpec(context, spec, ['parameters', 'body']);
  const declared = new Parameters(parameters);
  const kernels = await buildKernels(context, spec, {
    ...{
      name: 'map',
      macros: declared.macros,
      parameters: declared.declared,
      files: [map],
      size: 4,
    },
    code: `static inline void alg_body(const ulong i${declared.declared}) {${named('body', body)};}`,
  });
  const read = declared.readerFor(kernels.byName.map, body);

  return commandOf(
    context,
    ['args'],
    (steps, /** @type {CallOptions & { args?: Arguments }} */ options) => {
      const { values, buffers, indexed, written } = read(options.args);
      for (const output of written) {
        if (indexed.includes(output))
          for (const other of indexed) output.refuseOverlap(other, true);
      }
      const length = lengthOf(options.length, buffers, indexed);
      const segments = kernels.segmentsOf(length, LEAST_SEGMENT);
      return steps.run(kernels, 'map', segments.count, [length, segments.length, ...values]);
    },
  );
}
