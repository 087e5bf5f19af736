import { floatFamily, integerFamily } from './backend/values.js';

export { cache } from './cache/index.js';
export { createContext } from './objects/create-context.js';
export { devices, platforms } from './objects/drivers.js';
export { Buffer, SVMBuffer } from './objects/buffer.js';
export { Context } from './objects/context.js';
export { Device } from './objects/device.js';
export { Event, UserEvent } from './objects/event.js';
export { Image } from './objects/image.js';
export { Kernel } from './objects/kernel.js';
export { Pipe } from './objects/pipe.js';
export { Platform } from './objects/platform.js';
export { Program } from './objects/program.js';
export { CommandQueue } from './objects/queue.js';
export { Sampler } from './objects/sampler.js';
export { CLError } from './backend/errors.js';
export { configure } from './backend/settings.js';
export { struct } from './backend/structs.js';
export { local } from './backend/values.js';

export const [char, char2, char3, char4, char8, char16] = integerFamily('char');
export const [uchar, uchar2, uchar3, uchar4, uchar8, uchar16] = integerFamily('uchar');
export const [short, short2, short3, short4, short8, short16] = integerFamily('short');
export const [ushort, ushort2, ushort3, ushort4, ushort8, ushort16] = integerFamily('ushort');
export const [int, int2, int3, int4, int8, int16] = integerFamily('int');
export const [uint, uint2, uint3, uint4, uint8, uint16] = integerFamily('uint');
export const [long, long2, long3, long4, long8, long16] = integerFamily('long');
export const [ulong, ulong2, ulong3, ulong4, ulong8, ulong16] = integerFamily('ulong');
export const [half, half2, half3, half4, half8, half16] = floatFamily('half');
export const [float, float2, float3, float4, float8, float16] = floatFamily('float');
export const [double, double2, double3, double4, double8, double16] = floatFamily('double');

/** @typedef {import('./compile/signatures.js').Parameter} Parameter */
/** @typedef {import('./commands/launch.js').Argument} Argument */
/** @typedef {import('./commands/launch.js').RunOptions} RunOptions */
/** @typedef {import('./objects/create-context.js').ContextOptions} ContextOptions */
/** @typedef {import('./objects/context.js').CachedBuildOptions} BuildOptions */
/** @typedef {import('./objects/event.js').Profile} Profile */
/** @typedef {import('./objects/image.js').ChannelOrder} ChannelOrder */
/** @typedef {import('./objects/image.js').ChannelType} ChannelType */
/** @typedef {import('./backend/values.js').TypedValue} TypedValue */
/** @template T @typedef {import('./objects/mapping.js').Mapping<T>} Mapping */
/** @template T @typedef {import('./objects/event.js').Enqueued<T>} Enqueued */
/**
 * @template {import('./backend/structs.js').Fields} [F=import('./backend/structs.js').Fields]
 * @typedef {import('./backend/structs.js').Layout<F>} Layout
 */
/** @template L @typedef {import('./backend/structs.js').Unpacked<L>} Unpacked */
/** @typedef {import('./backend/structs.js').ScalarName} ScalarName */
/** @typedef {import('./backend/structs.js').TypeName} TypeName */
