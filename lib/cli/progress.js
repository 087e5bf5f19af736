const REDRAW_MS = 200;

/**
 * On a terminal, shows a line with the seconds so far until the work ends.
 * @template T
 * @param {string} label @param {Promise<T>} work
 */
export async function withProgress(label, work) {
  const { stderr } = process;
  if (!stderr.isTTY) return work;
  const start = Date.now();
  /** @param {string} text */
  const show = (text) => {
    stderr.cursorTo(0);
    stderr.write(text);
    stderr.clearLine(1);
  };
  const draw = () =>
    show(
      `${((Date.now() - start) / 1000).toFixed(1)} s ${label}`.slice(0, (stderr.columns || 80) - 1),
    );
  const timer = setInterval(draw, REDRAW_MS);
  draw();
  try {
    return await work;
  } finally {
    clearInterval(timer);
    show('');
  }
}
