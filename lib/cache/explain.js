// Says why a build missed, by comparing it with the nearest entry of the same name.
import { describeDevice, isSameDevice, mayShare } from './key.js';
import { listEntries, readEntry } from './store.js';

/**
 * @import { Identity } from '../vendors/index.js'
 * @import { Inputs } from './key.js'
 * @import { Volume } from './store.js'
 * @typedef {{ name: string, options: readonly string[], device: Identity, inputs: Inputs }} Subject
 */

const MOST_COMPARED = 16;
const MOST_NAMED = 8;

/**
 * @param {string} kind @param {Record<string, string>} before @param {Record<string, string>} now
 */
function changesIn(kind, before, now) {
  return [...new Set([...Object.keys(now), ...Object.keys(before)])]
    .filter((name) => before[name] !== now[name])
    .map((name) => {
      const how = Object.hasOwn(before, name) ? 'was removed' : 'was added';
      return `${kind} ${name} ${Object.hasOwn(before, name) && Object.hasOwn(now, name) ? 'changed' : how}`;
    });
}

/**
 * By name, which leaves the value of a -D out of the message.
 * @param {readonly string[]} options
 */
const byName = (options) => Object.fromEntries(options.map((flag) => [flag.split('=')[0], flag]));

/** @param {Subject} before @param {Subject} now */
function differences(before, now) {
  const changes = [
    ...(before.inputs.source === now.inputs.source ? [] : ['the source changed']),
    ...changesIn('header', before.inputs.headers, now.inputs.headers),
    ...changesIn('define', before.inputs.defines, now.inputs.defines),
    ...changesIn('option', byName(before.options), byName(now.options)),
    ...changesIn('variable', before.inputs.variables, now.inputs.variables),
  ];
  if (!isSameDevice(before.device, now.device)) {
    const [from, to] = [before.device, now.device].map(describeDevice);
    changes.push(`the device or driver changed from ${from} to ${to}`);
  } else if (before.inputs.extensions !== now.inputs.extensions) {
    changes.push("the driver's extensions changed");
  }
  if (changes.length > 0) return changes;
  const isReordered = String(before.options) !== String(now.options);
  return [isReordered ? 'the order of the options changed' : 'an include leads to another header'];
}

/** @param {Volume} volume @param {string} key @param {Subject} subject */
export async function explainMiss(volume, key, subject) {
  const { entries } = await listEntries(volume, (other) => mayShare(key, other, 'name'));
  const likeliest = entries
    .filter((entry) => entry.key !== key)
    .reverse()
    .sort((a, b) => +mayShare(key, b.key, 'source') - +mayShare(key, a.key, 'source'));
  /** @type {string[] | undefined} */
  let nearest;
  /** Another source is further than any one other change. @param {string[]} changes */
  const distance = (changes) => changes.length + (changes[0] === 'the source changed' ? 0.5 : 0);
  for (const other of likeliest.slice(0, MOST_COMPARED)) {
    const entry = await readEntry(volume, other.key);
    if ('reason' in entry || entry.name !== subject.name || !entry.inputs) continue;
    const before = { ...entry, inputs: entry.inputs, device: entry.targets[0].device };
    const changes = differences(before, subject);
    if (!nearest || distance(changes) < distance(nearest)) nearest = changes;
  }
  if (!nearest) return 'there is no entry of that name to compare it with';
  const more = nearest.length - MOST_NAMED;
  return [...nearest.slice(0, MOST_NAMED), ...(more > 0 ? [`and ${more} more`] : [])].join('; ');
}
