import { checkOptions, checkSize } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { number } from '../backend/info.js';
import { native, words } from '../backend/native.js';
import { info } from '../backend/resource.js';
import { PipeState } from '../state/memory.js';
import { checkMemoryOptions, Memory } from './memory.js';

/**
 * @import { Context } from './context.js'
 * @typedef {{ packetSize: number, maxPackets: number, label?: string }} PipeOptions
 */

/** A queue of packets between kernels. */
// prettier-ignore
export class Pipe extends Memory {
  get packetSize() { return info(this, C.CL_PIPE_PACKET_SIZE, number); }
  get maxPackets() { return info(this, C.CL_PIPE_MAX_PACKETS, number); }
}

/** @param {Context} context @param {number} contextHandle @param {PipeOptions} options */
export function createPipe(context, contextHandle, options) {
  const given = checkOptions(options, ['packetSize', 'maxPackets', 'label']);
  const common = checkMemoryOptions({ hostAccess: 'none', label: given.label });
  const packetSize = checkSize(given.packetSize, 'packetSize', 1);
  const maxPackets = checkSize(given.maxPackets, 'maxPackets', 1);
  const handle = native.createPipe(words(contextHandle, packetSize, maxPackets));
  const state = new PipeState('Pipe', handle, context, packetSize * maxPackets);
  return new Pipe(state.adopt(common));
}
