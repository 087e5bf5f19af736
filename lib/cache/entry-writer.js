// Writes a program's entries, and later adds to them what its driver goes on to compile.
import {
  isInBinary,
  poclFolderOf,
  readDriverFiles,
  specializedFiles,
} from '../build/driver-files.js';
import { saveSoon } from './saver.js';
import { readEntry, writeEntry } from './store.js';
import { inTurn } from './turns.js';

/**
 * @import { Device } from '../objects/device.js'
 * @import { Contents } from './format.js'
 *
 * @typedef {object} Slot One kind of device's entry.
 * @property {string} key
 * @property {Device} device
 * @property {Set<string>} seen Driver files that need no saving.
 * @property {string} [poclFolder]
 */

// Each is restored at every start, so a program with ever new local sizes must stop somewhere.
const MAX_DRIVER_FILES = 256;

export class EntryWriter {
  /**
   * Makes each slot's entry, if the program was compiled here.
   * @type {(() => Promise<Contents[]>) | undefined}
   */
  #create;
  awaitsFirstResult = true;

  /**
   * @param {string} name @param {Slot[]} slots @param {string[]} newDriverFiles
   * @param {() => Promise<Contents[]>} [create]
   */
  constructor(name, slots, newDriverFiles, create) {
    this.name = name;
    this.slots = slots;
    this.newDriverFiles = newDriverFiles;
    this.#create = create;
  }

  get matters() {
    return this.#create !== undefined;
  }

  afterLaunch = () => {
    this.awaitsFirstResult = false;
    saveSoon(this);
  };

  write() {
    return inTurn(this.slots[0].key, () => this.#writeSlots());
  }

  async #writeSlots() {
    const create = this.#create;
    this.#create = undefined;
    const created = await create?.();
    const written = [];
    for (const [index, slot] of this.slots.entries()) {
      if (await this.#writeSlot(slot, created?.[index])) written.push(slot.key);
    }
    return written;
  }

  /** @param {Slot} slot @param {Contents | undefined} created */
  async #writeSlot(slot, created) {
    if (created) slot.poclFolder = poclFolderOf(created.targets[0].binary);
    const all = [...this.newDriverFiles, ...(await specializedFiles(slot.device, slot.poclFolder))];
    const unseen = all.filter((name) => !slot.seen.has(name));
    for (const name of unseen) slot.seen.add(name);
    if (!created && unseen.length === 0) return false;

    // Other processes add to the entry too, so it is read again rather than remembered.
    const contents = created ?? (await readEntry(slot.key));
    if ('reason' in contents) return false;
    const [{ binary, driverFiles }] = contents.targets;
    if (poclFolderOf(binary) !== slot.poclFolder) return false;
    const missing = unseen
      .filter(
        (name) => !driverFiles.some((file) => file.name === name) && !isInBinary(name, binary),
      )
      .slice(0, Math.max(MAX_DRIVER_FILES - driverFiles.length, 0));
    if (!created && missing.length === 0) return false;
    driverFiles.push(...(await readDriverFiles(slot.device, missing)));
    await writeEntry({ ...contents, key: slot.key });
    return true;
  }
}
