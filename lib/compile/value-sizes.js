// No query gives the size of a struct or a typedef that a kernel takes by value. Where the driver
// does not check it either, the compiler is asked, or wrong bytes would give a wrong result.
import * as C from '../backend/constants.js';
import { queryBytes, sizes } from '../backend/info.js';
import { native } from '../backend/native.js';
import { ignore } from '../backend/tasks.js';
import { valueTypeNamed } from '../backend/values.js';
import { nativeBuild } from './native-build.js';
import { mapKernels, readParameters } from './signatures.js';

/**
 * @import { Built, Order } from './native-build.js'
 * @import { Parameter } from './signatures.js'
 */

/** @param {Parameter} parameter */
const isUnsized = ({ addressSpace, type }) =>
  addressSpace === 'private' &&
  /^(?!sampler_t$|queue_t$)(\w+ )?\w+$/.test(type) &&
  !valueTypeNamed(type);

/** @param {number} index */
const probeName = (index) => `opencl_napi_size_of_${index}`;

/**
 * An attribute is a number that can be read back without a launch. It cannot be 0, and a size can.
 * Headers that are shared with C often define attributes away.
 * @param {string} type @param {number} index
 */
const probeFor = (type, index) => `
#undef __attribute__
#undef ${type.split(' ').at(-1)}
__kernel __attribute__((reqd_work_group_size(sizeof(${type}) + 1, 1, 1)))
void ${probeName(index)}(void) {}
`;

/**
 * Builds the source again, with a probe after it for each type that needs one.
 * @param {Order & { parts: Uint8Array[] }} order @param {Built} built What the order gave.
 * @returns {Promise<Map<string, number> | undefined>} The bytes of each type.
 */
export async function measureValues(order, built) {
  const signatures = Object.values(mapKernels(built, (kernel) => readParameters(kernel) ?? []));
  const unsized = signatures.flat().filter(isUnsized);
  const types = [...new Set(unsized.map(({ type }) => type))];
  if (types.length === 0) return undefined;

  const probed = await nativeBuild({
    ...order,
    flags: [...order.flags, '-w'],
    parts: [Buffer.concat([order.parts[0], Buffer.from(types.map(probeFor).join(''))])],
  }).catch(ignore);
  // A struct that is declared in a parameter list has no name outside it.
  if (!probed) return undefined;
  try {
    const device = order.devices[0].handle;
    const required = mapKernels(probed, (kernel) =>
      sizes(queryBytes(kernel, C.CL_KERNEL_COMPILE_WORK_GROUP_SIZE, { device })),
    );
    const found = new Map(types.map((type, index) => [type, required[probeName(index)]?.[0] - 1]));
    // The source's other macros can spoil a probe too.
    return new Map([...found].filter(([, size]) => size >= 0));
  } finally {
    native.release(probed.handle);
  }
}
