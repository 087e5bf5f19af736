import { checkSwitch } from './checks.js';
import { bitsOfSize, checkOperand, elementOf, lengthOf, scalarOf } from './elements.js';
import rank from './kernels/rank.cl';
import sort from './kernels/sort.cl';
import { buildKernels, checkSpec } from './program.js';
import { operatorOf } from './reduction.js';
import { buildScanSteps } from './scan.js';
import { commandOf } from './steps.js';

/**
 * @import { Context, Enqueued, ScalarName } from '../index.js'
 * @import { Element, Memory, Type } from './elements.js'
 * @import { Spec } from './program.js'
 * @import { CallOptions, Steps } from './steps.js'
 */

const DIGITS = 256;
/** @type {Record<string, string>} */
const INFINITY_BITS = { half: '0x7c00', float: '0x7f800000u', double: '0x7ff0000000000000ul' };

/** What kernels/rank.cl needs. @param {Element} key @param {number} descending */
export const orderOf = ({ name, size, isFloat }, descending) => ({
  AlgBits: bitsOfSize(size),
  ALG_DESCENDING: descending,
  ...(isFloat
    ? { ALG_INFINITY_BITS: INFINITY_BITS[name] }
    : { ALG_IS_SIGNED: Number(name[0] !== 'u') }),
});

/** Payloads are only moved, so a device needs no support for their type. @param {number} size */
function wordsOfSize(size) {
  const word = [8, 4, 2, 1].find((bytes) => size % bytes === 0) ?? 1;
  return size === word ? bitsOfSize(size) : `struct { ${bitsOfSize(word)} words[${size / word}]; }`;
}

/**
 * The sort, which top-k uses too.
 * @param {Context} context @param {Spec} spec @param {Element} key @param {number} descending
 * @param {number} payloadSize 0 for none.
 */
export async function buildSortSteps(context, spec, key, descending, payloadSize) {
  const adding = operatorOf(elementOf('uint'), {});
  // A longer tile writes longer runs of each digit.
  const hasRoom = context.devices.every(({ localMemSize }) => localMemSize >= 48 * 1024);
  const [kernels, scan] = await Promise.all([
    buildKernels(context, spec, {
      ...{
        name: 'sort',
        size: Math.max(key.size, payloadSize),
        files: [...adding.files, rank, sort],
      },
      macros: {
        ...adding.macros,
        ...orderOf(key, descending),
        ALG_HAS_PAYLOAD: Number(payloadSize > 0),
      },
      code: `typedef ${wordsOfSize(payloadSize || 1)} AlgPayload;\n${adding.code}`,
      items: (most) => Math.min(hasRoom ? most * 2 : most, 32),
    }),
    buildScanSteps(context, { ...spec, exclusive: true }, elementOf('ulong')),
  ]);
  // An even number of passes leaves the keys where they were.
  const passes = Math.max(key.size, 2);

  /** @param {Steps} steps @param {number} length @param {Memory} keys @param {Memory | null} payloads */
  return (steps, length, keys, payloads) => {
    const segments = kernels.group === 1 ? kernels.segmentsOf(length) : kernels.tilesOf(length);
    const places = steps.scratch(DIGITS * segments.count * 8);
    const given = [keys, payloads];
    const spare = [
      steps.scratch(length * key.size),
      payloads && steps.scratch(length * payloadSize),
    ];
    let last;
    for (let pass = 0; pass < passes; pass++) {
      const [from, to] = pass % 2 ? [spare, given] : [given, spare];
      const start = [length, segments.length, pass * 8, places];
      steps.run(kernels, 'count_digits', segments.count, [...start, from[0]]);
      scan(steps, DIGITS * segments.count, places, places);
      last = steps.run(kernels, 'move_keys', segments.count, [
        ...start,
        from[0],
        to[0],
        from[1],
        to[1],
      ]);
    }
    return /** @type {Enqueued<void>} */ (last);
  };
}

/**
 * Sorts keys in place, and values with them. It is stable.
 * @param {Context} context
 * @param {Spec & { type: ScalarName, valueType?: Type, descending?: boolean }} spec
 */
export async function buildSort(context, spec) {
  const { type, valueType, descending } = checkSpec(context, spec, [
    'type',
    'valueType',
    'descending',
  ]);
  const key = scalarOf(type);
  const value = valueType === undefined ? undefined : elementOf(valueType, 'valueType');
  const enqueue = await buildSortSteps(
    context,
    spec,
    key,
    checkSwitch(descending, 'descending'),
    value?.size ?? 0,
  );

  return commandOf(
    context,
    ['keys', 'values'],
    (steps, /** @type {CallOptions & { keys: Memory, values?: Memory }} */ options) => {
      if (options.values !== undefined && !value)
        throw new TypeError('The option values needs a sort that was built with a valueType');
      const keys = checkOperand(context, 'keys', options.keys, key, 'readwrite');
      const values = value && checkOperand(context, 'values', options.values, value, 'readwrite');
      values?.refuseOverlap(keys);
      return enqueue(
        steps,
        lengthOf(options.length, values ? [keys, values] : [keys]),
        keys.bytes,
        values?.bytes ?? null,
      );
    },
  );
}
