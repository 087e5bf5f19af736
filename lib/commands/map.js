import { checkChoice, checkFlag, checkOptions } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { lengthIn } from '../backend/element-types.js';
import { ImageState } from '../state/memory.js';
import { checkViewable } from '../state/shared-arrays.js';
import { enqueue, WAIT_OPTIONS } from './enqueue.js';
import { Packet } from './packet.js';
import { checkLinearOrImage, checkMemory, pixelSizeOf } from './places.js';

/**
 * @import { Access } from '../objects/memory.js'
 * @import { QueueState } from '../state/queue.js'
 * @import { WaitOptions } from './enqueue.js'
 * @import { RangeOptions } from './transfer.js'
 *
 * @typedef {object} ModeOptions
 * @property {Access} [mode]
 * @property {boolean} [discard] With mode 'write': the old content is not needed.
 * @typedef {ModeOptions & RangeOptions & WaitOptions} MapOptions
 */

const MAP_OPTIONS = [
  'mode',
  'discard',
  'byteOffset',
  'byteLength',
  'origin',
  'region',
  ...WAIT_OPTIONS,
];
const MODES = { read: C.FLAG_READS, write: C.FLAG_WRITES, readwrite: C.FLAG_READS | C.FLAG_WRITES };

/** @param {QueueState} queue @param {unknown} target @param {MapOptions} [options] */
export function map(queue, target, options) {
  const given = checkOptions(options, MAP_OPTIONS);
  const memory = checkMemory(target, 'target');
  const mode = checkChoice(given.mode ?? 'readwrite', 'mode', MODES);
  const discards = checkFlag(given.discard, 'discard');
  if (discards && mode !== MODES.write)
    throw new TypeError("The option discard needs mode: 'write'");
  const { extent, place } = checkLinearOrImage(memory, given);
  if (!(memory instanceof ImageState)) {
    lengthIn(memory.type, place.origin[0], 'byteOffset');
    lengthIn(memory.type, extent[0]);
  }
  checkViewable(
    Math.min(extent[0] * extent[1] * extent[2] * pixelSizeOf(memory), memory.byteLength),
  );
  const packet = Packet.begin(mode | (discards ? C.FLAG_DISCARDS : 0));
  packet.setExtent(extent).setPlace(C.PACKET_TARGET, place);
  return {
    command: enqueue(queue, 'map', packet, given),
    type: memory.type,
    writes: mode !== MODES.read,
  };
}

/**
 * @param {QueueState} queue @param {number} mapping A handle. @param {WaitOptions} options
 * @param {boolean} isObserved False if nobody will get its promise.
 */
export function unmap(queue, mapping, options, isObserved) {
  const packet = Packet.begin(isObserved ? 0 : C.FLAG_UNOBSERVED).set(C.PACKET_SUBJECT, mapping);
  return enqueue(queue, 'unmap', packet, options);
}
