// What every kind of build does around its work: a label, a signal, and a span in the trace.
import { checkOptions } from '../backend/checks.js';
import { withCallerStack } from '../backend/errors.js';
import { checkLabel, withLabels } from '../backend/labels.js';
import { holding } from '../backend/native.js';
import { peekState } from '../backend/resource.js';
import { checkSignal, untilAborted } from '../backend/signals.js';
import { isTracing, Track, traceTime } from '../backend/trace.js';

/**
 * @import { LabelOptions } from '../backend/labels.js'
 * @import { SignalOptions } from '../backend/signals.js'
 * @import { Program } from './program.js'
 */

const builds = new Track(() => 'builds');

/**
 * @template {SignalOptions & LabelOptions} O
 * @param {string} name For the trace, where there is no label.
 * @param {O | undefined} options @param {string[]} names
 * @param {() => { context: number, label?: string }} begin Checks the owner. The context stays
 *   open even if the caller releases it meanwhile.
 * @param {(context: number, given: Partial<O>) => Promise<Program>} work
 */
export function runBuild(name, options, names, begin, work) {
  return withCallerStack(async () => {
    const owner = begin();
    const given = checkOptions(options, [...names, 'signal', 'label']);
    const label = checkLabel(given.label ?? owner.label);
    const signal = checkSignal(given.signal);
    const start = isTracing ? traceTime() : 0;
    /** @type {Record<string, unknown>} */
    let details = { status: 'failed' };
    try {
      const program = await untilAborted(signal, () =>
        holding(owner.context, (held) => work(held, given)),
      );
      if (given.label !== undefined) Object.assign(peekState(program) ?? {}, { label });
      details =
        isTracing && !program.released
          ? { origin: program.origin, kernels: program.kernelNames }
          : {};
      return program;
    } catch (error) {
      throw error === signal?.reason ? error : withLabels(error, [['build', label]]);
    } finally {
      if (isTracing)
        builds.add({ name: label || name, category: 'build', start, end: traceTime(), details });
    }
  });
}
