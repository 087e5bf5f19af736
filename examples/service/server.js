// POST a PNG to /edges and get its edges back. GET /health tells how the service is doing.
// SIGHUP replaces a worker, and SIGTERM ends the service once its requests are answered.
import { createServer } from 'node:http';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { buffer } from 'node:stream/consumers';
import { startPool } from './pool.js';

const { PORT = 8080, HOST = '127.0.0.1', WORKERS = 2 } = process.env;
const MAX_BODY_BYTES = 32 * 2 ** 20;

const pool = await startPool(Number(WORKERS));
const delay = monitorEventLoopDelay({ resolution: 2 });
delay.enable();

async function answer(request) {
  const route = `${request.method} ${request.url}`;
  if (route === 'GET /health') {
    const loopDelayMs = { p99: delay.percentile(99) / 1e6, max: delay.max / 1e6 };
    return {
      status: 200,
      type: 'application/json',
      body: JSON.stringify({ ...pool.status(), rss: process.memoryUsage.rss(), loopDelayMs }),
    };
  }
  if (route !== 'POST /edges') return { status: 404, body: 'POST a PNG to /edges' };
  const length = request.headers['content-length'];
  if (length === undefined) return { status: 411, body: 'The request needs a Content-Length' };
  if (length > MAX_BODY_BYTES) return { status: 413, body: `The limit is ${MAX_BODY_BYTES} bytes` };
  const reply = await pool.ask(await buffer(request));
  return reply.status === 200 ? { ...reply, type: 'image/png' } : reply;
}

const server = createServer((request, response) => {
  answer(request).then(
    ({ status, type = 'text/plain', body }) =>
      response.writeHead(status, { 'content-type': type }).end(body),
    (error) => response.destroy(error),
  );
});
server.listen(PORT, HOST, () =>
  console.log(`Listening on http://${HOST}:${server.address().port}`),
);

process.on('SIGHUP', () => server.listening && pool.replaceOldest());
process.once('SIGTERM', () => server.close(pool.stop));
