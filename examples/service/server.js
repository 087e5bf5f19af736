// POST a PNG to /edges and get its edges back. GET /health tells how the service is doing. SIGTERM
// ends it once its requests are answered.
import { createServer } from 'node:http';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import workerpool from 'workerpool';

const { PORT = 8080, HOST = '127.0.0.1', WORKERS = 2, TIMEOUT_MS = 30_000 } = process.env;
const MAX_BODY_BYTES = 32 * 2 ** 20;

let processesStarted = 0;
const pool = workerpool.pool(fileURLToPath(new URL('worker.js', import.meta.url)), {
  workerType: 'process',
  minWorkers: Number(WORKERS),
  maxWorkers: Number(WORKERS),
  forkOpts: { serialization: 'advanced' },
  onCreateWorker: () => void processesStarted++,
});
const describeWorker = () => pool.exec('describe');
const [started] = await Promise.all(Array.from({ length: WORKERS }, describeWorker));
const delay = monitorEventLoopDelay({ resolution: 2 });
delay.enable();

function health() {
  const loopDelayMs = { p99: delay.percentile(99) / 1e6, max: delay.max / 1e6 };
  const { pendingTasks: waiting, activeTasks: running } = pool.stats();
  return { ...started, replaced: processesStarted - WORKERS, waiting, running, loopDelayMs };
}

async function findEdges(png, response) {
  const task = pool.exec('answer', [png]).timeout(Number(TIMEOUT_MS));
  response.once('close', () => task.cancel());
  try {
    return await task;
  } catch (error) {
    if (error.name === 'TimeoutError') return { status: 504, body: 'The kernel took too long' };
    // After a process has ended, the pool hands out waiting tasks only when it gets a new one.
    if (error.name !== 'CancellationError') describeWorker().catch(() => {});
    return { status: 500, body: 'The process that had this request has ended' };
  }
}

async function answer(request, response) {
  const route = `${request.method} ${request.url}`;
  if (route === 'GET /health') {
    return { status: 200, type: 'application/json', body: JSON.stringify(health()) };
  }
  if (route !== 'POST /edges') return { status: 404, body: 'POST a PNG to /edges' };
  const length = request.headers['content-length'];
  if (length === undefined) return { status: 411, body: 'The request needs a Content-Length' };
  if (length > MAX_BODY_BYTES) return { status: 413, body: `The limit is ${MAX_BODY_BYTES} bytes` };
  return findEdges(await buffer(request), response);
}

const server = createServer((request, response) => {
  answer(request, response).then(
    ({ status, type = 'text/plain', body }) =>
      response.writeHead(status, { 'content-type': type }).end(body),
    (error) => response.destroy(error),
  );
});
server.listen(PORT, HOST, () =>
  console.log(`Listening on http://${HOST}:${server.address().port}`),
);

process.once('SIGTERM', () => server.close(() => pool.terminate()));
