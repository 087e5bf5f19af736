// PNG files for the examples, as { width, height, data } with four bytes to a pixel.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { PNG } from 'pngjs';

export const readPng = (path) => PNG.sync.read(readFileSync(path));

export function writePng(path, { width, height, data }, { grey = false } = {}) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(
    path,
    PNG.sync.write({ width, height, data: Buffer.from(data) }, { colorType: grey ? 0 : 2 }),
  );
  console.log(`Wrote ${path}`);
}
