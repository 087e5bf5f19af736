// A large transfer of an ordinary array. Only the JS thread may touch such an array, so it is copied
// in pieces, with the event loop turning in between, while a gate holds its place in the queue.
import { Gate } from '../objects/event.js';
import { arrayGoneError } from '../backend/errors.js';
import { native, words } from '../backend/native.js';
import { finishOf, ignore, nextTurn } from '../backend/tasks.js';
import { beginCommand, Command, enqueueMarker } from './enqueue.js';
import { Packet, Role } from './packet.js';
import { addLayout, addPlace } from './places.js';

/**
 * @import { EventState } from '../objects/event.js'
 * @import { QueueState } from './enqueue.js'
 * @import { Outcome } from '../backend/native.js'
 * @import { Layout, Place } from './places.js'
 *
 * @typedef {object} Transfer
 * @property {boolean} writes
 * @property {Place} place
 * @property {number[]} extent
 * @property {number} pixelSize
 * @property {Layout} inArray
 * @property {Uint8Array} bytes
 * @property {number} hostArray
 */

/**
 * The largest staging block of src/memory/staging.c, and a few milliseconds of copying at most.
 */
export const PIECE_BYTES = 8 << 20;
// Enough for the device to move one piece while the host copies the next.
const PIECES_IN_FLIGHT = 3;

/** @param {Packet} packet @param {Transfer} transfer */
export function addTransfer(packet, { writes, place, extent, inArray, hostArray }) {
  addPlace(packet.add(+writes), place).addAll(extent);
  return addLayout(packet, inArray).add(hostArray).end();
}

/** @param {number} queue */
const beginPiece = (queue) => Packet.begin(queue, Role.PIECE, []);

/** @param {Layout} layout @param {number} bytes @param {number} rows @param {number} slices */
const shifted = (layout, bytes, rows, slices) => ({
  ...layout,
  offset: layout.offset + bytes + rows * layout.rowPitch + slices * layout.slicePitch,
});

/** @param {Transfer} transfer @returns {Generator<Transfer>} */
function* split(transfer) {
  const { place, extent, pixelSize, inArray } = transfer;
  let room = PIECE_BYTES / pixelSize;
  const step = extent.map((size) => {
    const taken = Math.min(size, Math.max(Math.floor(room), 1));
    room /= taken;
    return taken;
  });
  for (let z = 0; z < extent[2]; z += step[2]) {
    for (let y = 0; y < extent[1]; y += step[1]) {
      for (let x = 0; x < extent[0]; x += step[0]) {
        const at = [x, y, z];
        yield {
          ...transfer,
          place: place.image
            ? { ...place, origin: place.origin.map((start, axis) => start + at[axis]) }
            : { ...place, layout: shifted(place.layout, x, y, z) },
          extent: extent.map((size, axis) => Math.min(step[axis], size - at[axis])),
          inArray: shifted(inArray, x * pixelSize, y, z),
        };
      }
    }
  }
}

/** @param {number} queue @param {Transfer} transfer */
async function copyThroughStaging(queue, transfer) {
  /** @type {Promise<unknown>[]} */
  const inFlight = [];
  try {
    for (const piece of split(transfer)) {
      if (inFlight.length === PIECES_IN_FLIGHT) await inFlight.shift();
      if (transfer.bytes.length === 0) throw arrayGoneError();
      const done = finishOf(native.transfer(addTransfer(beginPiece(queue), piece), transfer.bytes));
      done.catch(ignore);
      inFlight.push(done);
    }
    await Promise.all(inFlight);
  } finally {
    // Also after a failure, nothing may touch the array once the caller has heard.
    await Promise.allSettled(inFlight);
  }
}

/**
 * Where the device shares the host's memory, a mapping saves one of the two copies.
 * @param {number} queue
 * @param {Transfer} transfer
 */
async function copyThroughMapping(queue, { writes, place, extent, inArray, bytes }) {
  const request = addPlace(beginPiece(queue).addAll([+!writes, +writes, +writes]), place);
  const { handle } = await finishOf(native.map(request.addAll(extent).end()));
  try {
    for (let offset = 0; offset < extent[0]; offset += PIECE_BYTES) {
      const length = Math.min(PIECE_BYTES, extent[0] - offset);
      const piece = words(handle, offset, inArray.offset + offset, length, +!writes);
      if (!native.copyHost(piece, bytes)) throw arrayGoneError();
      await nextTurn();
    }
  } finally {
    const unmapped = finishOf(native.unmap(beginPiece(queue).add(handle).end()));
    native.release(handle);
    await unmapped;
  }
}

/** The marker behind the gate, which reports for the whole transfer. */
class TransferInPieces extends Command {
  /** @param {number} handle @param {QueueState} queue @param {Command} turn @param {Gate} gate */
  constructor(handle, queue, turn, gate) {
    super(handle, turn.type, queue, [turn, gate]);
    this.turn = turn;
    this.gate = gate;
  }

  /** @param {Outcome | undefined} outcome */
  settle(outcome) {
    super.settle(outcome);
    const before = this.turn.times;
    if (before && this.times) this.times = { ...before, start: before.end, end: this.times.end };
  }

  /** @param {Outcome} outcome */
  errorOf(outcome) {
    return this.origin === this.gate ? this.gate.error : super.errorOf(outcome);
  }
}

/** @param {QueueState} queue @param {readonly EventState[]} waits @param {Transfer} transfer */
export function enqueueInPieces(queue, waits, transfer) {
  const type = transfer.writes ? 'write' : 'read';
  native.transfer(
    addTransfer(Packet.begin(queue.handle, Role.TRIAL, []), transfer),
    transfer.bytes,
  );
  // The caller may release these before the transfer's turn comes.
  const queueHandle = native.duplicate(queue.handle);
  const place = { ...transfer.place, handle: native.duplicate(transfer.place.handle) };

  const turn = enqueueMarker(queue, type, waits, false);
  const gate = new Gate(queueHandle, queue.context);
  const marker = native.marker(beginCommand(queue.handle, [turn, gate]).add(0).end());
  const command = new TransferInPieces(marker, queue, turn, gate);

  const isLinear = !place.image && transfer.extent[1] * transfer.extent[2] === 1;
  const copy = isLinear && queue.sharesHostMemory ? copyThroughMapping : copyThroughStaging;
  turn.promise
    .then(() => copy(queueHandle, { ...transfer, place }))
    .then(
      () => gate.set('complete'),
      (error) => gate.set('failed', error),
    )
    .finally(() => {
      native.release(place.handle);
      native.release(queueHandle);
    });
  return command;
}
