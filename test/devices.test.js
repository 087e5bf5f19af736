import { inspect } from 'node:util';
import { driversIn, faulty } from './support/faulty.js';
import { inChild, tempFolder } from './support/processes.js';
import { isRemote, isWindows, skipUnless, useShared, versionOf } from './support/shared.js';
import { assert, cl, range, rejects, throws } from './support/tools.js';

const failureWith = (env) =>
  inChild(
    ({ cl }) =>
      cl.createContext().catch(({ code, message }) => ({
        code,
        message,
        counts: [cl.platforms().length, cl.devices().length],
      })),
    { env },
  );

describe('platforms and devices', () => {
  const t = useShared();

  it('gives one object for each handle', () => {
    const { device } = t.context;
    assert.ok(cl.devices().includes(device));
    assert.ok(cl.platforms().includes(device.platform));
    assert.ok(device.platform.devices.includes(device));
    assert.equal(t.queue.context, t.context);
    assert.equal(t.queue.device, device);
    assert.equal(t.scale.program, t.program);
    assert.equal(t.program.kernel('scale'), t.scale);
  });

  it('decodes every query', () => {
    const { device } = t.context;
    const getters = (object) =>
      object === Object.prototype
        ? []
        : [
            ...Object.entries(Object.getOwnPropertyDescriptors(object)).filter(
              ([, one]) => one.get,
            ),
            ...getters(Object.getPrototypeOf(object)),
          ];
    const values = Object.fromEntries(getters(device).map(([name]) => [name, device[name]]));
    assert.ok(Object.keys(values).length > 100);
    assert.ok(values.maxWorkGroupSize >= 1 && values.globalMemSize >= values.maxMemAllocSize);
    assert.equal(values.maxWorkItemSizes.length, values.maxWorkItemDimensions);
    assert.ok(values.extensions.has('cl_khr_byte_addressable_store'));
    assert.ok(values.singleFpConfig.has('round-to-nearest'));
    assert.equal(values.queueProperties.has('profiling'), !isRemote(device));
    assert.equal(values.endianLittle, true);
    assert.match(device.platform.version, /^OpenCL \d\.\d/);
    // Wine leaves it out.
    assert.ok(isWindows || device.platform.extensions.has('cl_khr_icd'));
    if (versionOf(device) >= 3) {
      assert.equal(values.numericVersion.major, 3);
      assert.equal(device.platform.numericVersion.major, 3);
      assert.ok(values.extensionsWithVersion.every(({ name }) => values.extensions.has(name)));
      const is12 = ({ name, minor }) => name === 'OpenCL C' && minor === 2;
      assert.ok(isRemote(device) || values.openclCAllVersions.some(is12));
    }
  });

  it('gives the raw bytes of any query', () => {
    const { device } = t.context;
    assert.equal(new Uint32Array(device.getInfo(0x1002))[0], device.maxComputeUnits);
    assert.equal(new Uint32Array(t.context.getInfo(0x1083))[0], 1);
    assert.equal(t.queue.getInfo(0x1093).byteLength, 8);
    throws(() => device.getInfo(0x0fff), 'CL_INVALID_VALUE', /clGetDeviceInfo/);
    throws(() => t.program.getInfo(0x1166), RangeError, /use getBinaries/);
  });

  it('shows what an object is', () => {
    assert.ok(inspect(t.context).includes(t.context.device.name));
    const buffer = t.context.createBuffer(range(3));
    assert.match(inspect(buffer), /^Buffer \{.*Int32Array.*length: 3/);
    buffer.release();
    assert.equal(inspect(buffer), 'Buffer <released>');
    assert.equal(cl.Buffer.name, 'Buffer');
  });

  it('filters by type, index and name', async () => {
    const { device } = t.context;
    const index = `${cl.platforms().indexOf(device.platform)}:${device.platform.devices.indexOf(device)}`;
    assert.deepEqual(cl.devices(index), [device]);
    for (const filter of [
      device.type,
      device.name.toUpperCase(),
      device.platform.name.slice(1, 7),
    ]) {
      assert.ok(cl.devices(filter).includes(device), filter);
    }
    assert.deepEqual([cl.devices('99:0'), cl.devices('0:99')], [[], []]);
    await rejects(
      cl.createContext({ device: 'abacus' }),
      'OPENCL_NO_DEVICE',
      /matches 'abacus'. Found:\n {2}platform 0/,
    );
    await rejects(cl.createContext({ devise: 'gpu' }), TypeError, /Unknown option 'devise'/);
    await rejects(cl.createContext({ device: [] }), RangeError, /at least one device/);
    await rejects(cl.createContext({ device: [device, device] }), TypeError, /listed twice/);
  });

  const chosen = ({ cl }) =>
    cl.createContext().then(({ device }) => [device.type, cl.devices('gpu').length]);

  it('chooses a GPU wherever there is one', async () => {
    const [type, gpus] = await inChild(chosen, { env: { NODE_OPENCL_DEVICE: undefined } });
    assert.equal(type === 'gpu', gpus > 0);
  });

  it('chooses a GPU over an accelerator over a CPU', async () => {
    const two = (bits) => ({ ...faulty({ 'last-type': bits }), POCL_DEVICES: 'pthread basic' });
    assert.deepEqual(await inChild(chosen, { env: two(4) }), ['gpu', 1]);
    assert.deepEqual(await inChild(chosen, { env: two(8) }), ['accelerator', 0]);
    assert.deepEqual(await inChild(chosen, { env: { ...two(4), NODE_OPENCL_DEVICE: 'CPU' } }), [
      'cpu',
      1,
    ]);
  });

  for (const [code, env, message, counts] of [
    [
      'OPENCL_NO_LOADER',
      () => ({ NODE_OPENCL_LIBRARY: '/no/such.so' }),
      /such\.so.*NODE_OPENCL_LIBRARY/,
      [0, 0],
    ],
    [
      'OPENCL_NO_LOADER',
      () => ({ NODE_OPENCL_LIBRARY: 'libm.so.6' }),
      /has no clGetPlatformIDs/,
      [0, 0],
    ],
    [
      'OPENCL_NO_PLATFORM',
      () => driversIn(tempFolder()),
      /apt-get install pocl-opencl-icd/,
      [0, 0],
    ],
    [
      'OPENCL_NO_DEVICE',
      () => faulty({ 'no-devices': true }),
      /Language \(no devices\)\nInstall/,
      [1, 0],
    ],
  ]) {
    it(`explains ${code} (${message.source.slice(0, 12)})`, async () => {
      const failure = await failureWith(env());
      assert.deepEqual([failure.code, failure.counts], [code, counts]);
      assert.match(failure.message, message);
    });
  }

  it('opens no driver when it is loaded', async () => {
    const maps = await inChild(({ fs }) => fs.readFileSync('/proc/self/maps', 'utf8'));
    assert.match(maps, /opencl\.node/);
    assert.doesNotMatch(maps, /libOpenCL/);
  });

  it('leaves the environment as it was for child processes', async () => {
    const env = { NODE_OPENCL_CACHE_DIR: tempFolder(), POCL_CACHE_DIR: undefined };
    await inChild(
      async ({ cl, assert }) => {
        const opencl = () =>
          Object.entries(process.env).filter(([name]) => /^(OCL_|POCL_|CUDA_CACHE)/.test(name));
        const before = opencl();
        await cl.createContext();
        assert.deepEqual(opencl(), before);
      },
      { env },
    );
  });

  it('runs on sub-devices, and lines their binaries up', async function () {
    const { device } = t.context;
    skipUnless(this, device.partitionProperties.has('equally') && device.maxComputeUnits > 1);
    const parts = device.partition({ equally: 1 }).slice(0, 2);
    assert.deepEqual(
      parts.map((part) => [part.parentDevice, part.maxComputeUnits]),
      [
        [device, 1],
        [device, 1],
      ],
    );
    assert.deepEqual(parts[0].partitionType, { equally: 1 });
    assert.equal(device.partition({ counts: [1] }).length, 1);
    throws(
      () => device.partition({ counts: [9999] }),
      RangeError,
      /at most the device's \d+ in all/,
    );

    const context = await cl.createContext({ device: parts });
    const source = await context.build(
      'kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }',
    );
    const binaries = await source.getBinaries();
    assert.equal(binaries.length, 2);
    const program = await context.createProgramWithBinary(binaries).build();
    const x = context.createBuffer(range(4));
    const queues = parts.map((part) => context.createQueue({ device: part }));
    parts.forEach((part) => part.release());
    for (const queue of queues) await queue.run(program.kernel('twice'), { global: 4, args: [x] });
    assert.deepEqual([...(await context.queue.read(x))], [0, 4, 8, 12]);
  });

  it('reads the timers, or says that there are none', () => {
    const { device } = t.context;
    if (!device.platform.hostTimerResolution) {
      throws(() => device.hostTimer(), 'OPENCL_UNSUPPORTED', /timers.*OpenCL 2\.1/);
      return;
    }
    if (isRemote(device)) return throws(() => device.hostTimer(), 'CL_INVALID_OPERATION', /Timer/);
    const first = device.deviceAndHostTimer();
    assert.ok(first.device > 0n && device.hostTimer() >= first.host);
  });

  it('shares memory and programs among the devices of a context', async () => {
    const result = await inChild(
      async ({ cl, range, assert, throws }) => {
        const context = await cl.createContext({ device: cl.devices().reverse() });
        const source = 'kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }';
        const built = await context.build(source);
        const binaries = await built.getBinaries();
        assert.equal(built.buildLogs.length, 2);
        const x = context.createBuffer(range(3));
        const queues = context.devices.map((device) => context.createQueue({ device }));
        let last = [];
        for (const [index, device] of context.devices.entries()) {
          const program = await context
            .createProgramWithBinary(binaries[index], { devices: [device] })
            .build();
          const launch = { global: 3, args: [x], waitFor: last };
          last = queues[index].run(program.kernel('twice'), launch);
          throws(
            () => queues[1 - index].run(program.kernel('twice'), launch),
            TypeError,
            /not built for this device/,
          );
        }
        return [...(await queues[0].read(x, { waitFor: last }))];
      },
      { env: { ...faulty(), POCL_DEVICES: 'pthread basic' } },
    );
    assert.deepEqual(result, [0, 4, 8]);
  });
});
