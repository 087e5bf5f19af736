import { builtin } from './builtins.js';

/** Node 20 has none. @type {((this: ArrayBuffer) => ArrayBuffer) | undefined} */
export const transfer = Reflect.get(ArrayBuffer.prototype, 'transfer');

/**
 * Gives a new ArrayBuffer over the same memory, for src/memory/view.c. On Node 20 only a byte
 * stream can do that, which is slow, and only workers need it.
 * @this {ArrayBuffer}
 */
export function moveBuffer() {
  if (transfer) return transfer.call(this);
  if (builtin('node:worker_threads').isMainThread) return this;
  /** @type {any} */
  let controller;
  const { ReadableStream } = builtin('node:stream/web');
  const stream = new ReadableStream({ type: 'bytes', start: (given) => void (controller = given) });
  stream.getReader({ mode: 'byob' }).read(new Uint8Array(this));
  return /** @type {ArrayBuffer} */ (controller.byobRequest.view.buffer);
}
