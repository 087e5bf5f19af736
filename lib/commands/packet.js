// The numbers and bytes of one command. The addon reads these instead of JS objects, so no getter
// can run while it holds a pointer.

/** How a command is scheduled, as in src/commands/enqueue.c. */
export const Role = { ORDINARY: 0, PIECE: 1, DOOMED: 2, TRIAL: 3 };

/** @type {Packet | undefined} */
let spare;

export class Packet {
  words = new Float64Array(64);
  wordCount = 0;
  bytes = new Uint8Array(256);
  view = new DataView(this.bytes.buffer);
  byteCount = 0;

  /**
   * Starts a command. A getter may start another before this one is sent, so the spare is taken.
   * @param {number} queue @param {number} role @param {readonly { handle: number }[]} waits
   */
  static begin(queue, role, waits) {
    const packet = spare ?? new Packet();
    spare = undefined;
    packet.wordCount = packet.byteCount = 0;
    packet.add(queue).add(role).add(waits.length);
    for (const { handle } of waits) packet.add(handle);
    return packet;
  }

  /** @param {number} word */
  add(word) {
    if (this.wordCount === this.words.length) {
      const words = new Float64Array(this.wordCount * 2);
      words.set(this.words);
      this.words = words;
    }
    this.words[this.wordCount++] = word;
    return this;
  }

  /** @param {readonly number[]} words */
  addAll(words) {
    for (let i = 0; i < words.length; i++) this.add(words[i]);
    return this;
  }

  /**
   * Makes room for a value on an 8-byte boundary, and gives its offset.
   * @param {number} size
   */
  reserve(size) {
    const offset = this.byteCount;
    this.byteCount += Math.ceil(size / 8) * 8;
    if (this.byteCount > this.bytes.length) {
      const bytes = new Uint8Array(this.byteCount * 2);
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
