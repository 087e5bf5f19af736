// Reads and writes PoCL's binary, which is an archive of a program's folder in its cache, with each
// kernel's metadata. The layout is that of lib/CL/pocl_binary.c in PoCL, format versions 9 to 11.
import { bufferOf, startsLike } from '../backend/files.js';

/**
 * @import { DriverFile } from './index.js'
 *
 * @typedef {object} PoclKernel
 * @property {string} name
 * @property {Buffer} metadata
 * @property {DriverFile[]} files
 *
 * @typedef {object} PoclBinary Names of files start with a slash, and are relative to `folder`.
 * @property {Buffer} header
 * @property {string} folder
 * @property {boolean} [hasVariables] Of program scope, if it says.
 * @property {DriverFile[][]} roots Groups of files that belong to no kernel.
 * @property {PoclKernel[]} kernels
 */

const MAGIC = Buffer.from('poclbin');
const At = { VERSION: 16, KERNEL_COUNT: 20, FLAGS: 24, ROOT_COUNT: 32, FOLDER: 36, END: 77 };
const FIRST_VERSION = 9;
const LAST_VERSION = 11;
const STATES_VARIABLE_BYTES = 2;
const SMALLEST_ARGUMENT = 28;
// PoCL copies a name into a fixed array, and then creates that file in its cache.
const LONGEST_NAME = 600;

/** @param {unknown} holds */
function expect(holds) {
  if (!holds) throw new RangeError('it is a PoCL binary that is cut short or damaged');
}

class Reader {
  at = 0;

  /** @param {Buffer} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  get left() {
    return this.bytes.length - this.at;
  }

  /** @param {number} length */
  take(length) {
    expect(length >= 0 && length <= this.left);
    return this.bytes.subarray(this.at, (this.at += length));
  }

  /** @param {4 | 8} width */
  number(width) {
    expect(width <= this.left);
    const high = width === 8 ? this.bytes.readUInt32LE(this.at + 4) : 0;
    return high * 2 ** 32 + this.bytes.readUInt32LE((this.at += width) - width);
  }

  name() {
    const name = this.take(this.number(4)).toString();
    expect(name && Buffer.byteLength(name) <= LONGEST_NAME && !name.includes('../'));
    return name;
  }

  /** @param {number} length */
  files(length) {
    const reader = new Reader(this.take(length));
    const files = [];
    while (reader.left) files.push({ name: reader.name(), bytes: reader.take(reader.number(4)) });
    return files;
  }
}

/** @param {Reader} reader @returns {PoclKernel} */
function readKernel(reader) {
  const record = new Reader(reader.take(reader.number(8) - 8));
  const fileBytes = record.number(8);
  const argumentBytes = record.number(4);
  const name = record.name();
  const argumentCount = record.number(4);
  const localCount = record.number(4);
  // What lies between here and the arguments differs from version to version.
  expect(record.take(record.left - fileBytes - argumentBytes).length >= localCount * 8);
  expect(record.take(argumentBytes).length >= argumentCount * SMALLEST_ARGUMENT);
  return { name, metadata: record.bytes.subarray(8, record.at), files: record.files(fileBytes) };
}

/**
 * Undefined for another format or version. Throws a RangeError if it is damaged.
 * @param {Uint8Array} bytes
 * @returns {PoclBinary | undefined}
 */
export function readBinary(bytes) {
  if (!startsLike(bytes, MAGIC)) return undefined;
  const reader = new Reader(bufferOf(bytes));
  const start = reader.take(At.END);
  const version = start.readUInt32LE(At.VERSION);
  if (version < FIRST_VERSION || version > LAST_VERSION) return undefined;
  const [folder] = start.toString('latin1', At.FOLDER).split('\0');
  expect(folder && start.at(-1) === 0 && !folder.includes('../'));
  const statesVariables = version > FIRST_VERSION && start[At.FLAGS] & STATES_VARIABLE_BYTES;
  const hasVariables = statesVariables ? reader.number(8) > 0 : undefined;
  const header = reader.bytes.subarray(0, reader.at);

  const roots = [];
  const kernels = [];
  for (let left = start.readUInt32LE(At.ROOT_COUNT); left > 0; left--) {
    roots.push(reader.files(reader.number(8)));
    expect(roots.at(-1)?.length);
  }
  expect(roots.length > 0);
  for (let left = start.readUInt32LE(At.KERNEL_COUNT); left > 0; left--) {
    kernels.push(readKernel(reader));
  }
  return { header, folder, hasVariables, roots, kernels };
}

/** @param {number} value @param {4 | 8} width */
function numberBytes(value, width) {
  const bytes = Buffer.allocUnsafe(width).fill(0);
  bytes.writeUInt32LE(value);
  return bytes;
}

/** @param {DriverFile[]} files */
const pack = (files) =>
  Buffer.concat(
    files
      .flatMap(({ name, bytes }) => [Buffer.from(name), bytes])
      .flatMap((piece) => [numberBytes(piece.length, 4), piece]),
  );

/** @param {PoclBinary} binary */
export function writeBinary({ header, folder, roots, kernels }) {
  const binary = Buffer.concat([
    header,
    ...roots.map(pack).flatMap((files) => [numberBytes(files.length, 8), files]),
    ...kernels.flatMap(({ metadata, files }) => {
      const packed = pack(files);
      const length = 16 + metadata.length + packed.length;
      return [numberBytes(length, 8), numberBytes(packed.length, 8), metadata, packed];
    }),
  ]);
  binary.writeUInt32LE(kernels.length, At.KERNEL_COUNT);
  binary.writeUInt32LE(roots.length, At.ROOT_COUNT);
  return renameInPlace(binary, folder);
}

/** @param {Buffer} binary @param {string} folder */
function renameInPlace(binary, folder) {
  binary.fill(0, At.FOLDER, At.END).write(folder, At.FOLDER, 'latin1');
  return binary;
}

/**
 * A copy that PoCL unpacks into another folder.
 * @param {Uint8Array} binary @param {string} folder
 */
export const withFolder = (binary, folder) => renameInPlace(Buffer.from(binary), folder);
