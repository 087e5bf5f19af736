// Traces the example service from an empty volume, and draws the trace.
// Usage: node bench/trace-picture.js FILE.svg
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PNG } from 'pngjs';
import { root } from '../scripts/run.js';

const [WIDTH, LEFT, ROW] = [860, 80, 26];
const COLOURS = {
  build: '#c9d7ea',
  cache: '#e3e3e3',
  compile: '#f4b6a6',
  run: '#a9d8b0',
  read: '#e0a800',
};

async function traceOfService() {
  const folder = fs.mkdtempSync(join(tmpdir(), 'opencl-napi-trace-'));
  const file = join(folder, 'trace.json');
  const env = {
    ...process.env,
    PORT: 0,
    WORKERS: 1,
    NODE_OPENCL_TRACE: file,
    NODE_OPENCL_CACHE_DIR: folder,
  };
  const server = spawn(process.execPath, ['examples/service/server.js'], { cwd: root, env });
  const [url] = /http\S+/.exec(await once(server.stdout, 'data'));
  const body = PNG.sync.write(new PNG({ width: 1600, height: 1200 }));
  for (let i = 0; i < 3; i++)
    await (await fetch(`${url}/edges`, { method: 'POST', body })).arrayBuffer();
  const events = JSON.parse(fs.readFileSync(file, 'utf8'));
  server.kill();
  await once(server, 'close');
  fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  return events;
}

const events = await traceOfService();
const shapes = [];
let top = 0;

/** @param {string} title @param {any[]} spans */
function drawPanel(title, spans) {
  const start = Math.min(...spans.map(({ ts }) => ts));
  const length = Math.max(...spans.map(({ ts, dur }) => ts + dur)) - start;
  const scale = (WIDTH - LEFT - 10) / length;
  shapes.push(
    `<text x="8" y="${(top += ROW) - 8}" font-weight="bold">${title}: ${(length / 1000).toFixed(1)} ms</text>`,
  );
  for (const track of events.filter(({ name }) => name === 'thread_name')) {
    const own = spans.filter(({ tid }) => tid === track.tid);
    if (own.length === 0) continue;
    shapes.push(`<text x="8" y="${top + 16}">${track.args.name}</text>`);
    for (const { name, cat, ts, dur } of own) {
      const [x, width] = [LEFT + (ts - start) * scale, Math.max(dur * scale, 1)].map(Math.round);
      const caption = `${name}, ${(dur / 1000).toFixed(1)} ms`;
      shapes.push(
        `<rect x="${x}" y="${top}" width="${width}" height="${ROW - 3}" fill="${COLOURS[cat] ?? 'grey'}"/>`,
      );
      if (width > caption.length * 6.2)
        shapes.push(`<text x="${x + 4}" y="${top + 16}">${caption}</text>`);
    }
    top += ROW;
  }
}

const spans = events.filter(({ ph, name }) => ph === 'X' && !name.startsWith('cache save'));
drawPanel('The start, and three requests', spans);
drawPanel(
  'The third request on the device',
  spans.slice(spans.findLastIndex(({ cat }) => cat === 'run')),
);
for (const [index, [category, colour]] of Object.entries(COLOURS).entries()) {
  const x = LEFT + index * 90;
  shapes.push(
    `<rect x="${x}" y="${top + 8}" width="12" height="12" fill="${colour}"/><text x="${x + 16}" y="${top + 18}">${category}</text>`,
  );
}
fs.writeFileSync(
  process.argv[2],
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${top + ROW}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>\n${shapes.join('\n')}\n</svg>\n`,
);
