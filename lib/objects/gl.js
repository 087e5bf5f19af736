// Sharing with an OpenGL context that the caller made.
import { checkChoice, checkOptions, checkSize } from '../backend/checks.js';
import * as C from '../backend/constants.js';
import { number, queryBytes } from '../backend/info.js';
import { halves, native, words } from '../backend/native.js';
import { BufferState } from '../state/memory.js';
import { Buffer } from './buffer.js';
import { Image, imageStateOf } from './image.js';
import { checkMemoryOptions, checkUint64 } from './memory.js';

/**
 * @import { Context } from './context.js'
 * @import { Access, GLObject } from './memory.js'
 * @typedef {{ [Name in keyof typeof PROPERTIES]?: number | bigint }} GLContext Native handles.
 * @typedef {{ access?: Access, label?: string, target?: keyof typeof TARGETS, mipLevel?: number }} GLTextureOptions
 */

const PROPERTIES = {
  context: C.CL_GL_CONTEXT_KHR,
  eglDisplay: C.CL_EGL_DISPLAY_KHR,
  glxDisplay: C.CL_GLX_DISPLAY_KHR,
  wglDeviceContext: C.CL_WGL_HDC_KHR,
  cglShareGroup: C.CL_CGL_SHAREGROUP_KHR,
};

// prettier-ignore
const TARGETS = {
  '1d': 0x0de0, '2d': 0x0de1, '3d': 0x806f, '1d-array': 0x8c18, '2d-array': 0x8c1a,
  buffer: 0x8c2a, rectangle: 0x84f5,
  'cube-positive-x': 0x8515, 'cube-negative-x': 0x8516, 'cube-positive-y': 0x8517,
  'cube-negative-y': 0x8518, 'cube-positive-z': 0x8519, 'cube-negative-z': 0x851a,
};

const SOURCES = {
  buffer: C.GL_SOURCE_BUFFER,
  texture: C.GL_SOURCE_TEXTURE,
  renderbuffer: C.GL_SOURCE_RENDERBUFFER,
};

/**
 * The words of `createContext`'s `gl` option.
 * @param {GLContext | undefined} gl
 */
export function glPropertyWords(gl) {
  const given = Object.entries(checkOptions(gl, Object.keys(PROPERTIES)));
  if (gl !== undefined && !gl.context && !gl.cglShareGroup) {
    throw new TypeError('Expected gl.context or gl.cglShareGroup to name a GL context');
  }
  return [
    given.length,
    ...given.flatMap(([name, value]) => [
      checkChoice(name, 'gl', PROPERTIES),
      ...halves(checkUint64(value, `gl.${name}`)),
    ]),
  ];
}

/**
 * @param {Context} context @param {number} contextHandle
 * @param {GLObject['type']} type @param {number} id @param {GLTextureOptions} [options]
 * @returns {any}
 */
export function createFromGL(context, contextHandle, type, id, options) {
  const given = checkOptions(
    options,
    type === 'texture' ? ['access', 'label', 'target', 'mipLevel'] : ['access', 'label'],
  );
  const common = checkMemoryOptions(given);
  const handle = native.createFromGL(
    words(
      ...[contextHandle, common.flags, SOURCES[type], checkSize(id, 'id', 1, 0xffffffff)],
      checkChoice(given.target ?? '2d', 'target', TARGETS),
      checkSize(given.mipLevel ?? 0, 'mipLevel', 0, 31),
    ),
  );
  const state =
    type === 'buffer'
      ? new BufferState('Buffer', handle, context, number(queryBytes(handle, C.CL_MEM_SIZE)))
      : imageStateOf(handle, context);
  state.adopt(common).glObject = Object.freeze({ type, id });
  return type === 'buffer' ? new Buffer(state) : new Image(state);
}
