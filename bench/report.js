// Lays out the benchmark's figures as Markdown tables.

const short = (number) =>
  number >= 100 ? number.toFixed(0) : number.toPrecision(number >= 1 ? 3 : 2);
const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

const spread = ({ median, min, max }, unit) =>
  `${short(median)}${unit} (${short(min)}–${short(max)})`;
const times = (ratio) => `${short(ratio)}×`;

function workTable(work) {
  const microseconds = (figures) => (figures ? short(figures.seconds.median * 1e6) : '');
  const rows = work.map(({ title, ours, c, pyopencl }) => [
    title,
    ...[ours, c, pyopencl].map(microseconds),
    spread(c.oursOverIt, '×'),
    pyopencl ? times(pyopencl.oursOverIt.median) : '',
  ]);
  return table(['work, in µs', 'ours', 'C', 'PyOpenCL', 'over C', 'over PyOpenCL'], rows);
}

/** Each cell has ours in ms, in the faster side's copies of the buffer, and over PyOpenCL's time. */
function algorithmTable(inputs) {
  const cell = ({ ours, pyopencl }, name) =>
    [
      ours[name].median * 1000,
      ours[name].median / Math.min(ours.copy.median, pyopencl?.copy.median ?? Infinity),
      ours[name].median / pyopencl?.[name]?.median,
    ]
      .filter(Number.isFinite)
      .map(short)
      .join('; ');
  const rows = Object.keys(inputs[0].ours).map((name) => [
    name,
    ...inputs.map((input) => cell(input, name)),
  ]);
  return table(['ms; copies; over PyOpenCL', ...inputs.map(({ title }) => title)], rows);
}

const megabytes = (bytes) => `${short(bytes / 1e6)} MB`;

function programsTable({ count, skipped, cold, ours, c }) {
  const title = `${count} programs, ${cold.kernels} kernels${skipped ? ` (${skipped} more do not build)` : ''}`;
  return table(
    [title, 'opencl-napi', 'C', 'over C'],
    [
      ['first container: built; saved', `${short(cold.ms)} ms; ${short(cold.savedMs)} ms`, '', ''],
      [
        'a later one',
        spread(ours.ms, ' ms'),
        spread(c.ms, ' ms'),
        times(ours.ms.median / c.ms.median),
      ],
      [
        'on disk',
        megabytes(ours.bytes.median),
        megabytes(c.bytes.median),
        times(ours.bytes.median / c.bytes.median),
      ],
    ],
  );
}

function scaleTable({ ten, hundred }) {
  const milliseconds = (ms) => `${short(ms)} ms`;
  const rows = [
    ['first container, until all are saved', 'savedMs', milliseconds],
    ['a later one', 'warmMs', milliseconds],
    ['on disk', 'bytes', megabytes],
  ].map(([title, name, show]) => [
    title,
    show(ten[name]),
    show(hundred[name]),
    times(hundred[name] / ten[name]),
  ]);
  return table(['small programs', '10', '100', 'ratio'], rows);
}

function startTable({ first, second, readOnly, c }) {
  const sooner = ({ ms }) => `${times(first.ms.median / ms.median)} sooner`;
  const ratio = second.ms.median / c.ms.median;
  const row = (title, { ms, kernelMs }, note) => [
    title,
    spread(ms, ' ms'),
    kernelMs ? spread(kernelMs, ' ms') : '',
    note,
  ];
  return table(
    ['start', 'to the first result', "a later kernel's run", 'ratio'],
    [
      row('first container', first, ''),
      row('second container', second, sooner(second)),
      ...(readOnly ? [row('second, read-only volume', readOnly, sooner(readOnly))] : []),
      row('C, binary and warm driver cache', c, `ours takes ${times(ratio)}`),
    ],
  );
}

function overheadTable(figures) {
  const rows = [
    ['loading the package', 'loadMs', ' ms'],
    ['JS thread busy while it awaits a 1 s kernel', 'waitingPercent', '%'],
    ['CPU of all threads, in the 3 idle seconds after that', 'idlePercent', '%'],
    ['JS thread held by a createBuffer of 256 MiB of data', 'createMs', ' ms'],
    ['cost of a command, 20,000 in flight against 2,000', 'commandGrowth', '×'],
    ['cost of an object, 50,000 live against 5,000', 'objectGrowth', '×'],
    ['cost of a cache hit, 2,000 entries against 200', 'hitGrowth', '×'],
    ['cost of writing an entry, 2,000 entries against 200', 'writeGrowth', '×'],
  ].map(([title, name, unit]) => [title, spread(figures[name], unit)]);
  return table(['overhead', 'measured'], rows);
}

function stallTable(figures) {
  const rows = Object.entries(figures).map(([title, figure]) => [title, spread(figure, ' ms')]);
  return table(['the event loop is held during', 'at most'], rows);
}

export function formatReport(report) {
  const { device, host, rounds, work, algorithms, start, programs, scale, overheads, stalls } =
    report;
  const heading = `${device}; ${host}. Medians of ${rounds} rounds, with the range.`;
  return [
    heading,
    work && workTable(work),
    algorithms?.length && algorithmTable(algorithms),
    start && startTable(start),
    programs && programsTable(programs),
    scale && scaleTable(scale),
    overheads && overheadTable(overheads),
    stalls && stallTable(stalls),
  ]
    .filter(Boolean)
    .join('\n\n');
}
