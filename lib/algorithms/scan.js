import { checkSwitch } from './checks.js';
import { checkOperand, elementOf, lengthOf } from './elements.js';
import scan from './kernels/scan.cl';
import singlePass from './kernels/single-pass.cl';
import { Parameters } from './parameters.js';
import { buildKernels, checkSpec } from './program.js';
import { allButLast, reductionOf, segmentsToReduce, totalsOf } from './reduction.js';
import { commandOf } from './steps.js';

/**
 * @import { Context } from '../index.js'
 * @import { Element, Memory, Type } from './elements.js'
 * @import { Spec } from './program.js'
 * @import { Operator } from './reduction.js'
 * @import { CallOptions, Steps } from './steps.js'
 * @typedef {Spec & Operator & { exclusive?: boolean }} ScanSpec
 */

/**
 * The one scan, which the sort uses too.
 * @param {Context} context @param {ScanSpec} spec @param {Element} element
 */
export async function buildScanSteps(context, spec, element) {
  const recipe = reductionOf(
    element,
    spec,
    new Parameters(`global const ${element.name} *input`),
    'input[i]',
  );
  const kernels = await buildKernels(context, spec, {
    ...{
      ...recipe,
      name: 'scan',
      files: [...recipe.files, scan, ...(element.size <= 4 ? [singlePass] : [])],
    },
    macros: { ...recipe.macros, ALG_EXCLUSIVE: checkSwitch(spec.exclusive, 'exclusive') },
  });
  /** @param {Steps} steps @param {number} length @param {Memory} input @param {Memory} output */
  return (steps, length, input, output) => {
    const { byName, group } = kernels;
    const segments = segmentsToReduce(kernels, length);
    const tiles = kernels.tilesOf(length).count;
    if (byName.scan_once && segments.count > 1 && tiles <= group * group) {
      const posts = steps.scratch((group + tiles) * 8, false);
      return steps.run(kernels, 'scan_once', tiles, [length, posts, output, input]);
    }
    const totals = totalsOf(steps, kernels, element.size, length, allButLast(segments), [input]);
    return steps.run(kernels, 'scan', segments.count, [
      length,
      segments.length,
      totals,
      output,
      input,
    ]);
  };
}

/**
 * Gives each element combined with all before it.
 * @param {Context} context @param {ScanSpec & { type: Type }} spec
 */
export async function buildScan(context, spec) {
  const element = elementOf(
    checkSpec(context, spec, ['type', 'combine', 'identity', 'exclusive']).type,
  );
  const enqueue = await buildScanSteps(context, spec, element);

  return commandOf(
    context,
    ['input', 'output'],
    (steps, /** @type {CallOptions & { input: Memory, output?: Memory }} */ options) => {
      const input = checkOperand(context, 'input', options.input, element, 'read');
      const output = checkOperand(
        context,
        'output',
        options.output ?? options.input,
        element,
        'write',
      );
      output.refuseOverlap(input, true);
      return enqueue(steps, lengthOf(options.length, [input, output]), input.bytes, output.bytes);
    },
  );
}
