// The sealed format of program files and cache entries. docs/caching.md describes it.
import { builtin } from '../backend/builtins.js';
import * as C from '../backend/constants.js';
import { CLError } from '../backend/errors.js';
import {
  bufferOf,
  digestOf,
  hashInSteps,
  SEALED_MAGIC,
  startsLikeSealed,
} from '../backend/files.js';
import { storedSignatures } from '../compile/signatures.js';

const { constants, open } = builtin('node:fs/promises');

/**
 * @import { Description } from '../compile/signatures.js'
 * @import { Identity, Stored } from '../vendors/index.js'
 * @import { Inputs } from './key.js'
 *
 * @typedef {Stored & Description & { device: Identity, log: string }} Target What is kept for one
 *   kind of device. The binary is empty in an entry that only holds what a context compiles.
 *
 * @typedef {object} Contents
 * @property {string} [key] Of a cache entry.
 * @property {Inputs} [inputs] Of a cache entry.
 * @property {string} name
 * @property {readonly string[]} options
 * @property {boolean} linked False for a compiled object or a library.
 * @property {Target[]} targets
 */

export const FORMAT_VERSION = 1;
// Each is read and checked at every start, so a program with ever new shapes must stop somewhere.
export const MOST_DRIVER_FILES = 256;

const At = { VERSION: 8, INDEX_LENGTH: 12, FILE_LENGTH: 16, CHECKSUM: 24, INDEX: 56 };
const MAX_FILE_BYTES = 2 ** 31 - 1;

/** @param {string} name @param {string} problem */
export const invalidFile = (name, problem) =>
  new CLError(`${name} ${problem}`, { code: 'CL_INVALID_BINARY', errno: C.CL_INVALID_BINARY });

/** @param {Buffer} file */
const checksumOf = async (file) =>
  (await hashInSteps([file.subarray(0, At.CHECKSUM), file.subarray(At.INDEX)])).digest();

/** @param {Contents} contents */
export async function seal({ targets, ...rest }) {
  /** @type {Uint8Array[]} */
  const blobs = [];
  let end = 0;
  /** @param {Uint8Array} bytes */
  const place = (bytes) => {
    blobs.push(bytes);
    end += bytes.length;
    return { offset: end - bytes.length, length: bytes.length };
  };
  const placed = targets.map((target) => ({
    ...target,
    binary: place(target.binary),
    driverFiles: target.driverFiles.map(({ name, bytes }) => ({ name, ...place(bytes) })),
  }));
  const index = Buffer.from(JSON.stringify({ ...rest, targets: placed }));
  if (At.INDEX + index.length + end > MAX_FILE_BYTES)
    throw new RangeError('A sealed file can hold at most 2 GiB');

  const file = Buffer.concat([
    SEALED_MAGIC,
    Buffer.alloc(At.INDEX - SEALED_MAGIC.length),
    index,
    ...blobs,
  ]);
  file.writeUInt32LE(FORMAT_VERSION, At.VERSION);
  file.writeUInt32LE(index.length, At.INDEX_LENGTH);
  file.writeBigUInt64LE(BigInt(file.length), At.FILE_LENGTH);
  file.set(await checksumOf(file), At.CHECKSUM);
  return file;
}

/**
 * @param {Buffer} start At least the file's first 56 bytes, if it has them.
 * @param {number} size
 * @param {string} name
 */
function checkStart(start, size, name) {
  if (size === 0) throw invalidFile(name, 'is empty');
  if (!startsLikeSealed(start.subarray(0, size))) {
    throw invalidFile(
      name,
      "is not a sealed program file. For a driver's own binary, use createProgramWithBinary",
    );
  }
  if (size < At.INDEX) throw invalidFile(name, `is cut short: it holds only ${size} bytes`);
  const version = start.readUInt32LE(At.VERSION);
  if (version !== FORMAT_VERSION) {
    throw invalidFile(
      name,
      `has format version ${version}, and this opencl-napi reads up to ${FORMAT_VERSION}`,
    );
  }
  const claimed = start.readBigUInt64LE(At.FILE_LENGTH);
  if (claimed !== BigInt(size))
    throw invalidFile(name, `claims ${claimed} bytes but holds ${size}`);
  if (size > MAX_FILE_BYTES) throw invalidFile(name, 'is larger than the limit of 2 GiB');
  const indexLength = start.readUInt32LE(At.INDEX_LENGTH);
  if (indexLength > size - At.INDEX)
    throw invalidFile(name, `claims an index of ${indexLength} bytes but holds ${size}`);
}

/** @param {unknown} holds @param {string} what @returns {asserts holds} */
function expect(holds, what) {
  if (!holds) throw new TypeError(`bad ${what}`);
}

/** @param {any} index @param {Buffer} payload @returns {Contents} */
function readIndex({ key, inputs, name, options, linked, targets }, payload) {
  /** @param {{ offset: number, length: number }} range */
  const cut = ({ offset, length }) => {
    const whole = [offset, length].every((number) => Number.isInteger(number) && number >= 0);
    expect(whole && offset + length <= payload.length, 'range: it claims more than the file holds');
    return payload.subarray(offset, offset + length);
  };
  /** @param {any} file */
  const readFile = (file) => {
    expect(/^(?:[\w-][\w.-]*\/)*[\w-][\w.-]*$/.test(file.name), 'name of a driver file');
    return { name: String(file.name), bytes: cut(file) };
  };
  /** @param {any} target @returns {Target} */
  const readTarget = ({
    device,
    binary,
    digest,
    log,
    signatures,
    attributes = {},
    driverFiles,
  }) => {
    expect(
      Object.values(device).every((text) => typeof text === 'string'),
      'device',
    );
    expect(/^[0-9a-f]{64}$/.test((digest ??= digestOf(cut(binary)))), 'digest');
    const target = {
      device,
      binary: cut(binary),
      digest,
      log: String(log),
      signatures,
      attributes,
      driverFiles: driverFiles.map(readFile),
    };
    storedSignatures(target);
    return target;
  };
  expect(targets.length > 0, 'list of targets');
  return {
    key,
    inputs,
    name: String(name),
    options: options.map(String),
    linked: Boolean(linked),
    targets: targets.map(readTarget),
  };
}

/**
 * Throws CL_INVALID_BINARY unless every byte is as it was sealed.
 * @param {Uint8Array} bytes
 * @param {string} name
 */
export async function unseal(bytes, name) {
  const file = bufferOf(bytes);
  checkStart(file, file.length, name);
  if (!file.subarray(At.CHECKSUM, At.INDEX).equals(await checksumOf(file))) {
    throw invalidFile(name, 'is damaged: its checksum does not match');
  }
  const payloadAt = At.INDEX + file.readUInt32LE(At.INDEX_LENGTH);
  try {
    return readIndex(
      JSON.parse(file.toString('utf8', At.INDEX, payloadAt)),
      file.subarray(payloadAt),
    );
  } catch (error) {
    throw invalidFile(name, `has an index that cannot be read (${error})`);
  }
}

/**
 * Refuses a file of the wrong kind or size before it reads the rest.
 * @param {string} path
 */
export async function readSealedBytes(path) {
  // Opening a pipe must not wait for a writer.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const status = await file.stat();
    if (!status.isFile()) throw invalidFile(path, 'is not a regular file');
    const { buffer: start } = await file.read(Buffer.alloc(At.INDEX), 0, At.INDEX, 0);
    checkStart(start, status.size, path);
    // Unlike readFile, this takes one trip through the thread pool however large the file is.
    const bytes = Buffer.allocUnsafeSlow(status.size);
    let length = 0;
    for (let read = 1; read > 0 && length < bytes.length; length += read) {
      read = (await file.read(bytes, length, bytes.length - length, length)).bytesRead;
    }
    return bytes.subarray(0, length);
  } finally {
    await file.close();
  }
}
