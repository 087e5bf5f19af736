// The container of Intel's and AMD's binaries.
import { bufferOf, startsLike } from '../backend/files.js';

const ELF64_LITTLE_ENDIAN = Buffer.from('\x7fELF\x02\x01', 'latin1');
const HEADER_BYTES = 64;
const SECTION_BYTES = 64;
const TAKES_NO_ROOM = 8;

/**
 * Whether the section table, and each section that it lists, lies within the file.
 * @param {Buffer} file
 */
function isWhole(file) {
  if (file.length < HEADER_BYTES) return false;
  const table = Number(file.readBigUInt64LE(40));
  const end = table + file.readUInt16LE(60) * SECTION_BYTES;
  if (end > file.length) return false;
  for (let at = table; at < end; at += SECTION_BYTES) {
    const sectionEnd = file.readBigUInt64LE(at + 24) + file.readBigUInt64LE(at + 32);
    if (sectionEnd > file.length && file.readUInt32LE(at + 4) !== TAKES_NO_ROOM) return false;
  }
  return true;
}

/** @param {Uint8Array} bytes */
export const damageOfElf = (bytes) =>
  startsLike(bytes, ELF64_LITTLE_ENDIAN) && !isWhole(bufferOf(bytes))
    ? 'it is an ELF file that is cut short or damaged'
    : undefined;
