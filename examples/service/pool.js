// Workers that take requests in turn, and can be replaced without losing one.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';

async function startWorker() {
  const thread = new Worker(new URL('worker.js', import.meta.url));
  const [started] = await once(thread, 'message');
  const waiting = new Map();
  let lastId = 0;
  thread.on('message', ({ id, ...reply }) => waiting.get(id).resolve(reply));
  return {
    started,
    ask(png) {
      const [id, request] = [++lastId, {}];
      request.reply = new Promise((resolve) => (request.resolve = resolve)).finally(() =>
        waiting.delete(id),
      );
      waiting.set(id, request);
      thread.postMessage({ id, png });
      return request.reply;
    },
    async stop() {
      await Promise.all([...waiting.values()].map(({ reply }) => reply));
      thread.postMessage({});
      await once(thread, 'exit');
    },
  };
}

export async function startPool(size) {
  const workers = await Promise.all(Array.from({ length: size }, startWorker));
  let [turn, replaced, replacing] = [0, 0, Promise.resolve()];
  return {
    status: () => ({ ...workers[0].started, replaced }),
    ask: (png) => workers[turn++ % size].ask(png),
    replaceOldest: () =>
      (replacing = replacing.then(async () => {
        workers.push(await startWorker());
        await workers.shift().stop();
        replaced++;
      })),
    stop: () => replacing.then(() => Promise.all(workers.map((worker) => worker.stop()))),
  };
}
