// Devices on other machines. scripts/test-remote.js says where the daemon's program is.
import { inChild, outputOf, projectPath, runNode } from './support/processes.js';
import { skipUnless } from './support/shared.js';
import { assert } from './support/tools.js';

/** Runs Node with two daemons that nothing else uses. */
const withTwoDaemons = () => ({
  prefix: [
    'unshare',
    '--net',
    process.execPath,
    projectPath('scripts/with-daemons.js'),
    process.env.TEST_POCLD,
    '2',
  ],
});

describe('remote devices', () => {
  before(function () {
    skipUnless(this, process.env.TEST_POCLD);
  });

  it('share the distance matrix', async () => {
    const example = [projectPath('examples/distance-matrix.js'), '1024'];
    const printed = await outputOf(runNode(example, withTwoDaemons()));
    const tiles = Array.from(printed.matchAll(/^│ \d .*?' +│ (\d+)/gm), ([, count]) =>
      Number(count),
    );
    assert.match(printed, /matches plain JS/);
    assert.ok(tiles.length === 2 && tiles.every((count) => count > 0), printed);
  });

  it('settle every promise on both daemons when one ends', async () => {
    const seen = await inChild(async ({ cl, sleep }) => {
      const devices = cl.devices();
      const [lost, idle, other] = await Promise.all(
        [0, 0, 1].map((at) => cl.createContext({ device: devices[at] })),
      );
      const source = 'kernel void store(global int *x) { *x = 7; }';
      const program = await lost.build('kernel void spin(global volatile int *x) { while (!*x); }');
      const x = lost.createBuffer(new Int32Array(1));
      const pending = [
        lost.queue.run(program.kernel('spin'), { global: 1, args: [x] }),
        lost.queue.read(x),
        lost.queue.map(x),
      ];
      await sleep(300);
      // So that these are inside the driver when it ends.
      const daemon = Number(process.env.TEST_DAEMONS.split(' ')[0]);
      process.kill(daemon, 'SIGSTOP');
      pending.push(lost.build(source), lost.queue.fill(lost.createBuffer(64), 1));
      await sleep(300);
      process.kill(daemon, 'SIGKILL');

      const codesOf = async (all) =>
        (await Promise.allSettled(all)).map(({ reason }) => reason?.code);
      const codes = await codesOf(pending);
      codes.push(
        ...(await codesOf([lost.queue.finish(), lost.build(source), other.build(source)])),
      );
      return {
        codes,
        lost: (await Promise.all([lost.lost, idle.lost, other.lost])).map(({ code }) => code),
        available: devices.map((device) => device.available),
        next: await cl.createContext().catch(({ code }) => code),
      };
    }, withTwoDaemons());
    assert.deepEqual(seen, {
      codes: Array(8).fill('CL_DEVICE_NOT_AVAILABLE'),
      lost: Array(3).fill('OPENCL_CONTEXT_LOST'),
      available: [false, false],
      next: 'OPENCL_NO_DEVICE',
    });
  });

  it('refuse what they would get wrong', async () => {
    await inChild(async ({ cl, rejects, throws }) => {
      const context = await cl.createContext();
      await rejects(
        context.build('#define S(x) #x\n#define NAME(x) S(x)\n#include NAME(__ENDIAN_LITTLE__)'),
        'OPENCL_UNSUPPORTED',
        /cannot read this machine's files, and source:3 has an #include/,
      );
      // No probe can name this struct, so its size is unknown.
      const program = await context.build(
        'kernel void k(global int *x, struct Pair { int a, b; } p) { *x = p.b; }',
      );
      const run = (bytes) =>
        context.queue.run(program.kernel('k'), {
          global: 1,
          args: [context.createBuffer(4), new Uint8Array(bytes)],
        });
      await run(8);
      throws(() => run(400), RangeError, /Expected 8 bytes.*as at its first launch/);
    }, withTwoDaemons());
  });
});
