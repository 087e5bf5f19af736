// Draws each contender's time as a multiple of C's, for the launches and the requests.
const [WIDTH, LEFT, TOP, ROW, BAR] = [760, 230, 76, 36, 13];
const SERIES = { ours: ['opencl-napi', '#1f6fd0'], pyopencl: ['PyOpenCL', '#c9a24a'] };

const text = (x, y, content, attributes = '') =>
  `<text x="${x.toFixed(0)}" y="${y}" ${attributes}>${content.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`;
const box = (x, y, width, height, fill) =>
  `<rect x="${x.toFixed(0)}" y="${y}" width="${width.toFixed(0)}" height="${height}" fill="${fill}"/>`;

export function drawChart(report) {
  const work = report.work.filter(({ title }) => /^(launch|mixed|chain|request)/.test(title));
  const series = Object.keys(SERIES)
    .filter((name) => work[0][name])
    .map((name) => [
      name,
      work.map((row) => row.c.oursOverIt.median / row[name].oursOverIt.median),
    ]);
  const unit = (WIDTH - LEFT - 60) / Math.max(1.5, ...series.flatMap(([, ratios]) => ratios));
  const height = TOP + ROW * work.length + 8;

  const legend = series.flatMap(([name], i) => [
    box(16 + i * 120, 50, BAR, BAR, SERIES[name][1]),
    text(34 + i * 120, 61, SERIES[name][0]),
  ]);
  const rows = work.flatMap(({ title }, row) => {
    const y = TOP + row * ROW + (series.length === 1 ? BAR / 2 : 0);
    const bars = series.flatMap(([name, ratios], i) => [
      box(LEFT, y + i * (BAR + 1), ratios[row] * unit, BAR, SERIES[name][1]),
      text(
        LEFT + ratios[row] * unit + 4,
        y + i * (BAR + 1) + 11,
        ratios[row].toFixed(2),
        'font-size="11"',
      ),
    ]);
    return [text(LEFT - 8, TOP + row * ROW + 18, title, 'text-anchor="end"'), ...bars];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="13">`,
    box(0, 0, WIDTH, height, '#fff'),
    text(16, 22, "Time as a multiple of C's (shorter is better)", 'font-weight="bold"'),
    text(16, 40, report.device, 'font-size="11"'),
    box(LEFT + unit, TOP - 8, 1, height - TOP, '#999'),
    text(LEFT + unit, TOP - 12, 'C', 'text-anchor="middle"'),
    ...legend,
    ...rows,
    '</svg>\n',
  ].join('\n');
}
