import fc from 'fast-check';
import { mounting } from './support/containers.js';
import { inChild, tempFolder } from './support/processes.js';
import { hasProgramScopeVariables, useShared } from './support/shared.js';
import { assert } from './support/tools.js';

const RUNS = Number(process.env.TEST_ROUNDS ?? 4);

const PARAMETERS = {
  'int n': 3,
  'const float2 pair': [1, 2],
  'local int *shared': 'local',
  'constant const uchar *restrict table': 'buffer',
  'global volatile uint *more': 'buffer',
  'Both both': 'struct',
  'real amount': 'real',
};
const ATTRIBUTES = [
  '',
  '__attribute__((reqd_work_group_size(4, 1, 1)))',
  '__attribute__((work_group_size_hint(2, 1, 1)))',
  '__attribute__((vec_type_hint(float4)))',
];
const STATEMENTS = [
  'v += TABLE[i % 4] * SCALE;',
  'v ^= get_num_groups(0) * 16 + get_local_size(0) + get_global_offset(0);',
  'v += (int)(100 * sqrt((float)i));',
  'tile[get_local_id(0)] = v; barrier(CLK_LOCAL_MEM_FENCE); v += tile[get_local_size(0) - 1];',
  'int own[8]; for (int j = 0; j < 8; j++) own[j] = v + j; v = own[i % 8];',
  'v += __LINE__ + sizeof __FILE__;',
];

const kernel = fc.record({
  attribute: fc.constantFrom(...ATTRIBUTES),
  parameters: fc.shuffledSubarray(Object.keys(PARAMETERS)),
  statements: fc.shuffledSubarray(STATEMENTS),
});
const launch = fc.record({
  global: fc.constantFrom(4, 24, 60),
  local: fc.constantFrom(undefined, 4),
  offset: fc.constantFrom(undefined, 4),
});
const program = fc.record({
  kernels: fc.array(kernel, { minLength: 1, maxLength: 2 }),
  launches: fc.array(launch, { minLength: 2, maxLength: 2 }),
  flags: fc.subarray(['-cl-mad-enable', '-cl-opt-disable', '-DUNUSED']),
  scale: fc.integer({ min: 1, max: 9 }),
  warns: fc.boolean(),
});

function write({ kernels, launches, flags, scale, warns }, index, hasVariables) {
  const variables = Array.from({ length: hasVariables ? 100 : 0 }, (_, i) => `g${i}`);
  const bodies = kernels.map(
    ({ attribute, parameters, statements }, number) => `
kernel ${attribute} void k${9 - number}(${['global int *x', ...parameters].join(', ')}) {
  local int tile[64];
  int i = get_global_id(0), v = i + ${index};
  ${statements.join('\n')}
  if (i == 4) { ${variables.map((name) => `v = v * 3 % 1009 + ${name}++;`).join(' ')} }
  x[i] = v;
}`,
  );
  const folder = tempFolder({
    'types.h': `${warns ? '#warning take care' : ''}
typedef float real;
typedef struct { int a; float b; } Both;
constant int TABLE[] = {2, 3, 5, 7};
${variables.map((name, i) => `global int ${name} = ${i};`).join('\n')}`,
    'k.cl': `#include TYPES\n${bodies.join('')}`,
  });
  return {
    file: `${folder}/k.cl`,
    options: {
      options: [...flags, ...(hasVariables ? ['-cl-std=CL3.0'] : [])],
      defines: { SCALE: scale, TYPES: '"types.h"' },
    },
    launches,
    values: Object.fromEntries(
      kernels.map(({ parameters }, number) => [
        `k${9 - number}`,
        parameters.map((one) => PARAMETERS[one]),
      ]),
    ),
  };
}

/** All that can be seen of each program. */
async function observe({ cl }, programs) {
  const context = await cl.createContext();
  const made = {
    local: cl.local(16),
    buffer: context.createBuffer(16),
    struct: new Uint8Array(8),
    real: cl.float(1),
  };
  const seen = [];
  for (const { file, options, launches, values } of programs) {
    const program = await context.buildFile(file, options);
    const kernels = [];
    for (const kernel of program.kernelNames.map((name) => program.kernel(name))) {
      const outputs = [];
      for (const sizes of launches) {
        const x = context.createBuffer(new Int32Array(64));
        const args = [x, ...values[kernel.name].map((value) => made[value] ?? value)];
        context.queue.run(kernel, { ...sizes, args });
        outputs.push(String(await context.queue.read(x)));
      }
      const { name, numArgs, attributes, parameters } = kernel;
      kernels.push({ name, numArgs, attributes, parameters, ...kernel.workGroupInfo(), outputs });
    }
    const properties = Object.entries(Object.getOwnPropertyDescriptors(cl.Program.prototype))
      .filter(([name, { get }]) => get && name !== 'context' && name !== 'devices')
      .map(([name]) => [name, program[name]]);
    const again = await context.createProgramWithBinary(await program.getBinaries()).build();
    seen.push({ ...Object.fromEntries(properties), kernels, exported: again.kernelNames });
  }
  return seen;
}

describe('a cache hit', () => {
  const t = useShared();

  it('cannot be told from a cold build, except by its origin', async function () {
    this.timeout(60_000 + RUNS * 30_000);
    const allowsVariables = hasProgramScopeVariables(t.context.device);
    const input = fc
      .sample(program, { seed: 1, numRuns: RUNS })
      .map((one, index) => write(one, index, allowsVariables && index % 2 === 0));
    const volume = tempFolder();
    const start = () => inChild(observe, { input, env: mounting(volume), timeout: this.timeout() });
    const [cold, warm] = [await start(), await start()];
    assert.deepEqual(
      cold.map(({ origin }) => origin),
      Array(RUNS).fill('source'),
    );
    assert.deepEqual(
      warm,
      cold.map((one) => ({ ...one, origin: 'cache' })),
    );
  });
});
