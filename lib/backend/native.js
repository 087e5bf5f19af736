import { addonPath, saverPath, target } from '../package-files.js';

/**
 * @typedef {Float64Array} Words Each method's layout is given above it in src/.
 * @typedef {{ status: number, routine: string, reason?: string, value?: any }} Outcome
 * @typedef {{ liveBytes: number, pooledBytes: number, peakBytes: number }} MemoryUsage
 *
 * @typedef {object} Addon
 * @property {(createError: Function, onWake: () => void, move: Function,
 *   transfer: Function | undefined, finalizesAnywhere: boolean) => void} initialize
 * @property {(isAbrupt: boolean) => void} shutDown
 * @property {(handle: number, owner: object) => void} adopt
 * @property {(handle: number) => number} duplicate
 * @property {(handle: number) => void} release
 * @property {(out: Words, spins: boolean) => number} collect
 * @property {(handle: number) => Outcome} result
 * @property {(listens: boolean, keepsAlive: boolean) => void} sleep
 * @property {(tasks: Words) => number[]} cancel
 * @property {() => number} nextTurn
 * @property {() => void} expectPrintf
 * @property {(words: Words) => ArrayBuffer} info
 * @property {() => ArrayBuffer} environment
 * @property {(names: string) => void} redirectVariables
 * @property {() => { redirected: string, environment: ArrayBuffer } | undefined} variablesAtLoad
 * @property {(command: Uint8Array, environment: Uint8Array) => void} setSaver
 * @property {(name: string, line: Uint8Array, bytes: Uint8Array) => number} requestOfSaver
 * @property {() => boolean} saverIsRunning
 * @property {() => boolean} savesAreDue
 * @property {() => void} abandonSaves
 * @property {() => number} pause
 * @property {(words: Words, parts: Uint8Array) => void} lookAfterFunctions
 * @property {(folder: string) => string | undefined} claimScratch
 * @property {() => string | undefined} steadyScratch
 * @property {(path: string) => void} holdFolder
 * @property {(path: string) => void} removeFolder Also one that this process holds.
 * @property {(path: string) => boolean} folderIsHeld
 * @property {(path: string) => boolean} folderAllowsCode
 * @property {(library: string) => number} startLoading
 * @property {(library: string) => {
 *   failure: string, platforms: { handle: number, devices: number[] }[] }} listPlatforms
 * @property {(library: string) => string | undefined} examineDriver
 * @property {(words: Words) => number[]} partition
 * @property {(device: number, both: boolean) => { device: bigint, host: bigint }} readTimers
 * @property {(device: number, entryPoint: string) => void} require
 * @property {(words: Words) => number} createContext
 * @property {(handle: number) => boolean} needsDaemons
 * @property {(context: number) => MemoryUsage} memoryUsage
 * @property {(context: number) => number} trim
 * @property {(words: Words) => number} createQueue
 * @property {(queue: number) => void} makeDefaultQueue
 * @property {(context: number) => number} createUserEvent
 * @property {(event: number, succeeded: boolean) => void} setUserEvent
 * @property {(words: Words, data: Uint8Array) => number} createBuffer
 * @property {(words: Words) => number} createSubBuffer
 * @property {(words: Words) => number} createSVM
 * @property {(svm: number) => bigint} svmAddress
 * @property {(words: Words) => number} createPipe
 * @property {(words: Words) => ArrayBuffer} imageFormats
 * @property {(words: Words, data: Uint8Array) => number} createImage
 * @property {(image: number) => { type: number, extent: number[], pixelSize: number }} imageShape
 * @property {(words: Words) => number} createSampler
 * @property {(words: Words) => number} createFromGL
 * @property {(words: Words) => number} createHostArray
 * @property {(handle: number) => ArrayBuffer | undefined} view
 * @property {(mapping: number, array: Uint8Array, intoArray: boolean) => boolean} copyMapping
 * @property {(words: Words, parts: Uint8Array, options: string, linkOptions: string,
 *   folder: string) => number} startBuild
 * @property {(bytes: Uint8Array) => void} checkBinary
 * @property {(program: number) => number} exportBinaries
 * @property {(path: string, firstEvent: string) => string | undefined} openTrace
 * @property {(events: string) => string | undefined} addToTrace
 * @property {() => number} newTraceRow
 * @property {(words: Words) => number} createKernel
 * @property {(kernel: number, attributes: string) => void} restoreAttributes
 * @property {(packet: Words, bytes: Uint8Array) => number} enqueue
 */

const remedy =
  'Build it with `npm rebuild opencl-napi`. That needs a C compiler, make, Python and the OpenCL ' +
  'headers; on Debian or Ubuntu: `apt-get install build-essential python3 opencl-c-headers`.';

/** @returns {Addon} */
function load() {
  if (!addonPath) {
    throw new Error(
      saverPath()
        ? `opencl-napi has no addon for ${target}. ${remedy}`
        : "opencl-napi was bundled without its addon. Mark 'opencl-napi' as external, and ship it in node_modules",
    );
  }
  // Unlike `require`, this gives each evaluation of the package its own state, as test runners
  // need.
  const addon = { exports: /** @type {Addon} */ ({}) };
  try {
    process.dlopen(addon, addonPath);
  } catch (cause) {
    throw new Error(`opencl-napi could not load its addon (${cause}). ${remedy}`, { cause });
  }
  return addon.exports;
}

export const native = load();

export const NO_BYTES = new Uint8Array(0);

let pool = new Float64Array(0);
let used = 0;

/**
 * Cut from a pool, as small Buffers are: an array with memory of its own costs a microsecond.
 * @param {number[]} numbers
 */
export function words(...numbers) {
  if (used + numbers.length > pool.length) {
    pool = new Float64Array(Math.max(numbers.length, 1024));
    used = 0;
  }
  const start = used;
  for (const number of numbers) pool[used++] = number;
  return pool.subarray(start, used);
}

/**
 * The words and bytes that src/bind/parts.c reads.
 * @param {readonly (string | Uint8Array)[]} given
 */
export function packParts(given) {
  const parts = given.map((part) => (typeof part === 'string' ? Buffer.from(part) : part));
  return {
    sizes: [parts.length, ...parts.map((part) => part.length)],
    bytes: parts.length === 1 ? parts[0] : Buffer.concat(parts),
  };
}

/**
 * The two words that carry a 64-bit value.
 * @param {bigint} value
 */
export const halves = (value) => [
  Number((value >> 32n) & 0xffffffffn),
  Number(value & 0xffffffffn),
];

/**
 * Runs work with a handle of its own to an object, which the caller may release meanwhile.
 * @template T
 * @param {number} handle @param {(held: number) => Promise<T>} work
 */
export async function holding(handle, work) {
  const held = native.duplicate(handle);
  try {
    return await work(held);
  } finally {
    native.release(held);
  }
}
