// The keys of release 0.1, under which its entries are still found. None is written under them.
import { builtin } from '../backend/builtins.js';
import { BYTES_IN_ONE_STEP, digestOf, hashInSteps } from '../backend/files.js';
import { variablesAtLoad } from '../backend/variables.js';
import { shownName } from '../compile/rewrite.js';
import { digestOfAll } from './key.js';

/**
 * @import { SourceBuild } from '../compile/source-build.js'
 * @import { Sources } from '../compile/sources.js'
 * @import { BuildDevice } from '../vendors/index.js'
 */

const COUNTED =
  /^(POCL_|OCLGRIND_|CUDA_(FORCE|DISABLE)_|_*NV(VM|_NVVM|_OPENCL)|AMD_(OCL|COMGR)_|HSA_OVERRIDE_|IGC_|NEO|CL_CONFIG_|Override|RUSTICL_|CLOVER_|CLVK_)/;
const EXCEPTED =
  /^POCL_(CACHE_DIR|KERNEL_CACHE|DEVICES|DEBUG|AFFINITY|TRACING.*|SIG.*|MEMORY_LIMIT|BINARY_SPECIALIZE_WG|MAX_PTHREAD_COUNT|PTHREAD_MIN_THREADS|CPU_M.._CU_COUNT|MAX_COMPUTE_UNITS)$/;

/**
 * Undefined where an entry under it might have been compiled with other variables.
 * @param {BuildDevice} device @param {string} subject
 */
export function firstKeyOf({ identity, extensions, vendor }, subject) {
  const variables = variablesAtLoad()?.variables ?? new Map();
  const missed = [...vendor.variables, ...vendor.optionVariables].some(
    (name) => variables.has(name) && !COUNTED.test(name),
  );
  if (missed || vendor.firstKeysAreUnsound) return undefined;
  const names = [...variables.keys()].filter((name) => COUNTED.test(name) && !EXCEPTED.test(name));
  const values = names.sort().map((name) => `${name}= ${variables.get(name)}`);
  return digestOfAll(identity, extensions, values, subject);
}

/**
 * `JSON.stringify([text, ...rest])`, in pieces.
 * @param {string} text @param {unknown[]} rest
 */
function* jsonOf(text, ...rest) {
  yield '["';
  for (let start = 0, end; start < text.length; start = end) {
    end = start + BYTES_IN_ONE_STEP;
    // Half of a surrogate pair would be escaped.
    if (Number(text.codePointAt(end - 1)) > 0xffff) end++;
    yield JSON.stringify(text.slice(start, end)).slice(1, -1);
  }
  yield `",${JSON.stringify(rest).slice(1)}`;
}

/**
 * None for a program with includes, since that release only guessed which files were read.
 * @param {SourceBuild} build @param {Sources} sources
 */
export async function legacyKeysOf({ devices, request, source }, { files }) {
  const includes = files.some((file) => file.scan.directives.length > 0);
  if (includes || !builtin('node:buffer').isUtf8(source.bytes)) return undefined;
  const defines = request.defines.map(({ line }) => line).join('');
  const text = `${defines}#line 1 "${shownName(source.name)}"\n${source.text}\n`;
  const subject = (await hashInSteps(jsonOf(text, request.flags, digestOf('')))).digest('hex');
  const keys = devices.flatMap((device) => firstKeyOf(device, subject) ?? []);
  return keys.length === devices.length ? keys : undefined;
}
