import { builtin } from '../backend/builtins.js';
import {
  checkBytes,
  checkFlag,
  checkOptions,
  checkPath,
  isBytes,
  listOf,
} from '../backend/checks.js';
import { withCallerStack } from '../backend/errors.js';
import { makeLabelled } from '../backend/labels.js';
import { native } from '../backend/native.js';
import { Resource, stateOf } from '../backend/resource.js';
import { cacheDir } from '../backend/settings.js';
import { finishOf } from '../backend/tasks.js';
import { binaryInput, builtInInput, ilInput, link, sourceInput } from '../compile/inputs.js';
import { checkRequest, COMPILER_OPTIONS, readSource, sourceOf } from '../compile/request.js';
import { checkSignatures } from '../compile/signatures.js';
import { ContextState } from '../state/context.js';
import { createBuffer, createSVMBuffer } from './buffer.js';
import { runBuild } from './building.js';
import { DeviceState, forBuilds, rootOf } from './device.js';
import { createUserEvent } from './event.js';
import { createFromGL } from './gl.js';
import { createHostArray } from './host-array.js';
import { createImage, imageFormats } from './image.js';
import { createPipe } from './pipe.js';
import { checkLinkInputs, createProgram } from './program.js';
import { createQueue } from './queue.js';
import { createSampler } from './sampler.js';

/**
 * @import { Input, LinkOptions } from '../compile/inputs.js'
 * @import { CompilerOptions, Source } from '../compile/request.js'
 * @import { Signatures } from '../compile/signatures.js'
 * @import { LabelOptions } from '../backend/labels.js'
 * @import { SignalOptions } from '../backend/signals.js'
 * @import { CLError } from '../backend/errors.js'
 * @import { Bytes } from '../backend/checks.js'
 * @import { ElementType, TypedArray } from '../backend/element-types.js'
 * @import { BuildDevice } from '../vendors/index.js'
 * @import { Buffer, BufferOptions, Shape, SVMBuffer, SVMOptions } from './buffer.js'
 * @import { Device } from './device.js'
 * @import { UserEvent } from './event.js'
 * @import { GLTextureOptions } from './gl.js'
 * @import { ChannelType, Image, ImageOptions, ImageShape } from './image.js'
 * @import { Access } from './memory.js'
 * @import { Pipe, PipeOptions } from './pipe.js'
 * @import { Program } from './program.js'
 * @import { CommandQueue, QueueOptions } from './queue.js'
 * @import { Sampler, SamplerOptions } from './sampler.js'
 *
 * @typedef {CompilerOptions & LabelOptions & { cache?: boolean }} CachedBuildOptions
 */

/**
 * Some of a context's devices, or all.
 * @param {readonly Device[]} all @param {Device | readonly Device[] | undefined} given
 */
function checkDevices(all, given) {
  if (given === undefined) return all;
  const devices = listOf(given);
  for (const device of devices) {
    stateOf(device, DeviceState, 'devices');
    if (!all.includes(device))
      throw new TypeError("The Device is not one of the context's devices");
  }
  if (devices.length === 0) throw new RangeError('Expected at least one device');
  return devices;
}

/** @param {Context} context */
const handleOf = (context) => stateOf(context, ContextState).handle;

/**
 * @template {SignalOptions & LabelOptions} O
 * @param {Context} context @param {string} name @param {O | undefined} options @param {string[]} names
 * @param {(handle: number, devices: readonly Device[], given: Partial<O>) => Promise<Program>} work
 */
const building = (context, name, options, names, work) =>
  runBuild(
    name,
    options,
    names,
    () => ({ context: handleOf(context) }),
    (held, given) => work(held, context.devices, given),
  );

/** @param {unknown} file */
const shortNameOf = (file) =>
  typeof file === 'string' || file instanceof URL
    ? builtin('node:path').basename(String(file))
    : 'bytes';

/**
 * @param {Context} context @param {CachedBuildOptions | undefined} options @param {string} name
 * @param {() => Source | Promise<Source>} read
 */
function build(context, options, name, read) {
  return building(
    context,
    `build ${name}`,
    options,
    [...COMPILER_OPTIONS, 'cache'],
    async (handle, devices, given) => {
      const { signal } = given;
      const useCache = checkFlag(given.cache ?? true, 'cache') && cacheDir() !== null;
      const request = checkRequest(given);
      const source = await read();
      const order = { context: handle, devices: devices.map(forBuilds), request, source, signal };
      const result = useCache
        ? await (await import('../cache/cached-build.js')).buildThroughCache(order, context)
        : await (await import('../compile/source-build.js')).buildSource(order);
      const input = sourceInput(order.devices, source);
      const { program, state } = createProgram(context, handle, devices, input);
      return state.accept(program, result, signal);
    },
  );
}

/**
 * @param {Context} context @param {Device | readonly Device[] | undefined} wanted
 * @param {(devices: readonly BuildDevice[], chosen: readonly Device[]) => Input} makeInput
 * @param {Signatures} [signatures]
 */
function unbuilt(context, wanted, makeInput, signatures) {
  const state = stateOf(context, ContextState);
  const devices = checkDevices(state.devices, wanted);
  return createProgram(
    context,
    state.handle,
    devices,
    makeInput(devices.map(forBuilds), devices),
    checkSignatures(signatures),
  ).program;
}

/** One or more devices of a platform, and the memory and programs that they share. */
export class Context extends Resource {
  /** @returns {Device[]} */
  get devices() {
    return [...stateOf(this, ContextState).devices];
  }

  /**
   * The first of `devices`, which the default queue runs on.
   * @returns {Device}
   */
  get device() {
    return stateOf(this, ContextState).devices[0];
  }

  get platform() {
    return rootOf(stateOf(this, ContextState).devices[0]).platform;
  }

  /**
   * Resolves if the context can do no more work, as after a GPU fault.
   * @returns {Promise<CLError>}
   */
  get lost() {
    return stateOf(this, ContextState).lost;
  }

  /**
   * The default in-order queue.
   * @returns {CommandQueue}
   */
  get queue() {
    const state = stateOf(this, ContextState);
    return (state.queue ??= this.createQueue({ profiling: state.profiling }));
  }

  /** @param {QueueOptions} [options] @returns {CommandQueue} */
  createQueue(options) {
    return createQueue(this, handleOf(this), this.device, options);
  }

  /**
   * Bytes of device memory: in use, kept for reuse, and the most that were ever in use.
   * @returns {{ liveBytes: number, pooledBytes: number, peakBytes: number }}
   */
  memoryUsage() {
    return native.memoryUsage(handleOf(this));
  }

  /**
   * Gives the memory that is kept for reuse back to the driver.
   * @returns {Promise<void>}
   */
  trim() {
    return withCallerStack(async () => finishOf(native.trim(handleOf(this))));
  }

  /** @returns {UserEvent} */
  createUserEvent() {
    return createUserEvent(this, handleOf(this));
  }

  /**
   * Builds source, through the cache where there is one.
   * @param {string} source @param {CachedBuildOptions} [options] @returns {Promise<Program>}
   */
  build(source, options) {
    return build(this, options, 'source', () => sourceOf(source));
  }

  /**
   * The same for a file, whose folder is searched for includes.
   * @param {string | URL} path @param {CachedBuildOptions} [options] @returns {Promise<Program>}
   */
  buildFile(path, options) {
    return build(this, options, shortNameOf(path), () => readSource(checkPath(path, 'path')));
  }

  /**
   * @param {string} source
   * @param {{ devices?: readonly Device[] }} [options]
   * @returns {Program}
   */
  createProgram(source, options) {
    const { devices } = checkOptions(options, ['devices']);
    return unbuilt(this, devices, (chosen) => sourceInput(chosen, sourceOf(source)));
  }

  /**
   * @param {Bytes | readonly Bytes[]} binaries One for all devices, or one for each. They are
   *   copied.
   * @param {{ devices?: readonly Device[], signatures?: Signatures }} [options]
   * @returns {Program}
   */
  createProgramWithBinary(binaries, options) {
    const { devices, signatures } = checkOptions(options, ['devices', 'signatures']);
    return unbuilt(this, devices, (chosen) => binaryInput(chosen, binaries), signatures);
  }

  /**
   * @param {Bytes} il A SPIR-V module.
   * @param {{ signatures?: Signatures }} [options]
   * @returns {Program}
   */
  createProgramWithIL(il, options) {
    const { signatures } = checkOptions(options, ['signatures']);
    return unbuilt(this, undefined, (chosen) => ilInput(chosen, il), signatures);
  }

  /**
   * @param {string | readonly string[]} names
   * @param {{ devices?: readonly Device[], signatures?: Signatures }} [options]
   * @returns {Program}
   */
  createProgramWithBuiltInKernels(names, options) {
    const { devices, signatures } = checkOptions(options, ['devices', 'signatures']);
    /** @param {readonly BuildDevice[]} targets @param {readonly Device[]} chosen */
    const makeInput = (targets, chosen) =>
      builtInInput(
        targets,
        names,
        chosen.map((device) => rootOf(device).builtInKernels ?? new Set()),
      );
    return unbuilt(this, devices, makeInput, signatures);
  }

  /**
   * @param {readonly Program[]} programs
   * @param {LinkOptions & LabelOptions} [options]
   * @returns {Promise<Program>}
   */
  link(programs, options) {
    return building(this, 'link', options, ['options', 'library'], async (handle, _, given) => {
      const inputs = checkLinkInputs(programs);
      if (inputs.some(({ context }) => context !== this))
        throw new TypeError('The Program belongs to another context');
      const result = await link(
        handle,
        inputs.map((one) => ({ ...one, devices: one.devices.map(forBuilds) })),
        given,
      );
      const [{ devices, input }] = inputs;
      const signatures = new Map(inputs.flatMap((one) => [...one.signatures]));
      const { program, state } = createProgram(
        this,
        handle,
        devices,
        { origin: input.origin },
        signatures,
      );
      return state.accept(program, result, given.signal);
    });
  }

  /**
   * Opens what `program.save` wrote.
   * @param {string | URL | Bytes} file
   * @param {SignalOptions & LabelOptions} [options]
   * @returns {Promise<Program>}
   */
  loadProgram(file, options) {
    return building(
      this,
      `load ${shortNameOf(file)}`,
      options,
      [],
      async (handle, devices, { signal }) => {
        const given = isBytes(file) ? checkBytes(file, 'file').slice() : checkPath(file, 'path');
        const { loadProgram } = await import('../cache/program-file.js');
        const loaded = await loadProgram(handle, devices.map(forBuilds), given, signal);
        const fitting = devices.filter((device) => loaded.devices.includes(forBuilds(device)));
        const { input, signatures, result } = loaded;
        const { program, state } = createProgram(this, handle, fitting, input, signatures);
        return result ? state.accept(program, result, signal) : program;
      },
    );
  }

  /**
   * @template {TypedArray} T
   * @overload
   * @param {T} data Copied, unless `useHostMemory` is set.
   * @param {BufferOptions} [options]
   * @returns {Buffer<T extends Uint8Array ? Uint8Array : T>}
   */
  /**
   * @overload
   * @param {number | ArrayBufferLike | DataView} bytes A length to zero, or bytes to copy.
   * @param {BufferOptions} [options]
   * @returns {Buffer}
   */
  /**
   * @template {ArrayBufferView} [U=Uint8Array]
   * @overload
   * @param {Shape<U> & BufferOptions} shape
   * @returns {Buffer<U>}
   */
  /** @param {any} source @param {BufferOptions} [options] @returns {Buffer<any>} */
  createBuffer(source, options) {
    return makeLabelled('Buffer', options?.label ?? source?.label, () =>
      createBuffer(this, handleOf(this), source, options),
    );
  }

  /**
   * A zeroed array that transfers use with no copy.
   * @template {ArrayBufferView} [T=Uint8Array]
   * @param {ElementType<T>} type @param {number} length @returns {T}
   */
  createHostArray(type, length) {
    return createHostArray(this, handleOf(this), type, length);
  }

  /**
   * @template {ArrayBufferView} [T=Uint8Array]
   * @param {Shape<T> & SVMOptions} options @returns {SVMBuffer<T>}
   */
  createSVMBuffer(options) {
    return makeLabelled('SVMBuffer', options?.label, () =>
      createSVMBuffer(this, handleOf(this), options),
    );
  }

  /**
   * @template {ChannelType} [C='unorm-int8']
   * @param {Omit<ImageOptions, 'type'> & { type?: C }} options
   * @returns {Image<NoInfer<C>>}
   */
  createImage(options) {
    return makeLabelled('Image', options?.label, () => createImage(this, handleOf(this), options));
  }

  /** @param {{ shape?: ImageShape, access?: Access }} [options] */
  supportedImageFormats(options) {
    return imageFormats(handleOf(this), options);
  }

  /** @param {SamplerOptions} [options] @returns {Sampler} */
  createSampler(options) {
    return createSampler(this, handleOf(this), options);
  }

  /** @param {PipeOptions} options @returns {Pipe} */
  createPipe(options) {
    return makeLabelled('Pipe', options?.label, () => createPipe(this, handleOf(this), options));
  }

  /** @param {number} id @param {{ access?: Access, label?: string }} [options] @returns {Buffer} */
  createFromGLBuffer(id, options) {
    return createFromGL(this, handleOf(this), 'buffer', id, options);
  }

  /** @param {number} id @param {GLTextureOptions} [options] @returns {Image} */
  createFromGLTexture(id, options) {
    return createFromGL(this, handleOf(this), 'texture', id, options);
  }

  /** @param {number} id @param {{ access?: Access, label?: string }} [options] @returns {Image} */
  createFromGLRenderbuffer(id, options) {
    return createFromGL(this, handleOf(this), 'renderbuffer', id, options);
  }
}
