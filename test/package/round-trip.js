// `save` compiles a kernel into a file. `load`, in another process, prints what it computes.
import { readFileSync, writeFileSync } from 'node:fs';
import * as cl from 'opencl-napi';

cl.configure({ cacheDir: 'cache' });
const context = await cl.createContext();
const source = 'kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }';
const built = await context.build(source);

if (process.argv[2] === 'save') {
  writeFileSync('scale.bin', new Uint8Array((await built.getBinaries())[0]));
} else {
  const program = await context.createProgramWithBinary(readFileSync('scale.bin')).build();
  const x = context.createBuffer(Float32Array.of(1, 2, 3));
  context.queue.run(program.kernel('scale'), { global: 3, args: [x, 2] });
  console.log(built.origin, String(await context.queue.read(x)));
}
