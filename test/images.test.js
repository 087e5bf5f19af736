import { isMesa, isRemote, skipUnless, useShared, versionOf } from './support/shared.js';
import { assert, assertSameBytes, MiB, noise, range, throws } from './support/tools.js';

const SOURCE = `
  kernel void sample(read_only image2d_t image, sampler_t how, float2 at, global float4 *out) {
    *out = read_imagef(image, how, at);
  }
  kernel void pick(read_only image1d_buffer_t line, global int *out) { *out = read_imageui(line, 4).x; }
  kernel void paint(write_only image2d_t image) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(image, at, (uint4)(at.x, at.y, 2, 3));
  }`;

describe('images and samplers', () => {
  const t = useShared();
  let program;
  before(async function () {
    skipUnless(this, t.context.device.imageSupport);
    program = await t.context.build(SOURCE);
  });

  // With four bytes to a pixel, each pixel is one element of a Uint32Array.
  const create = (options) => t.context.createImage({ type: 'unsigned-int8', ...options });
  const pixelsOf = async (image, options) => [
    ...new Uint32Array((await t.queue.read(image, options)).buffer),
  ];

  for (const [shape, size, origin, region, expected] of [
    ['1d', { width: 24 }, [5], [2], [5, 6]],
    ['1d-array', { width: 6, layers: 4 }, [1, 2], [2, 2], [13, 14, 19, 20]],
    ['2d', { width: 6, height: 4 }, [1, 2], [2, 2], [13, 14, 19, 20]],
    ['2d-array', { width: 4, height: 3, layers: 2 }, [1, 2, 0], [2, 1, 2], [9, 10, 21, 22]],
    ['3d', { width: 4, height: 3, depth: 2 }, [1, 2, 0], [2, 1, 2], [9, 10, 21, 22]],
  ]) {
    it(`reads, writes, copies, fills and maps a ${shape} image`, async () => {
      if (size.layers && isRemote(t.context))
        return throws(() => create(size), 'OPENCL_UNSUPPORTED', /image arrays/);
      const image = create({ ...size, data: range(24) });
      const { width, height, depth, layers } = image;
      assert.deepEqual(
        { width, height, depth, layers },
        { height: undefined, depth: undefined, layers: undefined, ...size },
      );
      assert.deepEqual(
        [image.shape, image.order, image.elementSize, image.byteLength],
        [shape, 'rgba', 4, 96],
      );
      assert.deepEqual(await pixelsOf(image, { origin, region }), expected);

      const other = create(size);
      assert.deepEqual(await pixelsOf(other), Array(24).fill(0));
      t.queue.copy(image, other, { sourceOrigin: origin, region });
      assert.deepEqual(await pixelsOf(other, { region }), expected);
      t.queue.write(other, range(24));
      t.queue.fill(other, [7, 1, 0, 0], { origin, region });
      assert.deepEqual(
        await pixelsOf(other),
        [...range(24)].map((i) => (expected.includes(i) ? 0x107 : i)),
      );

      if (region.length > 1 && isRemote(t.context)) {
        throws(() => t.queue.map(image, { origin, region }), 'OPENCL_UNSUPPORTED', /with gaps/);
        return assert.equal((await t.queue.map(image)).data[23 * 4], 23);
      }
      const { data, rowPitch, slicePitch, unmap } = await t.queue.map(image, { origin, region });
      const last =
        (region[0] - 1) * 4 +
        ((region[1] ?? 1) - 1) * rowPitch +
        ((region[2] ?? 1) - 1) * slicePitch;
      assert.deepEqual(
        [data[0], data[last], data.length],
        [expected[0], expected.at(-1), last + 4],
      );
      assert.ok(rowPitch >= region[0] * 4 && slicePitch >= rowPitch);
      if (shape === '1d-array') assert.equal(slicePitch, rowPitch);
      data[last] = 99;
      unmap();
      assert.equal((await pixelsOf(image, { origin, region })).at(-1), 99);
    });
  }

  it('takes pitches, and copies to and from buffers', async () => {
    const image = create({
      width: 2,
      height: 2,
      data: Int32Array.of(1, 2, -1, 3, 4),
      rowPitch: 12,
    });
    const into = new Int32Array(6).fill(-1);
    await t.queue.read(image, { into, hostOrigin: 1, hostRowPitch: 12 });
    assert.deepEqual([...into], [-1, 1, 2, -1, 3, 4]);

    const buffer = t.context.createBuffer(range(5));
    t.queue.copy(image, buffer, { sourceOrigin: [1, 0], targetByteOffset: 12 });
    t.queue.copy(buffer, image, { sourceByteOffset: 4 });
    assert.deepEqual(await pixelsOf(image), [1, 2, 2, 4]);
  });

  it('moves a large image in pieces', async () => {
    const data = noise(9 * MiB);
    const image = create({ width: 1024, height: 2304 });
    t.queue.write(image, data);
    assertSameBytes(await t.queue.read(image), data);
    const part = { origin: [1, 0], region: [1023, 2304] };
    t.queue.write(image, data, part);
    assertSameBytes(
      await t.queue.read(image, { origin: [1, 1], region: [1, 1] }),
      data.subarray(4092, 4096),
    );
  });

  it("shares a buffer's bytes", async function () {
    skipUnless(this, !isRemote(t.context));
    const buffer = t.context.createBuffer(range(1024));
    if (isMesa(t.context)) {
      throws(() => create({ width: 4, buffer }), 'OPENCL_UNSUPPORTED', /gives wrong pixels/);
      return;
    }
    const line = create({ width: 4, buffer });
    assert.deepEqual([line.shape, line.buffer], ['1d-buffer', buffer]);
    assert.deepEqual(await pixelsOf(line), [0, 1, 2, 3]);
    throws(() => create({ width: 1025, buffer }), RangeError, /Buffer's 4096 bytes/);

    const flat = () => create({ width: 256, height: 4, buffer });
    if (t.context.device.imagePitchAlignment)
      assert.deepEqual(await pixelsOf(flat(), { origin: [1, 2], region: 1 }), [513]);
    else throws(flat, 'OPENCL_UNSUPPORTED', /2D images over a buffer/);
  });

  it('takes every command over a buffer, and copies to and from sub-buffers', async function () {
    skipUnless(this, !isMesa(t.context) && !isRemote(t.context));
    const step = Math.max(t.context.device.memBaseAddrAlign / 8, 64);
    const whole = t.context.createBuffer({ type: Int32Array, byteLength: 2 * step });
    const part = whole.subBuffer({ byteOffset: step });
    const [line, plain] = [create({ width: 8, buffer: whole }), create({ width: 2 })];
    t.queue.write(line, range(8));
    t.queue.fill(line, [9, 0, 0, 0], { origin: 1, region: 1 });
    t.queue.copy(line, plain, { region: 2 });
    t.queue.copy(plain, line, { targetOrigin: 2 });
    const { data, unmap } = await t.queue.map(line, { origin: 4, region: 1 });
    data[0] += 40;
    unmap();
    assert.deepEqual(await pixelsOf(line), [0, 9, 0, 9, 44, 5, 6, 7]);

    const out = t.context.createBuffer(range(1));
    t.queue.run(program.kernel('pick'), { global: 1, args: [line, out] });
    t.queue.copy(out, part);
    t.queue.copy(line, part, { sourceOrigin: 7, targetByteOffset: 4 });
    t.queue.copy(plain, part, { targetByteOffset: 8 });
    t.queue.copy(part, plain);
    t.queue.copy(part, part, {
      region: [4, 2],
      sourceRowPitch: 12,
      targetByteOffset: 24,
      targetRowPitch: 12,
    });
    const bytes = await t.queue.read(whole, { byteOffset: step, byteLength: 40 });
    assert.deepEqual([...bytes], [44, 7, 0, 9, 0, 0, 44, 0, 0, 9]);
    assert.deepEqual(await pixelsOf(plain), [44, 7]);
  });

  it('goes to kernels, with samplers', async () => {
    const ramp = t.context.createImage({
      width: 2,
      height: 1,
      type: 'float',
      data: Float32Array.of(1, 0, 0, 0, 3, 0, 0, 0),
    });
    const out = t.context.createBuffer(new Float32Array(4));
    for (const [options, x, expected] of [
      [undefined, 9, 3],
      [{ addressing: 'clamp' }, 9, 0],
      [{ filter: 'linear' }, 1, 2],
      [{ normalized: true, addressing: 'repeat' }, 1.25, 1],
    ]) {
      const how = t.context.createSampler(options);
      const { normalized, addressing, filter } = how;
      assert.deepEqual(
        { normalized, addressing, filter },
        { normalized: false, addressing: 'clamp-to-edge', filter: 'nearest', ...options },
      );
      t.queue.run(program.kernel('sample'), { global: 1, args: [ramp, how, [x, 0.5], out] });
      how.release();
      assert.equal((await t.queue.read(out))[0], expected);
    }
    assert.ok((await t.queue.read(ramp)) instanceof Float32Array);

    const canvas = create({
      width: 2,
      height: 2,
      access: 'write',
      ...(versionOf(t.context.device) >= 3 && { properties: [0] }),
    });
    t.queue.run(program.kernel('paint'), { global: [2, 2], args: [canvas] });
    assert.deepEqual([...(await t.queue.read(canvas, { origin: [1, 1] }))], [1, 1, 2, 3]);
  });

  it('can make and clear every format that it lists', async () => {
    const formats = t.context.supportedImageFormats();
    assert.ok(formats.some(({ order, type }) => order === 'rgba' && type === 'unorm-int8'));
    for (const format of formats) {
      const image = t.context.createImage({ width: 2, height: 2, ...format });
      assert.deepEqual({ order: image.order, type: image.type }, format);
      assertSameBytes(await t.queue.read(image), new Uint8Array(image.byteLength));
    }
  });

  it('explains each misuse', () => {
    const { context, queue } = t;
    const image = create({ width: 4, height: 2 });
    const paint = (target) => () =>
      queue.run(program.kernel('paint'), { global: 1, args: [target] });
    for (const [action, kind, message] of [
      [
        () => create({ width: 2, height: 2, order: 'rgb', type: 'float' }),
        'CL_IMAGE_FORMAT_NOT_SUPPORTED',
        /'rgb' and type 'float'. Supported:[^]*\n {2}rgba: .*unorm-int8/,
      ],
      [() => create({ width: 2, order: 'cmyk' }), TypeError, /one of 'r', .* for order/],
      [
        () => create({ width: 1, data: new Float32Array(4) }),
        TypeError,
        /pixels from a Float32Array/,
      ],
      [() => create({ width: 0, height: 1 }), RangeError, /width from 1 to/],
      [() => create({ width: 1, height: 2 ** 31 }), RangeError, /height from 1 to/],
      [() => create({ width: 2, depth: 2 }), TypeError, /needs a height/],
      [() => create({ width: 4, height: 2, data: range(7) }), RangeError, /array's 28 bytes/],
      [
        () => queue.read(image, { origin: [3, 0], region: [2, 1] }),
        RangeError,
        /Image's \[4, 2, 1\] pixels but received \[2, 1, 1\] at origin \[3, 0, 0\]/,
      ],
      [() => queue.read(image, { region: [1, 1, 2] }), RangeError, /Image's \[4, 2, 1\]/],
      [() => queue.read(image, { byteOffset: 4 }), TypeError, /not for an Image/],
      [() => queue.write(image, range(7)), RangeError, /array's 28 bytes/],
      [() => queue.write(image, range(8), { hostRowPitch: 20 }), RangeError, /array's 32 bytes/],
      [() => queue.copy(image, context.createBuffer(31)), RangeError, /Buffer's 31 bytes/],
      [() => queue.copy(image, image, { region: [2, 2], targetOrigin: 1 }), RangeError, /overlap/],
      [() => queue.fill(image, [1, 2]), RangeError, /4 components/],
      [paint(context.createBuffer(4)), TypeError, /an Image for argument 'image'/],
      [paint(create({ width: 4 })), TypeError, /a 2d Image.*a 1d one/],
      [paint(create({ width: 1, height: 1, access: 'read' })), TypeError, /'write' access/],
      [
        () => queue.run(t.add, { global: 1, args: [image, 1] }),
        TypeError,
        /a Buffer or SVMBuffer.*an Image/,
      ],
      [() => context.createSampler({ addressing: 'repeat' }), TypeError, /needs normalized/],
    ]) {
      throws(action, kind, message);
    }
  });
});
