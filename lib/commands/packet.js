// The numbers and bytes of one command, laid out as src/commands/packet.h says. The addon reads
// these instead of JS objects, so no getter can run while it holds a pointer.
import * as C from '../backend/constants.js';

/** @import { Place } from './places.js' */

/** @type {Packet | undefined} */
let spare;

export class Packet {
  words = new Float64Array(64);
  wordCount = 0;
  bytes = new Uint8Array(256);
  view = new DataView(this.bytes.buffer);

  /**
   * A getter may start another command before this one is sent, so the spare is taken.
   * @param {number} [flags]
   */
  static begin(flags = 0) {
    const packet = spare ?? new Packet();
    const { words } = packet;
    spare = undefined;
    packet.wordCount = C.PACKET_LISTS;
    words[C.PACKET_FLAGS] = flags;
    words[C.PACKET_VALUE_BYTES] = words[C.PACKET_ARGUMENT_COUNT] = words[C.PACKET_MEMORY_COUNT] = 0;
    return packet;
  }

  /** @param {number} field @param {number} value */
  set(field, value) {
    this.words[field] = value;
    return this;
  }

  /** @param {number} field @param {number} x @param {number} y @param {number} z */
  setSizes(field, x, y, z) {
    return this.set(field, x)
      .set(field + 1, y)
      .set(field + 2, z);
  }

  /** @param {readonly number[]} extent */
  setExtent(extent) {
    return this.setSizes(C.PACKET_EXTENT, extent[0], extent[1], extent[2]);
  }

  /** @param {number} field @param {Place} place */
  setPlace(field, { handle, origin, rowPitch, slicePitch }) {
    return this.set(field + C.PLACE_MEMORY, handle)
      .setSizes(field + C.PLACE_ORIGIN, origin[0], origin[1], origin[2])
      .set(field + C.PLACE_ROW_PITCH, rowPitch)
      .set(field + C.PLACE_SLICE_PITCH, slicePitch);
  }

  /**
   * Adds to the lists.
   * @param {number} word
   */
  add(word) {
    if (this.wordCount === this.words.length) {
      const words = new Float64Array(this.wordCount * 2);
      words.set(this.words);
      this.words = words;
    }
    this.words[this.wordCount++] = word;
    return this;
  }

  /** @param {readonly number[]} handles */
  addMemory(handles) {
    for (const handle of handles) this.add(handle);
    return this.set(C.PACKET_MEMORY_COUNT, handles.length);
  }

  /**
   * Adds an argument that is a value, and gives the offset for its bytes.
   * @param {number} size
   */
  addValue(size) {
    const offset = this.add(C.ARGUMENT_VALUE).add(size).words[C.PACKET_VALUE_BYTES];
    const end = (this.words[C.PACKET_VALUE_BYTES] += Math.ceil(size / 8) * 8);
    if (end > this.bytes.length) {
      const bytes = new Uint8Array(end * 2);
      bytes.set(this.bytes);
      this.bytes = bytes;
      this.view = new DataView(bytes.buffer);
    }
    return offset;
  }

  /** Gives the words, for a call into the addon that must follow at once. */
  end() {
    spare = this;
    return this.words;
  }
}
