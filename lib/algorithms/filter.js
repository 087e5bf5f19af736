import { checkOperand, elementOf, lengthOf } from './elements.js';
import filter from './kernels/filter.cl';
import { Parameters } from './parameters.js';
import { buildKernels, checkSpec } from './program.js';
import { allButLast, reductionOf, segmentsToReduce, totalsOf } from './reduction.js';
import { returning } from './source.js';
import { commandOf } from './steps.js';

/**
 * @import { Context } from '../index.js'
 * @import { Memory, Type } from './elements.js'
 * @import { Arguments } from './parameters.js'
 * @import { Spec } from './program.js'
 * @import { CallOptions } from './steps.js'
 */

/** @param {Uint8Array} bytes */
const countIn = (bytes) => Number(new BigUint64Array(bytes.buffer)[0]);

/**
 * Keeps the elements `x`, at index `i`, for which a predicate holds.
 * @param {Context} context @param {Spec & { type: Type, predicate: string, parameters?: string }} spec
 */
export async function buildFilter(context, spec) {
  const { type, predicate, parameters } = checkSpec(context, spec, [
    'type',
    'predicate',
    'parameters',
  ]);
  const [element, count] = [elementOf(type), elementOf('ulong')];
  const declared = new Parameters(parameters, `global const ${element.name} *alg_input`);
  const counting = reductionOf(count, {}, declared, 'alg_keeps(alg_input[i], i ALG_ARGUMENTS)');
  const kernels = await buildKernels(context, spec, {
    ...{
      name: 'filter',
      elements: [element],
      size: element.size,
      files: [...counting.files, filter],
    },
    parameters: declared.declared,
    macros: { ...counting.macros, AlgElement: element.name },
    code: `static inline bool alg_keeps(const ${element.name} x, const ulong i${declared.declared}) ${returning('predicate', predicate)}${counting.code}`,
  });
  const read = declared.readerFor(kernels.byName.filter, predicate);

  return commandOf(
    context,
    ['input', 'output', 'args'],
    (
      steps,
      /** @type {CallOptions & { input: Memory, output: Memory, args?: Arguments }} */ options,
    ) => {
      const input = checkOperand(context, 'input', options.input, element, 'read');
      const output = checkOperand(context, 'output', options.output, element, 'write');
      const { values, buffers, indexed } = read(options.args);
      for (const buffer of [input, ...buffers]) output.refuseOverlap(buffer);
      const length = lengthOf(options.length, [input, output], [input, output, ...indexed]);

      const segments = segmentsToReduce(kernels, length);
      const args = [input.bytes, ...values];
      const kept = steps.scratch(count.size);
      const totals = totalsOf(steps, kernels, count.size, length, allButLast(segments), args);
      steps.run(kernels, 'filter', segments.count, [
        length,
        segments.length,
        totals,
        kept,
        output.bytes,
        ...args,
      ]);
      return steps.read(kept, countIn);
    },
  );
}
