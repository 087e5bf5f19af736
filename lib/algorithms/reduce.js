import { checkOperand, elementOf, lengthOf } from './elements.js';
import { Parameters } from './parameters.js';
import { buildKernels, checkSpec } from './program.js';
import { reductionOf, segmentsToReduce, totalsOf } from './reduction.js';
import { commandOf } from './steps.js';

/**
 * @import { CommandQueue, Context, Enqueued, Unpacked } from '../index.js'
 * @import { Memory, Type } from './elements.js'
 * @import { Arguments } from './parameters.js'
 * @import { Spec } from './program.js'
 * @import { Operator } from './reduction.js'
 * @import { CallOptions } from './steps.js'
 * @typedef {CallOptions & { input?: Memory, args?: Arguments }} ReduceOptions
 */
/**
 * @template V
 * @typedef {{
 *   (queue: CommandQueue, options: ReduceOptions & { output: Memory }): Enqueued<void>,
 *   (queue: CommandQueue, options: ReduceOptions): Enqueued<V>,
 * }} Reduce
 */

/**
 * Combines a buffer's elements, or an expression's values, into one.
 * @template {Type} T
 * @param {Context} context
 * @param {Spec & Operator & { type: T, parameters?: string, value?: string }} spec
 * @returns {Promise<Reduce<Unpacked<T>>>}
 */
export async function buildReduce(context, spec) {
  const { type, parameters, value } = checkSpec(context, spec, [
    'type',
    'combine',
    'identity',
    'parameters',
    'value',
  ]);
  const element = elementOf(type);
  if (parameters !== undefined && value === undefined)
    throw new TypeError('The option parameters needs a value');
  const declared = new Parameters(
    value === undefined ? `global const ${element.name} *input` : parameters,
  );
  const kernels = await buildKernels(context, spec, {
    name: 'reduce',
    ...reductionOf(element, spec, declared, value ?? 'input[i]'),
  });
  const readArguments = declared.readerFor(kernels.byName.reduce, value ?? '');

  /** @param {ReduceOptions} options */
  function read({ input, args }) {
    if (value !== undefined) return readArguments(args);
    const operand = checkOperand(context, 'input', input, element, 'read');
    return { values: [operand.bytes], buffers: [operand], indexed: [operand] };
  }
  /** @param {Uint8Array} bytes @returns {any} */
  const unpack = (bytes) => element.box.unpack(bytes.subarray(0, element.size))[0].value;

  const names = [value === undefined ? 'input' : 'args', 'output'];
  return commandOf(
    context,
    names,
    (steps, /** @type {ReduceOptions & { output?: Memory }} */ options) => {
      const { values, buffers, indexed } = read(options);
      const length = lengthOf(options.length, buffers, indexed);
      const output =
        options.output === undefined
          ? undefined
          : checkOperand(context, 'output', options.output, element, 'write');
      if (output) lengthOf(1, [output]);
      for (const buffer of buffers) output?.refuseOverlap(buffer);

      const segments = segmentsToReduce(kernels, length);
      const totals =
        segments.count > 1
          ? totalsOf(steps, kernels, element.size, length, segments, values)
          : null;
      const count = totals ? segments.count : length;
      const result = output ? undefined : steps.scratch(element.size);
      const launch = steps.run(kernels, 'reduce', 1, [
        count,
        count,
        1,
        totals,
        output?.bytes ?? result ?? null,
        ...values,
      ]);
      return result ? steps.read(result, unpack) : launch;
    },
  );
}
