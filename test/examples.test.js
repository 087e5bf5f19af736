import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { PNG } from 'pngjs';
import { faulty } from './support/faulty.js';
import { freshContainer, outputOf, projectPath, runNode, tempFolder } from './support/processes.js';
import { assert, sleep } from './support/tools.js';

const example = (name, args = [], options = {}) =>
  runNode([projectPath(`examples/${name}`), ...args], options);
const picture = projectPath('examples/speckled.png');

function edgesInJs({ width, height, data }) {
  const clamp = (value, size) => Math.min(Math.max(value, 0), size - 1);
  return Array.from({ length: width * height }, (_, pixel) => {
    // The picture is grey, so any channel is its brightness.
    const at = (x, y) =>
      data[
        4 *
          (clamp(Math.floor(pixel / width) + y, height) * width + clamp((pixel % width) + x, width))
      ];
    const across = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
    const down = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
    return Math.min((Math.abs(across) + Math.abs(down)) >> 1, 255);
  });
}

describe('examples', () => {
  for (const [name, args, files, env] of [
    ['morphology.js', [picture, '.'], 2],
    ['particles.js', ['2000', '.', '64'], 4],
    ['distance-matrix.js', ['96'], 0],
    ['distance-matrix.js', ['70'], 0, () => ({ ...faulty(), POCL_DEVICES: 'pthread basic' })],
    ['binary-pipeline.js', [], 0],
    ['binary-pipeline.js', [], 0, () => faulty({ 'no-argument-info': true })],
    ['reduction.js', ['10000'], 0],
  ]) {
    it(`runs ${name}${env ? ' on the faulty driver' : ''}`, async () => {
      const cwd = tempFolder();
      assert.match(
        await outputOf(example(name, args, { cwd, env: env?.() })),
        /match(es)? plain JS/,
      );
      assert.equal(readdirSync(cwd).length, files);
    });
  }

  it('warms a volume and serves from it', async () => {
    const shared = { NODE_OPENCL_CACHE_DIR: tempFolder(), PORT: '0' };
    assert.match(
      await outputOf(example('service/warm.js', [], { env: { ...freshContainer(), ...shared } })),
      /came from source/,
    );
    const service = example('service/server.js', [], { env: { ...freshContainer(), ...shared } });
    try {
      const [url] = /http:\S+/.exec(await once(service.child.stdout, 'data'));
      const health = async () => (await fetch(`${url}/health`)).json();
      const post = (body) => fetch(`${url}/edges`, { method: 'POST', body });
      assert.equal((await health()).origin, 'cache');

      const png = readFileSync(picture);
      service.child.kill('SIGHUP');
      for (const response of await Promise.all([png, png, png].map(post))) {
        const { data } = PNG.sync.read(Buffer.from(await response.arrayBuffer()));
        assert.deepEqual([...data.filter((_, i) => i % 4 === 0)], edgesInJs(PNG.sync.read(png)));
      }
      const refused = await post('text');
      assert.deepEqual([refused.status, await refused.text()], [400, 'The body is not a PNG']);
      while ((await health()).replaced === 0) await sleep(20);
    } finally {
      service.child.kill('SIGTERM');
    }
    await outputOf(service);
  });
});
