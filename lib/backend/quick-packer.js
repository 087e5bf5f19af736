// Packs structs as quickly as a loop written by hand. That takes code of its own for each layout, since
// V8 is slow where one line reads fields of many names. It takes only what is plainly right, and
// leaves the rest, and every error, to structs.js.
import { isList } from './checks.js';
import { SCALARS } from './element-types.js';

/**
 * @import { Scalar } from './element-types.js'
 * @import { Part, StructPart } from './structs.js'
 * @typedef {(objects: readonly unknown[], view: DataView, start: number, end: number) => number}
 *   Packer Gives the index of the first object that it has not packed.
 */

const MOST_UNROLLED = 16;

/** @param {Scalar} scalar @param {string} value @param {string} at */
function scalarCode({ name, size, isFloat }, value, at) {
  const refuseOthers = `if (typeof ${value} !== 'number') return i;`;
  if (name === 'half') return `${refuseOthers} scalars.get('half').write(view, ${at}, ${value});`;
  if (isFloat) return `${refuseOthers} view.setFloat${size * 8}(${at}, ${value}, true);`;
  const isSigned = name[0] !== 'u';
  if (size === 8) {
    return `if (Number.isSafeInteger(${value}) && ${isSigned || `${value} >= 0`}) {
        view.setInt32(${at}, ${value}, true);
        view.setInt32(${at} + 4, Math.floor(${value} / 2 ** 32), true);
      } else if (typeof ${value} === 'bigint' && BigInt.as${isSigned ? 'Int' : 'Uint'}N(64, ${value}) === ${value}) {
        view.setBigInt64(${at}, ${value}, true);
      } else return i;`;
  }
  const unused = 32 - size * 8;
  return `${refuseOthers} if ((${value} << ${unused} ${isSigned ? '>>' : '>>>'} ${unused}) !== ${value}) return i;
    view.setInt${size * 8}(${at}, ${value}, true);`;
}

/**
 * @param {string} list @param {string} at @param {number} count @param {number} size
 * @param {(value: string, at: string) => string} itemCode
 */
function listCode(list, at, count, size, itemCode) {
  const [item, index] = [`${list}x`, `${list}i`];
  /** @param {string | number} which */
  const one = (which) =>
    `{ const ${item} = ${list}[${which}]; ${itemCode(item, `${at} + ${which} * ${size}`)} }`;
  const all =
    count <= MOST_UNROLLED && list.length < 4
      ? Array.from({ length: count }, (_, which) => one(which)).join('\n')
      : `for (let ${index} = 0; ${index} < ${count}; ${index}++) ${one(index)}`;
  return `if (!(Array.isArray(${list}) || isList(${list})) || ${list}.length !== ${count}) return i; ${all}`;
}

/** @param {Part} part @param {string} value The variable that holds it. @param {string} at @returns {string} */
function codeOf(part, value, at) {
  if ('item' in part)
    return listCode(value, at, part.count, part.item.size, (item, place) =>
      codeOf(part.item, item, place),
    );
  if ('value' in part) {
    const { scalar, width } = part.value;
    if (width === 1) return scalarCode(scalar, value, at);
    return listCode(value, at, width, scalar.size, (item, place) =>
      scalarCode(scalar, item, place),
    );
  }
  // A field's name has been checked to be one word.
  const members = part.members.map(
    ({ name, offset, part: inner }) =>
      `{ const ${value}x = ${value}.${name}; ${codeOf(inner, `${value}x`, `${at} + ${offset}`)} }`,
  );
  return `if (typeof ${value} !== 'object' || ${value} === null) return i;
    let ${value}n = 0;
    for (const key in ${value}) ${value}n++;
    if (${value}n !== ${members.length}) return i;
    ${members.join('\n')}`;
}

/** @param {StructPart} part @returns {Packer} */
export function quickPackerFor(part) {
  const code = `return (objects, view, start, end) => {
    for (let i = start; i < end; i++) {
      const x = objects[i], at = i * ${part.size};
      ${codeOf(part, 'x', 'at')}
    }
    return end;
  }`;
  try {
    return new Function('isList', 'scalars', code)(isList, SCALARS);
  } catch (error) {
    // The process forbids code from strings.
    if (/** @type {Error} */ (error).name === 'EvalError') return (_objects, _view, start) => start;
    throw error;
  }
}
