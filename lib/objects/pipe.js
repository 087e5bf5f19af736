import { checkOptions, checkSize } from '../backend/checks.js';
import { number } from '../backend/info.js';
import { native, words } from '../backend/native.js';
import { info } from '../backend/resource.js';
import { Memory, MemoryState } from './memory.js';

/**
 * @import { Context } from './context.js'
 * @typedef {{ packetSize: number, maxPackets: number }} PipeOptions
 */

export class PipeState extends MemoryState {
  static expected = 'Pipe';

  shown() {
    return ['packetSize', 'maxPackets'];
  }
}

/** A queue of packets between kernels. */
// prettier-ignore
export class Pipe extends Memory {
  get packetSize() { return info(this, 0x1120, number); }
  get maxPackets() { return info(this, 0x1121, number); }
}

/** @param {Context} context @param {number} contextHandle @param {PipeOptions} options */
export function createPipe(context, contextHandle, options) {
  const given = checkOptions(options, ['packetSize', 'maxPackets']);
  const packetSize = checkSize(given.packetSize, 'packetSize', 1);
  const maxPackets = checkSize(given.maxPackets, 'maxPackets', 1);
  const handle = native.createPipe(words(contextHandle, packetSize, maxPackets));
  const state = new PipeState('Pipe', handle, context, packetSize * maxPackets);
  return new Pipe(state.allow({ access: 'readwrite', hostAccess: 'none' }));
}
