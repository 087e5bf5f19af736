// Mesa's rusticl. Its binary is only SPIR-V. Nearly all of a build's time goes into lowering each
// kernel, and llvmpipe makes machine code at a kernel's first launch. Both go to its shader cache,
// in files that are named by a digest of their input.
import { builtin } from '../backend/builtins.js';
import { bufferOf, listFiles, readFiles, startsLike } from '../backend/files.js';
import { pause } from '../backend/tasks.js';
import { strayWordIn } from './clang.js';

// A binary has its format's version, the length of its SPIR-V and its type, and then the SPIR-V.
const FIRST_VERSION = Buffer.of(1, 0, 0, 0);
const At = { LENGTH: 4, SPIRV: 12 };
const SPIRV_MAGIC = Buffer.of(3, 2, 0x23, 7);

const CACHE_FILE = /^\w+\/[0-9a-f]{2}\/[0-9a-f]+$/;
const QUIET_LOOKS = 3;
const MOST_LOOKS = 200;

/** @param {Uint8Array} bytes */
const isOfFirstFormat = (bytes) =>
  startsLike(bytes, FIRST_VERSION) && startsLike(bytes.subarray(At.SPIRV), SPIRV_MAGIC);

/**
 * A thread of the driver's writes the files, some time after the call that made them.
 * @param {string} folder
 */
async function listWhenQuiet(folder) {
  /** @type {string[]} */
  let names = [];
  for (let looks = 0, quiet = 0; quiet < QUIET_LOOKS && looks < MOST_LOOKS; looks++) {
    await pause();
    const before = names;
    names = await listFiles(folder);
    const isBusy = names.length !== before.length || names.some((name) => name.endsWith('.tmp'));
    quiet = isBusy ? 0 : quiet + 1;
  }
  return names.filter((name) => CACHE_FILE.test(name));
}

/**
 * The digests that name the lowered kernels. Each file starts with the driver's identity, which
 * goes into them: a version, two texts, and 9 more bytes.
 * @param {Buffer} anyFile @param {Uint8Array} binary @param {string[]} kernelNames
 */
function digestsOfKernels(anyFile, binary, kernelNames) {
  const identity = anyFile.subarray(0, anyFile.indexOf(0, anyFile.indexOf(0, 1) + 1) + 10);
  const start = builtin('node:crypto')
    .createHash('sha1')
    .update(identity)
    .update(binary.subarray(At.SPIRV));
  return new Set(kernelNames.map((name) => start.copy().update(name).digest('hex')));
}

/**
 * An empty file that says that some entry has this one, for every thread to see.
 * @param {string} name
 */
const claimOf = (name) => `${name}.claimed`;

/** @param {string} folder @param {string} name */
const claim = (folder, name) =>
  builtin('node:fs/promises')
    .writeFile(`${folder}/${claimOf(name)}`, '', { flag: 'wx' })
    .then(
      () => true,
      () => false,
    );

/**
 * Nothing says whose the other files are, so each goes to the first entry that is saved after it.
 * @type {NonNullable<import('./index.js').Vendor['filesOf']>}
 */
async function filesOf(folder, binary, kernelNames) {
  const names = await listWhenQuiet(folder);
  const [anyFile] = await readFiles(folder, names.slice(0, 1));
  if (!anyFile) return [];
  const digests = digestsOfKernels(anyFile.bytes, binary, kernelNames);
  const taken = [];
  for (const name of names) {
    if ((await claim(folder, name)) || digests.has(name.split('/').slice(1).join('')))
      taken.push(name);
  }
  return readFiles(folder, taken);
}

/** @type {import('./index.js').Vendor} */
export const mesa = {
  platform: /^rusticl$/,
  // The driver's own cache does not tell these apart.
  variables: [
    'GALLIUM_DRIVER',
    'GALLIUM_NOSSE',
    'GALLIUM_OVERRIDE_CPU_CAPS',
    'GALLIVM_PERF',
    'LP_NATIVE_VECTOR_WIDTH',
    'MESA_SPIRV_FORCE_UNSTRUCTURED',
    'RUSTICL_CL_VERSION',
    'RUSTICL_DEBUG',
    'RUSTICL_FEATURES',
  ],
  optionVariables: [],
  cacheVariable: 'MESA_SHADER_CACHE_DIR',
  compilesAtFirstLaunch: true,
  filesOf,
  // Arithmetic that may not wrap needs SPIR-V 1.4, and its linker refuses to mix that with 1.0.
  objectFlags: ['-fwrapv'],
  crashingFlagIn: strayWordIn,
  // It aborts at any other bytes. Later releases start a binary with their name.
  ownsBinary: (bytes) => isOfFirstFormat(bytes) || startsLike(bytes, Buffer.from('rusticl')),

  open: ({ binary, driverFiles }) => ({
    binary,
    files: driverFiles.flatMap((file) => [
      { name: claimOf(file.name), bytes: new Uint8Array() },
      file,
    ]),
  }),

  damageOf(bytes) {
    if (!isOfFirstFormat(bytes)) return undefined;
    const isWhole =
      bytes.length > At.SPIRV &&
      bufferOf(bytes).readUInt32LE(At.LENGTH) === bytes.length - At.SPIRV;
    return isWhole ? undefined : "it is a binary of Mesa's that is cut short or damaged";
  },
};
