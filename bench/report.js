// Puts the benchmark's figures beside their targets, as Markdown tables.

const LARGE_BYTES = 256 * 2 ** 20;

/** Each kind of work, with the most time that it may take as a multiple of C's. */
export const WORK = {
  launches: { title: '20,000 launches, the last awaited', limit: () => 1.2 },
  awaited: { title: 'one launch, awaited', limit: () => 1.3 },
  request1: { title: '64 KiB request, 1 at a time', limit: () => 1.3 },
  request64: { title: '64 KiB request, 64 at a time', limit: () => 1.3 },
  pinnedWrite: { title: '256 MiB write, host array', limit: () => 1 / 0.95, isRate: true },
  pinnedRead: { title: '256 MiB read, host array', limit: () => 1 / 0.95, isRate: true },
  ordinaryWrite: { title: '256 MiB write, ordinary array', limit: ordinaryLimit, isRate: true },
  ordinaryRead: { title: '256 MiB read, ordinary array', limit: ordinaryLimit, isRate: true },
};

function ordinaryLimit(deviceType) {
  return deviceType === 'gpu' ? 1 / 1.5 : 1 / 0.8;
}

/** Adds each contender's time as a multiple of C's. */
export function withRatios(report) {
  const { c, ...others } = report.work ?? {};
  const ratiosOf = (figures) =>
    Object.fromEntries(
      Object.keys(WORK).map((name) => [name, figures[name].median / c[name].median]),
    );
  return {
    ...report,
    timeRatioToC: Object.fromEntries(
      Object.entries(others).map(([name, figures]) => [name, ratiosOf(figures)]),
    ),
  };
}

const short = (number) =>
  number >= 100 ? number.toFixed(0) : number.toPrecision(number >= 1 ? 3 : 2);
const verdict = (met) => (met ? 'met' : '**missed**');
const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

function spread({ median, min, max }, unit, convert = (value) => value) {
  const [low, high] = [min, max].map(convert).sort((a, b) => a - b);
  return `${short(convert(median))}${unit} (${short(low)}–${short(high)})`;
}

function workTable(report) {
  const { work, type, timeRatioToC } = withRatios(report);
  const rows = Object.entries(WORK).map(([name, { title, limit, isRate }]) => {
    const cell = (figures) => {
      if (!figures) return '';
      return isRate
        ? spread(figures[name], ' GB/s', (s) => LARGE_BYTES / s / 1e9)
        : spread(figures[name], ' µs', (s) => s * 1e6);
    };
    const ratio = timeRatioToC.ours[name];
    const toBeat = name === 'launches' ? (timeRatioToC.pyopencl?.[name] ?? Infinity) : Infinity;
    const [shown, target] = isRate
      ? [1 / ratio, `≥ ${(1 / limit(type)).toFixed(2)}`]
      : [ratio, `≤ ${limit(type)}`];
    return [
      title,
      cell(work.ours),
      cell(work.c),
      cell(work.pyopencl),
      shown.toFixed(2),
      `${target}: ${verdict(ratio <= limit(type) && ratio < toBeat)}`,
    ];
  });
  const polled = spread(work.c.polled, ' µs', (s) => s * 1e6);
  rows.splice(2, 0, ['the same by polling an event', '', polled, '', '', '']);
  return table(['work', 'opencl-napi', 'C', 'PyOpenCL', 'ratio to C', 'target'], rows);
}

function against(ratio, limit) {
  return `${ratio.toFixed(2)} times; ≤ ${limit}: ${verdict(ratio <= limit)}`;
}
const megabytes = (bytes) => `${short(bytes / 1e6)} MB`;

function programsTable({ count, skipped, cold, ours, c }, type) {
  const title = `${count} programs, ${cold.kernels} kernels${skipped ? ` (${skipped} more do not build)` : ''}`;
  return table(
    [title, 'opencl-napi', 'C', 'target'],
    [
      ['first container: built; saved', `${short(cold.ms)} ms; ${short(cold.savedMs)} ms`, '', ''],
      [
        'a later one',
        spread(ours.ms, ' ms'),
        spread(c.ms, ' ms'),
        against(ours.ms.median / c.ms.median, type === 'gpu' ? 1.3 : 1.5),
      ],
      [
        'on disk',
        megabytes(ours.bytes.median),
        megabytes(c.bytes.median),
        against(ours.bytes.median / c.bytes.median, 1.5),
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
    against(hundred[name] / ten[name], 12),
  ]);
  return table(['small programs', '10', '100', 'target'], rows);
}

function startTable({ first, second, readOnly, c }, type) {
  const sooner = ({ ms }) => {
    const gain = first.ms.median / ms.median;
    return `${gain.toFixed(1)} times sooner; ≥ 10: ${verdict(gain >= 10)}`;
  };
  const ratio = second.ms.median / c.ms.median;
  const row = (title, { ms, kernelMs }, note) => [
    title,
    spread(ms, ' ms'),
    kernelMs ? spread(kernelMs, ' ms') : '',
    note,
  ];
  return table(
    ['start', 'to the first result', "a later kernel's run", 'target'],
    [
      row('first container', first, ''),
      row('second container', second, sooner(second)),
      ...(readOnly ? [row('second, read-only volume', readOnly, sooner(readOnly))] : []),
      row(
        'C, binary and warm driver cache',
        c,
        `ours takes ${against(ratio, type === 'gpu' ? 1.15 : 1.5)}`,
      ),
    ],
  );
}

function overheadTable(figures) {
  const rows = [
    ['loading the package', 'loadMs', ' ms', 15],
    ['JS thread busy while it awaits a 1 s kernel', 'waitingPercent', '%', 2],
    ['JS thread held by a createBuffer of 256 MiB of data', 'createMs', ' ms', 50],
    ['cost of a command, 20,000 in flight against 2,000', 'commandGrowth', '×', 1.5],
    ['cost of an object, 50,000 live against 5,000', 'objectGrowth', '×', 1.5],
    ['cost of a cache hit, 2,000 entries against 200', 'hitGrowth', '×', 1.5],
    ['cost of writing an entry, 2,000 entries against 200', 'writeGrowth', '×', 1.5],
  ].map(([title, name, unit, limit]) => [
    title,
    spread(figures[name], unit),
    `< ${limit}${unit}: ${verdict(figures[name].median < limit)}`,
  ]);
  return table(['overhead', 'measured', 'target'], rows);
}

function stallTable(figures) {
  const rows = Object.entries(figures).map(([title, figure]) => [
    title,
    spread(figure, ' ms'),
    `< 50 ms: ${verdict(figure.median < 50)}`,
  ]);
  return table(['the event loop is held during', 'at most', 'target'], rows);
}

export function formatReport(report) {
  const { device, host, rounds, type, work, start, programs, scale, overheads, stalls } = report;
  const heading = `${device}; ${host}. Medians of ${rounds} rounds, with the range.`;
  return [
    heading,
    work && workTable(report),
    start && startTable(start, type),
    programs && programsTable(programs, type),
    scale && scaleTable(scale),
    overheads && overheadTable(overheads),
    stalls && stallTable(stalls),
  ]
    .filter(Boolean)
    .join('\n\n');
}
