// The process's real environment, which is the one that drivers read. In a worker or a test
// runner's sandbox, `process.env` is only a copy.
import { native } from './native.js';

/** @typedef {ReadonlyMap<string, string>} Variables */

/** @param {ArrayBuffer} list @returns {Variables} */
function parse(list) {
  const variables = new Map();
  for (const item of Buffer.from(list).toString().split('\0')) {
    const at = item.indexOf('=', 1);
    // Of two with one name, a driver gets the first.
    if (at > 0 && !variables.has(item.slice(0, at)))
      variables.set(item.slice(0, at), item.slice(at + 1));
  }
  return variables;
}

/** @type {{ list: Buffer, variables: Variables } | undefined} */
let lastRead;

export function currentVariables() {
  const list = native.environment();
  if (!lastRead?.list.equals(new Uint8Array(list)))
    lastRead = { list: Buffer.from(list), variables: parse(list) };
  return lastRead.variables;
}

/** @type {{ variables: Variables, redirected: string[] } | undefined} */
let atLoad;

/**
 * As the drivers found them, and which were pointed at the scratch folder. Undefined until then.
 */
export function variablesAtLoad() {
  const loaded = atLoad ? undefined : native.variablesAtLoad();
  if (loaded)
    atLoad = { variables: parse(loaded.environment), redirected: loaded.redirected.split(' ') };
  return atLoad;
}
