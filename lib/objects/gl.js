// Sharing with an OpenGL context that the caller made.
import { checkChoice, checkOptions, checkSize } from '../backend/checks.js';
import { number, queryBytes } from '../backend/info.js';
import { halves, native, words } from '../backend/native.js';
import { Buffer, BufferState } from './buffer.js';
import { Image, ImageState } from './image.js';
import { checkAccess, checkUint64 } from './memory.js';

/**
 * @import { Context } from './context.js'
 * @import { Access, GLObject } from './memory.js'
 * @typedef {{ [Name in keyof typeof PROPERTIES]?: number | bigint }} GLContext Native handles.
 * @typedef {{ access?: Access, target?: keyof typeof TARGETS, mipLevel?: number }} GLTextureOptions
 */

const PROPERTIES = {
  context: 0x2008,
  eglDisplay: 0x2009,
  glxDisplay: 0x200a,
  wglDeviceContext: 0x200b,
  cglShareGroup: 0x200c,
};

// prettier-ignore
const TARGETS = {
  '1d': 0x0de0, '2d': 0x0de1, '3d': 0x806f, '1d-array': 0x8c18, '2d-array': 0x8c1a,
  buffer: 0x8c2a, rectangle: 0x84f5,
  'cube-positive-x': 0x8515, 'cube-negative-x': 0x8516, 'cube-positive-y': 0x8517,
  'cube-negative-y': 0x8518, 'cube-positive-z': 0x8519, 'cube-negative-z': 0x851a,
};

// As in src/objects/gl.c.
const SOURCES = { buffer: 0, texture: 1, renderbuffer: 2 };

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
    type === 'texture' ? ['access', 'target', 'mipLevel'] : ['access'],
  );
  const rights = checkAccess(given);
  const handle = native.createFromGL(
    words(
      ...[contextHandle, rights.flags, SOURCES[type], checkSize(id, 'id', 1, 0xffffffff)],
      checkChoice(given.target ?? '2d', 'target', TARGETS),
      checkSize(given.mipLevel ?? 0, 'mipLevel', 0, 31),
    ),
  );
  const state =
    type === 'buffer'
      ? new BufferState('Buffer', handle, context, number(queryBytes(handle, 0x1102)))
      : new ImageState(handle, context);
  state.allow(rights).glObject = Object.freeze({ type, id });
  return type === 'buffer' ? new Buffer(state) : new Image(state);
}
