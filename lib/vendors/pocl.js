// PoCL's binary holds bitcode, and for each kernel a generic work-group function that runs at any
// size. While it has the bitcode, PoCL compiles and links another function at each new shape of
// launch. Without it, PoCL takes that function from its cache folder if it is there, and otherwise
// the generic one. So a stored binary is loaded without its bitcode, and the saver compiles.
import { builtin } from '../backend/builtins.js';
import { digestOf, listFiles, readFiles } from '../backend/files.js';
import { variablesAtLoad } from '../backend/variables.js';
import { readBinary, withFolder, writeBinary } from './pocl-binary.js';

/**
 * @import { DriverFile, Stored, Vendor } from './index.js'
 * @import { PoclBinary } from './pocl-binary.js'
 *
 * @typedef {object} Functions For src/objects/functions.c.
 * @property {string} folder
 * @property {{ kernel: string, path: string[], bytes: Uint8Array }[]} files `path` is the kernel's
 *   folder, the shape and the file's name.
 * @property {{ folder: string, binary: Uint8Array }} [late] For functions that arrive while it
 *   runs.
 *
 * @typedef {object} SlowExport What the saver needs.
 * @property {(shapes: string[]) => Record<string, string>} variablesFor Has an export compile
 *   these.
 * @property {(local: number[]) => string[]} shapesOf Those of launches with no offset.
 * @property {(from: string, to: string, builtAt: number) => Promise<void>} reuseBuild Spares a
 *   process with the cache folder `to` from parsing what one with `from` has built.
 * @property {(stored: Stored, kernel: string) => Uint8Array} onlyKernel
 * @property {(stored: Stored, exported: Uint8Array, folder: string) => Promise<{ kept:
 *   DriverFile[], late: DriverFile[] }>} newFunctions Named for the entry, and for a process that
 *   is running it.
 */

// That they run without bitcode is their behaviour, and no promise.
const TESTED_VERSIONS = /\bPoCL (3\.1|5\.0|6\.0|7\.1)\b/;
const GENERIC = '0-0-0';
const BITCODE = '/program.bc';
const MOST_REUSED_BUILDS = 16;

/**
 * PoCL names a folder after the source, and trusts what it finds there. Two compiles of one source
 * can lay out variables differently, so here a folder is named after the binary.
 * @param {string} digest @param {'s' | 'l'} kind Stored, or late.
 */
const folderFor = (digest, kind) => `${kind}${digest[0]}/${digest.slice(1, 38)}`;

/** @param {string} name */
const pathOf = (name) => name.split('/').slice(-3);

/** @param {DriverFile} file */
const isGeneric = ({ name }) => pathOf(name)[1] === GENERIC;

/** @param {Uint8Array} binary One that has been read before. */
const reread = (binary) => /** @type {PoclBinary} */ (readBinary(binary));

/** @param {PoclBinary} binary */
const heldNames = ({ kernels }) =>
  new Set(kernels.flatMap(({ files }) => files.map(({ name }) => name)));

/**
 * The specialized functions in a program's folder.
 * @param {string} cacheFolder @param {string} folder
 */
async function listSpecialized(cacheFolder, folder) {
  const names = await listFiles(`${cacheFolder}/${folder}`);
  return names.filter((name) => /^[\w.]+\/[1-9][\w-]+\/[\w.]+\.(so|dll)$/.test(name));
}

/**
 * PoCL wants at least one file that belongs to no kernel.
 * @param {PoclBinary} binary @param {string} folder
 */
const withoutFiles = (binary, folder) =>
  writeBinary({
    ...binary,
    folder,
    roots: [[{ name: '/empty', bytes: new Uint8Array() }]],
    kernels: binary.kernels.map((kernel) => ({ ...kernel, files: [] })),
  });

/** @param {PoclBinary} binary @param {DriverFile[]} driverFiles @returns {Functions['files']} */
function functionsIn({ roots, kernels }, driverFiles) {
  const owners = new Map(
    kernels.flatMap(({ name, files }) => files.map((file) => [pathOf(file.name)[0], name])),
  );
  const common = roots.flat().filter(({ name }) => name !== BITCODE);
  return [...common, ...kernels.flatMap(({ files }) => files), ...driverFiles]
    .filter(({ name }) => /\.(so|dll)$/.test(name))
    .map(({ name, bytes }) => {
      const path = pathOf(name);
      return { kernel: owners.get(path[0]) ?? '', path, bytes };
    });
}

/** @type {NonNullable<Vendor['open']>} */
function open({ binary: bytes, digest, driverFiles }, { isHost, identity }, flags, hasFolder) {
  const binary = readBinary(bytes);
  if (!binary) return { binary: bytes, files: [] };
  const variables = variablesAtLoad()?.variables;
  // Otherwise PoCL removes a folder with its program, so two programs cannot share one.
  const keepsFolders = (variables?.get('POCL_KERNEL_CACHE') ?? '1').startsWith('1');
  const folder = folderFor(
    keepsFolders ? digest : digestOf(builtin('node:crypto').randomUUID()),
    's',
  );
  const functions =
    hasFolder && isHost ? { folder, files: functionsIn(binary, driverFiles) } : undefined;
  const needsNoBitcode =
    keepsFolders &&
    process.platform === 'linux' &&
    TESTED_VERSIONS.test(identity.platformVersion) &&
    binary.kernels.length > 0 &&
    binary.kernels.every(({ files }) => files.some(isGeneric));
  if (!functions || !needsNoBitcode)
    return { binary: withFolder(bytes, folder), files: [], functions };

  const bare = withoutFiles(binary, folder);
  const lateFolder = folderFor(digest, 'l');
  // A second program would have variables of its own. PoCL 3.1 does not say whether there are any.
  const options = `${flags} ${variables?.get('POCL_EXTRA_BUILD_FLAGS')}`;
  const late =
    (binary.hasVariables ?? /-cl-std=(?!CL1)/.test(options))
      ? undefined
      : { folder: lateFolder, binary: withFolder(bare, lateFolder) };
  return { binary: bare, isFinal: true, files: [], functions: { ...functions, late } };
}

/**
 * PoCL takes the bitcode that it finds under the hash of its preprocessed source, which only it
 * knows. So it is offered the last few that were written, and parses again if none fits.
 * @type {SlowExport['reuseBuild']}
 */
async function reuseBuild(from, to, builtAt) {
  const fs = builtin('node:fs');
  const candidates = fs
    .readdirSync(from)
    .filter((name) => /^[A-P]{2}$/.test(name))
    .flatMap((group) => fs.readdirSync(`${from}/${group}`).map((name) => `${group}/${name}`))
    .map((folder) => {
      const status = fs.statSync(`${from}/${folder}${BITCODE}`, { throwIfNoEntry: false });
      return { folder, age: builtAt - Math.floor(status?.mtimeMs ?? Infinity) };
    })
    .filter(({ age }) => age >= 0)
    .sort((a, b) => a.age - b.age);
  for (const { folder } of candidates.slice(0, MOST_REUSED_BUILDS)) {
    fs.mkdirSync(`${to}/${folder}`, { recursive: true });
    fs.linkSync(`${from}/${folder}${BITCODE}`, `${to}/${folder}${BITCODE}`);
  }
}

/** @type {Vendor} */
export const pocl = {
  platform: /^Portable Computing Language$/,
  // From the source of releases 3.1 to 7.1.
  variables: [
    'POCL_BITCODE_FINALIZER',
    'POCL_BUILDING',
    'POCL_CUDA_GPU_ARCH',
    'POCL_CUDA_TOOLKIT_PATH',
    'POCL_FORCE_PARALLEL_OUTER_LOOP',
    'POCL_FULL_REPLICATION_THRESHOLD',
    'POCL_IGNORE_CL_STD',
    'POCL_KERNELLIB_NAME',
    'POCL_LEVEL0_JIT',
    'POCL_LEVEL0_LINK_OPT',
    'POCL_LLVM_ALWAYS_INLINE',
    'POCL_LLVM_CPU_NAME',
    'POCL_LLVM_MOVE_NONKERNELS',
    'POCL_MAX_WORK_GROUP_SIZE',
    'POCL_OFFLINE_COMPILE',
    'POCL_PATH_CLANG',
    'POCL_PREGION_VALUE_REMAT',
    'POCL_TCECC_EXTRA_FLAGS',
    'POCL_VECTORIZER_FORCE_VECTOR_WIDTH',
    'POCL_VECTORIZER_PREFER_VECTOR_WIDTH',
    'POCL_WILOOPS_MAX_UNROLL_COUNT',
    'POCL_WORK_GROUP_METHOD',
    'POCL_WORK_GROUP_SPECIALIZATION',
  ],
  optionVariables: ['POCL_EXTRA_BUILD_FLAGS'],
  cacheVariable: 'POCL_CACHE_DIR',
  // It reports no devices if it cannot write.
  neededCacheFolder: 'pocl/kcache',
  addedToKernelNames: /^_cl_/,
  linkDropsArgumentInfo: true,
  open,

  damageOf(bytes) {
    try {
      return void readBinary(bytes);
    } catch (error) {
      return /** @type {Error} */ (error).message;
    }
  },

  // A binary holds only the functions that existed when it was first exported.
  async filesOf(cacheFolder, bytes) {
    const binary = readBinary(bytes);
    if (!binary) return [];
    const held = heldNames(binary);
    const names = await listSpecialized(cacheFolder, binary.folder);
    return readFiles(
      cacheFolder,
      names.filter((name) => !held.has(`/${name}`)).map((name) => `${binary.folder}/${name}`),
    );
  },

  // An export compiles every kernel while holding a lock that each launch needs.
  slowExport: {
    // PoCL takes a function for large grids to cover small ones, if it meets that one first.
    variablesFor: (shapes) => ({
      POCL_BINARY_SPECIALIZE_WG: shapes.toSorted().reverse().join(','),
    }),
    shapesOf: ([x, y = 1, z = 1]) => [`${x}-${y}-${z}-goffs0`, `${x}-${y}-${z}-goffs0-smallgrid`],
    reuseBuild,

    onlyKernel({ binary: bytes, digest }, kernel) {
      const binary = reread(bytes);
      const kernels = binary.kernels.filter(({ name }) => name === kernel);
      return writeBinary({ ...binary, folder: folderFor(digest, 's'), kernels });
    },

    async newFunctions({ binary, digest }, exported, cacheFolder) {
      const { folder } = reread(exported);
      const names = await listSpecialized(cacheFolder, folder);
      const files = await readFiles(`${cacheFolder}/${folder}`, names);
      /** @param {string} parent */
      const under = (parent) =>
        files.map(({ name, bytes }) => ({ name: `${parent}/${name}`, bytes }));
      const original = reread(binary);
      const held = heldNames(original);
      return {
        kept: under(original.folder).filter((_, at) => !held.has(`/${files[at].name}`)),
        late: under(folderFor(digest, 'l')),
      };
    },
  },
};
