// Drivers that are old, have holes, or have features that no real driver here has.
import { readFileSync } from 'node:fs';
import { driverLog, faulty, oldLoader } from './support/faulty.js';
import { inChild, projectPath, tempFolder } from './support/processes.js';
import { useShared } from './support/shared.js';
import { assert, cl, rejects, throws } from './support/tools.js';

/** What OpenCL 1.1 can do, and the message for each thing that it may not. */
async function useEverything({ cl, assert, range, MiB }) {
  const context = await cl.createContext();
  const queue = context.createQueue({ profiling: true });
  const program = await context.build('kernel void add(global int *x, int n) { x[0] += n; }');
  const x = context.createBuffer({ type: Int32Array, length: MiB + 1 });
  queue.fill(x, 7, { byteLength: 8 });
  queue.run(program.kernel('add'), { global: 1, args: [x, cl.int(3)] });
  queue.barrier();
  const mapping = await queue.map(x, {
    mode: 'write',
    discard: true,
    byteOffset: 8,
    byteLength: 4,
  });
  mapping.data[0] = 5;
  mapping.unmap();
  const all = await queue.read(x);
  assert.deepEqual([...all.subarray(0, 4), all.at(-1)], [10, 7, 5, 0, 0]);
  const flat = context.createImage({ width: 2, height: 2 });
  const cube = context.createImage({ width: 2, height: 2, depth: 2, data: range(8) });
  queue.copy(cube, flat, { sourceOrigin: [0, 1, 1], region: [2, 1] });
  assert.deepEqual([...new Int32Array((await queue.read(flat)).buffer)], [6, 7, 0, 0]);
  assert.equal(context.createSampler().filter, 'nearest');

  const refusals = {};
  for (const [name, action] of Object.entries({
    migrate: () => queue.migrate(x),
    fillImage: () => queue.fill(flat, 0),
    imageArray: () => context.createImage({ width: 2, layers: 2 }),
    hostAccess: () => context.createBuffer(4, { hostAccess: 'none' }),
    compile: () => context.createProgram('').compile(),
    svm: () => context.createSVMBuffer({ byteLength: 4 }),
    properties: () => context.createBuffer(4, { properties: [0] }),
  })) {
    await (async () => action())().catch((error) => {
      assert.equal(error.code, 'OPENCL_UNSUPPORTED', error);
      refusals[name] = error.message;
    });
  }
  return {
    refusals,
    hasSignature: program.kernel('add').parameters !== null,
    svm: typeof context.device.svmCapabilities,
  };
}

describe('drivers with gaps', () => {
  const t = useShared();

  it('works on OpenCL 1.1 through the older calls', async () => {
    const { refusals, hasSignature, svm } = await inChild(useEverything, {
      env: faulty({ version: '1.1' }),
    });
    assert.deepEqual([Object.keys(refusals).length, hasSignature, svm], [7, false, 'undefined']);
    assert.equal(
      refusals.migrate,
      'No support for migration: it needs OpenCL 1.2, and the device has OpenCL 1.1',
    );
  });

  it('works on OpenCL 1.2', async () => {
    const { refusals, hasSignature } = await inChild(useEverything, {
      env: faulty({ version: '1.2' }),
    });
    assert.deepEqual([Object.keys(refusals), hasSignature], [['svm', 'properties'], true]);
    assert.match(refusals.svm, /needs OpenCL 2\.0/);
  });

  it('does not jump into the holes of a driver that claims 3.0', async () => {
    const holes =
      'clEnqueueFillBuffer,clEnqueueMigrateMemObjects,clCreateCommandQueueWithProperties,clEnqueueSVMMap,clCreateImage,clCreateSamplerWithProperties';
    const { refusals } = await inChild(useEverything, { env: faulty({ holes }) });
    assert.deepEqual(Object.keys(refusals), ['migrate', 'imageArray', 'svm']);
    assert.match(refusals.svm, /the driver leaves out clEnqueueSVMMap/);
  });

  it('works through a loader that has no newer symbols', async () => {
    const { refusals } = await inChild(useEverything, { env: { ...faulty(), ...oldLoader() } });
    assert.match(refusals.migrate, /loader is too old to have clEnqueueMigrateMemObjects/);
  });

  it('runs binaries on a device with no compiler and no argument info', async () => {
    const source =
      'kernel void add(global int *x, local int *tile, long n) { tile[0] = n; x[0] += tile[0]; }';
    const folder = tempFolder();
    await inChild(
      async ({ cl, fs }, [text, path]) => {
        const program = await (await cl.createContext()).build(text);
        fs.writeFileSync(`${path}/raw`, new Uint8Array((await program.getBinaries())[0]));
        await program.save(`${path}/sealed`);
      },
      { input: [source, folder], env: faulty() },
    );
    const sum = await inChild(
      async ({ cl, fs, assert, range, rejects, throws, sleep }, path) => {
        const context = await cl.createContext();
        await rejects(context.build(''), 'OPENCL_UNSUPPORTED', /building from source/);
        const x = context.createBuffer(range(1));
        const run = (program, args) =>
          context.queue.run(program.kernel('add'), { global: 1, args });
        const load = (signatures) =>
          context.createProgramWithBinary(fs.readFileSync(`${path}/raw`), { signatures }).build();

        const loading = load();
        assert.equal(await Promise.race([loading, sleep(1, 'the loop turns')]), 'the loop turns');
        const bare = await loading;
        assert.equal(bare.kernel('add').parameters, null);
        throws(() => run(bare, [x, cl.local(4), 1]), TypeError, /typed value.*no signature/);
        throws(() => run(bare, { x }), TypeError, /must be an array/);
        throws(
          () => run(bare, [cl.ulong(8), cl.local(4), cl.long(1)]),
          TypeError,
          /not take a value for argument 0/,
        );
        throws(() => run(bare, [x, cl.local(4), x]), TypeError, /not take a buffer for argument 2/);
        await rejects(
          run(bare, [x, cl.local(4), cl.int(1)]),
          'CL_INVALID_ARG_SIZE',
          /clSetKernelArg/,
        );
        run(bare, [x, cl.local(4), cl.long(1)]);

        const sealed = await context.loadProgram(`${path}/sealed`);
        const stated = await load({ add: '__global int* x, local int *tile, signed long n' });
        assert.deepEqual(stated.kernel('add').parameters, sealed.kernel('add').parameters);
        throws(() => run(sealed, [x, cl.local(4), 0.5]), RangeError, /whole number/);
        run(sealed, { x, tile: cl.local(4), n: 20 });
        run(stated, [x, cl.local(4), 300]);

        const lying = await load({ add: ['ulong x', 'local int *tile', 'long n'] });
        throws(() => run(lying, [8, cl.local(4), 1]), TypeError, /not take a value for argument 0/);
        throws(() => load({ add: 'float *x' }), TypeError, /a declaration such as/);
        const short = await load({ add: 'global int *x' });
        throws(
          () => short.kernel('add'),
          TypeError,
          /3 parameters in signatures\.add but received 1/,
        );
        return (await context.queue.read(x))[0];
      },
      {
        input: folder,
        env: {
          ...faulty({ 'no-compiler': true, 'no-argument-info': true, 'load-ms': 100 }),
          ...oldLoader(),
        },
      },
    );
    assert.equal(sum, 321);
  });

  it('passes halves by their signature, though no driver here has such parameters', async () => {
    const bits = await inChild(
      async ({ cl }) => {
        const context = await cl.createContext();
        const built = await context.build(
          'kernel void f(global ushort *x, ushort a, ushort2 b) { x[0] = a; x[1] = b.y; }',
        );
        const signatures = { f: 'global half *x, half a, half2 b' };
        const program = await context
          .createProgramWithBinary(await built.getBinaries(), { signatures })
          .build();
        const x = context.createBuffer(new Uint16Array(2));
        context.queue.run(program.kernel('f'), { global: 1, args: [x, 1, [9, -2]] });
        return [...(await context.queue.read(x))];
      },
      { env: faulty({ 'no-argument-info': true }) },
    );
    assert.deepEqual(bits, [0x3c00, 0xc000]);
  });

  it('says what a real device lacks', async () => {
    const { context } = t;
    const { device } = context;
    const lacking = [
      [
        device.extensions.has('cl_khr_gl_sharing'),
        () => context.createFromGLBuffer(1),
        /cl_khr_gl_sharing/,
      ],
      [
        device.extensions.has('cl_khr_gl_sharing'),
        () => t.queue.acquireGL([]),
        /cl_khr_gl_sharing/,
      ],
      [
        device.pipeMaxPacketSize,
        () => context.createPipe({ packetSize: 4, maxPackets: 4 }),
        /pipes.*OpenCL 2\.0/,
      ],
      [
        device.queueOnDeviceMaxSize,
        () => context.createQueue({ onDevice: true }),
        /device-side queues/,
      ],
      [
        device.builtInKernels.size,
        () => context.createProgramWithBuiltInKernels('a'),
        /built-in kernels/,
      ],
      [device.partitionProperties.size, () => device.partition({ equally: 1 }), /sub-devices/],
      [
        device.svmCapabilities?.has('atomics'),
        () => context.createSVMBuffer({ length: 4, atomics: true }),
        /OpenCL 2\.0/,
      ],
    ].filter(([has]) => !has);
    for (const [, action, message] of lacking) throws(action, 'OPENCL_UNSUPPORTED', message);
    if (!device.extensions.has('cl_khr_gl_sharing')) {
      await rejects(
        cl.createContext({ device, gl: { context: 1n } }),
        'OPENCL_UNSUPPORTED',
        /cl_khr_gl_sharing/,
      );
    }
  });

  it('passes pipes and device-side queues to kernels, and runs built-in ones', async () => {
    const { log, lines } = driverLog();
    await inChild(
      async ({ cl, assert, range, throws }) => {
        const context = await cl.createContext();
        const { queue } = context;
        const program = await context.build(`
          kernel void send(global int *as_pipe) { *as_pipe = 41; }
          kernel void receive(global int *as_pipe, ulong as_queue, global int *x) { *x = *as_pipe + (as_queue != 0); }`);
        const pipe = context.createPipe({ packetSize: 4, maxPackets: 16 });
        const inner = context.createQueue({ onDevice: true, default: true, size: 1024 });
        assert.deepEqual(
          [pipe.packetSize, pipe.maxPackets, inner.size, inner.outOfOrder],
          [4, 16, 1024, true],
        );
        inner.makeDefault();
        const x = context.createBuffer(range(1));
        const receive = (args) => queue.run(program.kernel('receive'), { global: 1, args });
        queue.run(program.kernel('send'), { global: 1, args: [pipe] });
        receive([pipe, inner, x]);
        assert.deepEqual([...(await queue.read(x))], [42]);
        throws(() => receive([x, inner, x]), TypeError, /a Pipe for argument 'as_pipe'/);
        throws(() => receive([pipe, queue, x]), TypeError, /only take a device-side queue/);
        throws(() => queue.read(pipe), TypeError, /Only kernels can read or write a Pipe/);
        throws(() => inner.marker(), TypeError, /Only kernels can use/);

        throws(
          () => context.createProgramWithBuiltInKernels('none'),
          RangeError,
          /pocl\.add\.i8.*'none'/,
        );
        const builtIn = await context.createProgramWithBuiltInKernels(['pocl.add.i8']).build();
        const [a, b] = [Int8Array.of(1, 2), Int8Array.of(10, 20)].map((data) =>
          context.createBuffer(data),
        );
        queue.run(builtIn.kernel(builtIn.kernelNames[0]), { global: 2, args: [a, b, a] });
        assert.deepEqual([builtIn.origin, ...(await queue.read(a))], ['built-in', 11, 22]);
      },
      { env: faulty({ 'stand-ins': true, log }) },
    );
    assert.deepEqual(lines(), ['source', 'default queue', 'replaced default queue', 'pocl.add.i8']);
  });

  for (const version of ['1.1', '3.0']) {
    it(`shares with GL on OpenCL ${version}`, async () => {
      const { log, lines } = driverLog();
      await inChild(
        async ({ cl, assert, range, throws }) => {
          const plain = await cl.createContext();
          throws(() => plain.createFromGLBuffer(8), TypeError, /not created with the gl option/);
          const context = await cl.createContext({
            gl: { context: 0xabcdef012345n, eglDisplay: 7 },
          });
          const { queue } = context;
          const buffer = context.createFromGLBuffer(16, { access: 'write' });
          const texture = context.createFromGLTexture(4, { mipLevel: 1 });
          const volume = context.createFromGLTexture(3, { target: '3d' });
          const target = context.createFromGLRenderbuffer(5);
          assert.deepEqual([buffer.byteLength, buffer.glObject], [16, { type: 'buffer', id: 16 }]);
          assert.deepEqual(
            [
              texture.width,
              texture.glMipmapLevel,
              texture.glTextureTarget,
              volume.depth,
              target.height,
            ],
            [2, 1, 0xde1, 3, 5],
          );
          queue.acquireGL([buffer, texture]);
          queue.write(texture, range(4));
          queue.copy(texture, buffer);
          const read = queue.read(buffer.as(Int32Array));
          await queue.releaseGL([buffer, texture]);
          assert.deepEqual(await read, range(4));
          throws(
            () => queue.acquireGL(context.createBuffer(4)),
            TypeError,
            /not created from a GL object/,
          );
        },
        { env: faulty({ 'stand-ins': true, version, log }) },
      );
      assert.deepEqual(lines(), [
        'property 2008 abcdef012345',
        'property 2009 7',
        'acquire',
        'acquire',
        'release',
        'release',
      ]);
    });
  }

  it('is unsupported, not a crash, where a driver claims GL sharing and leaves it out', async () => {
    const message = await inChild(
      ({ cl }) =>
        cl.createContext({ gl: { context: 1 } }).catch((error) => `${error.code} ${error.message}`),
      {
        env: faulty({ 'stand-ins': true, holes: 'clCreateFromGLBuffer' }),
      },
    );
    assert.match(message, /^OPENCL_UNSUPPORTED .*leaves out clCreateFromGLBuffer/);
  });

  it('uses every current entry point of cl.h, or says in the docs why not', () => {
    const header = readFileSync('/usr/include/CL/cl.h', 'utf8');
    const current = [...header.matchAll(/^(cl\w+)\([^;]*;/gm)]
      .filter(([all]) => !all.includes('DEPRECATED'))
      .map(([, name]) => name);
    const used = readFileSync(projectPath('src/process/entries.h'), 'utf8');
    const excused = readFileSync(projectPath('docs/drivers.md'), 'utf8');
    assert.ok(current.length > 95);
    for (const name of current) {
      assert.notEqual(
        new RegExp(`\\b${name}\\b`).test(used),
        excused.includes(`\`${name}\``),
        name,
      );
    }
  });
});
