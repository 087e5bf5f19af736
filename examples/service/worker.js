// One process of the pool, which takes one request at a time. A thread would not do: a kernel that
// crashes ends its process, and after a GPU fault even a new context fails there.
import workerpool from 'workerpool';
import { BadPicture, context, findEdges, started } from './edges.js';

context.lost.then((error) => {
  console.error(error.message);
  process.exit(1);
});

// The pool keeps a listener until it has called it, so one serves all requests until then.
let controller;

async function cancel() {
  controller.abort();
  controller = undefined;
  // If a kernel hangs, so does this, and the pool replaces the process.
  await context.queue.finish();
}

async function answer(png) {
  if (!controller) this.worker.addAbortListener(cancel);
  controller ??= new AbortController();
  try {
    return { status: 200, type: 'image/png', body: await findEdges(png, controller.signal) };
  } catch (error) {
    return { status: error instanceof BadPicture ? 400 : 500, body: error.message };
  }
}

workerpool.worker({ answer, describe: () => started });
