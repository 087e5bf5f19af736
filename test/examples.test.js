import { readdirSync, readFileSync } from 'node:fs';
import { PNG } from 'pngjs';
import { faulty } from './support/faulty.js';
import { freshContainer, outputOf, projectPath, runNode, tempFolder } from './support/processes.js';
import {
  blankPicture,
  CRASHING_WIDTH,
  HANGING_WIDTH,
  startService,
  writeFaultyKernel,
} from './support/service.js';
import { isMesa, isRemote, isWindows, skipUnless } from './support/shared.js';
import { assert, cl, sleep } from './support/tools.js';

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
    ['nearest.js', ['300'], 0],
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

  const png = readFileSync(picture);
  async function assertEdges(response) {
    assert.equal(response.status, 200);
    const { data } = PNG.sync.read(Buffer.from(await response.arrayBuffer()));
    assert.deepEqual([...data.filter((_, i) => i % 4 === 0)], edgesInJs(PNG.sync.read(png)));
  }

  it('warms a volume, and serves from it through crashes, hangs and clients that leave', async function () {
    // Mesa ends an endless loop, and a remote kernel's crash is its daemon's.
    const { device } = await cl.createContext();
    skipUnless(this, !isMesa(device) && !isRemote(device));
    const shared = {
      NODE_OPENCL_CACHE_DIR: tempFolder(),
      KERNEL_FILE: writeFaultyKernel(tempFolder()),
    };
    assert.match(
      await outputOf(example('service/warm.js', [], { env: { ...freshContainer(), ...shared } })),
      /came from source/,
    );
    const env = { ...freshContainer(), ...shared, TIMEOUT_MS: '4000' };
    const { health, post, stop } = await startService(env, { abrupt: true });
    const until = async (holds) => {
      while (!holds(await health())) await sleep(10);
    };
    try {
      assert.equal((await health()).origin, 'cache');
      const refused = await post('text');
      assert.deepEqual([refused.status, await refused.text()], [400, 'The body is not a PNG']);

      // Both processes go while requests wait for them.
      const crashes = [0, 1].map(() => post(blankPicture(CRASHING_WIDTH)));
      for (const response of await Promise.all([png, png, png].map((body) => post(body))))
        await assertEdges(response);
      // A simulator reports the access, and goes on.
      const crashed = (await Promise.all(crashes)).filter(({ status }) => status === 500).length;
      assert.equal(crashed, /Oclgrind/.test((await health()).device) ? 0 : 2);

      const hung = post(blankPicture(HANGING_WIDTH));
      await until(({ running }) => running === 1);
      await assertEdges(await post(png));
      const leaving = new AbortController();
      const left = Array.from({ length: 5 }, () =>
        post(blankPicture(HANGING_WIDTH), leaving.signal),
      );
      await until(({ waiting }) => waiting === 4);
      leaving.abort();
      await Promise.allSettled(left);
      await assertEdges(await post(png));
      assert.equal((await hung).status, 504);
      // The four that were still waiting never ran.
      await until(({ replaced, running }) => replaced >= crashed + 2 && running === 0);
      assert.equal((await health()).replaced, crashed + 2);
    } finally {
      // Windows has no signal that a process could handle.
      await (isWindows ? stop() : outputOf(stop()));
    }
  });
});
