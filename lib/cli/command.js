// What the commands share.

/**
 * @typedef {object} Command
 * @property {string} help
 * @property {import('node:util').ParseArgsConfig['options']} options
 * @property {(values: Record<string, any>, positionals: string[]) =>
 *   Promise<{ ok: boolean, result: object, text: string }>} run
 */

export class UsageError extends Error {}

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

/** @param {number} bytes */
export function formatBytes(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${UNITS[power]}`;
}

/** @param {string} text @param {string} option */
export function parseBytes(text, option) {
  const [, digits, unit = 'B'] = /^(\d+(?:\.\d+)?) *(?:([KMGT])i?)?B?$/i.exec(text) ?? [];
  if (!digits)
    throw new UsageError(`Expected a size such as 500M for ${option} but received '${text}'`);
  return Math.floor(
    Number(digits) * 1024 ** UNITS.findIndex((name) => name[0] === unit.toUpperCase()),
  );
}

/** @param {number} count @param {string} one @param {string} [many] */
export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;
