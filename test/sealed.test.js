import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { faulty } from './support/faulty.js';
import { inChild, projectPath, tempFolder } from './support/processes.js';
import { isMesa, useShared } from './support/shared.js';
import { assert, range, rejects, throws } from './support/tools.js';

describe('sealed program files', () => {
  const t = useShared();
  let bytes;
  before(() => (bytes = fs.readFileSync(process.env.TEST_KERNELS)));

  /** The file with another index, and a checksum that is right for it. */
  function withIndex(change) {
    const end = 56 + bytes.readUInt32LE(12);
    const index = JSON.parse(bytes.subarray(56, end));
    change(index.targets[0]);
    const text = Buffer.from(JSON.stringify(index));
    const file = Buffer.concat([bytes.subarray(0, 56), text, bytes.subarray(end)]);
    file.writeUInt32LE(text.length, 12);
    file.writeBigUInt64LE(BigInt(file.length), 16);
    file.set(
      createHash('sha256').update(file.subarray(0, 24)).update(file.subarray(56)).digest(),
      24,
    );
    return file;
  }

  it('keeps the options, log and signatures, and gets the modes that the umask allows', async () => {
    const source =
      '#warning careful\nkernel void twice(global int *x) { x[get_global_id(0)] *= 2; }';
    const built = await t.context.build(source, { options: '-cl-mad-enable' });
    const { buildLog } = built;
    const path = join(tempFolder(), 'twice.clprogram');
    const saving = built.save(path);
    built.release();
    await saving;
    assert.equal(fs.statSync(path).mode & 0o777, 0o666 & ~process.umask());

    const program = await t.context.loadProgram(fs.readFileSync(path));
    // Mesa keeps the log only of a build that fails.
    assert.match(buildLog, isMesa(t.context) ? /^/ : /careful/);
    assert.deepEqual(
      [program.origin, program.buildLog, program.buildOptions],
      ['binary', buildLog, '-cl-mad-enable'],
    );
    const x = t.context.createBuffer(range(3));
    t.queue.run(program.kernel('twice'), { global: 3, args: { x } });
    assert.deepEqual([...(await t.queue.read(x))], [0, 2, 4]);
  });

  it('names both devices where it is for another', async () => {
    const path = projectPath('test/fixtures/version-1/store.clprogram');
    const error = await t.context.loadProgram(path).catch((failure) => failure);
    assert.equal(error.code, 'CL_INVALID_BINARY');
    assert.match(error.message, /built for portable \(driver 1;/);
    assert.ok(error.message.includes(`the context has ${t.context.device.name}`));
  });

  it('names both drivers where it is for another version', async () => {
    const message = await inChild(({ setUp }) => setUp().catch((failure) => failure.message), {
      env: faulty({ driver: '0.9' }),
    });
    assert.match(message, /built for .*driver [1-9].* but the context has .*driver 0\.9/);
  });

  it('names what is wrong with it', async () => {
    const changed = (change) => {
      const copy = Buffer.from(bytes);
      change(copy);
      return copy;
    };
    for (const [file, message] of [
      [new Uint8Array(), /is empty/],
      [(await t.program.getBinaries())[0], /not a sealed program file.*createProgramWithBinary/],
      [bytes.subarray(0, 30), /cut short/],
      [bytes.subarray(0, 999), /claims \d+ bytes but holds 999/],
      [changed((copy) => copy.writeBigUInt64LE(2n ** 60n, 16)), /claims 1152921504606846976 bytes/],
      [changed((copy) => copy.writeUInt32LE(2, 8)), /format version 2/],
      [changed((copy) => copy[copy.length - 1]++), /checksum/],
      [withIndex((target) => (target.binary.length = 2 ** 40)), /claims more than the file holds/],
      [
        withIndex((target) => target.driverFiles.push({ name: '../x', offset: 0, length: 1 })),
        /name of a driver file/,
      ],
      [withIndex((target) => (target.binary.length >>= 1)), /CL_INVALID_BINARY/],
      [tempFolder(), /not a regular file/],
    ]) {
      await rejects(t.context.loadProgram(file), 'CL_INVALID_BINARY', message);
    }
  });

  it('points to loadProgram from the other ways in, and names a path that it cannot write', async () => {
    throws(() => t.context.createProgramWithBinary(bytes), 'CL_INVALID_BINARY', /loadProgram/);
    await rejects(t.context.buildFile(process.env.TEST_KERNELS), TypeError, /loadProgram/);
    await assert.rejects(t.program.save(join(tempFolder(), 'none/k')), /ENOENT.*none.k'$/);
  });

  it('refuses any damage', async () => {
    const position = fc.oneof(fc.nat(80), fc.nat(bytes.length - 1));
    const damaged = fc.oneof(
      position.map((at) => bytes.subarray(0, at)),
      fc
        .tuple(position, fc.integer({ min: 1, max: 255 }))
        .map(([at, mask]) => Buffer.from(bytes).fill(bytes[at] ^ mask, at, at + 1)),
      fc
        .tuple(position, fc.uint8Array({ minLength: 1 }))
        .map(([at, extra]) => Buffer.concat([bytes.subarray(0, at), extra, bytes.subarray(at)])),
    );
    const property = fc.asyncProperty(damaged, (file) =>
      rejects(t.context.loadProgram(file), 'CL_INVALID_BINARY', /^The program file /),
    );
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
