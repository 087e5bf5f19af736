// `cl.struct`: lays a struct out as OpenCL C does, and moves JS objects into and out of its bytes.
import {
  checkBytes,
  checkRecord,
  checkSize,
  checkText,
  isList,
  rangeError,
  typeError,
} from './checks.js';
import { layouts } from './element-types.js';
import { digestOf } from './files.js';
import { quickPackerFor } from './quick-packer.js';
import { TypedValue, valueTypeNamed, writeValue } from './values.js';

/**
 * @import { Bytes } from './checks.js'
 * @import { ValueType } from './values.js'
 *
 * @typedef {'long' | 'ulong'} LongName
 * @typedef {'char' | 'uchar' | 'short' | 'ushort' | 'int' | 'uint'} ShortName
 * @typedef {LongName | ShortName | 'half' | 'float' | 'double'} ScalarName
 * @typedef {2 | 3 | 4 | 8 | 16} Width
 * @typedef {ScalarName | `${ScalarName}${Width}`} TypeName
 * @typedef {TypeName | Layout<any> | FieldArray} Field
 * @typedef {{ readonly 0: Field, readonly 1: number, readonly length: 2 } & readonly unknown[]} FieldArray
 * @typedef {{ readonly [name: string]: Field }} Fields
 *
 * @typedef {{ size: number, alignment: number }} Room
 * @typedef {{ name: string, offset: number, part: Part }} Member
 * @typedef {Room & { name: string, members: Member[], typedefs: Set<string> }} StructPart
 * @typedef {StructPart | (Room & { value: ValueType }) | (Room & { item: Part, count: number })} Part
 */
/**
 * What a field takes.
 * @template F
 * @typedef {F extends LongName | ShortName ? number | bigint : F extends ScalarName ? number :
 *   F extends `${infer S extends ScalarName}${Width}` ? ArrayLike<Given<S>> :
 *   F extends Layout<infer Inner> ? { [Name in keyof Inner]: Given<Inner[Name]> } :
 *   F extends readonly [infer Item, number] ? ArrayLike<Given<Item>> : never} Given
 */
/**
 * What a field gives.
 * @template F
 * @typedef {F extends LongName ? bigint : F extends ScalarName ? number :
 *   F extends `${infer S extends ScalarName}${Width}` ? Unpacked<S>[] :
 *   F extends Layout<infer Inner> ? { -readonly [Name in keyof Inner]: Unpacked<Inner[Name]> } :
 *   F extends readonly [infer Item, number] ? Unpacked<Item>[] : never} Unpacked
 */

const MOST_BYTES = 2 ** 31 - 1;
const RESERVED = new Set(
  `auto bool break case const constant continue default do else enum extern false for generic global goto
  if inline kernel local pipe private read_only read_write register restrict return signed sizeof static
  struct switch true typedef union unsigned void volatile while write_only`.split(/\s+/),
);

/** @param {number} size @param {number} alignment */
const roundUp = (size, alignment) => Math.ceil(size / alignment) * alignment;

/** @param {unknown} given @param {string} label */
function checkName(given, label) {
  const name = checkText(given, label);
  if (!/^(?!__)[A-Za-z_]\w*$/.test(name) || RESERVED.has(name) || valueTypeNamed(name))
    throw typeError('a name that OpenCL C allows, and does not reserve,', label, name);
  return name;
}

/** @param {any} field @param {string} label @returns {Part} */
function partOf(field, label) {
  const value = valueTypeNamed(field);
  if (value) return { value, size: value.size, alignment: value.size };
  if (Array.isArray(field) && field.length === 2) {
    const item = partOf(field[0], label);
    const count = checkSize(field[1], `the count of ${label}`, 1);
    return { item, count, size: item.size * count, alignment: item.alignment };
  }
  const struct = layouts.get(field);
  if (struct) return struct;
  throw typeError("a type's name such as 'float4', a cl.struct() or [field, count]", label, field);
}

/** @param {Part} part @param {string} name @param {Set<string>} typedefs Gets those that it needs. */
function declare(part, name, typedefs) {
  for (; 'item' in part; part = part.item) name += `[${part.count}]`;
  if ('members' in part) part.typedefs.forEach((one) => typedefs.add(one));
  else if (part.value.scalar.name === 'half')
    typedefs.add('#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n');
  return `${'members' in part ? part.name : part.value.name} ${name};`;
}

/** @param {string} name @param {Fields} fields @returns {StructPart} */
function layOut(name, fields) {
  let [size, alignment] = [0, 1];
  const members = Object.entries(checkRecord(fields, 'fields')).map(([key, field]) => {
    const part = partOf(field, `${name}.${checkName(key, `a field of ${name}`)}`);
    const offset = roundUp(size, part.alignment);
    [size, alignment] = [offset + part.size, Math.max(alignment, part.alignment)];
    return { name: key, offset, part };
  });
  if (members.length === 0) throw new TypeError(`Expected at least one field for ${name}`);
  if (size > MOST_BYTES) throw rangeError('fewer than 2^31 bytes', name, size);

  /** @type {Set<string>} */
  const typedefs = new Set();
  const body = members.map((one) => declare(one.part, one.name, typedefs)).join(' ');
  // With the digest, another struct of this name is a compiler's error, and not silently left out.
  const guard = `OPENCL_NAPI_${name}_${digestOf(body).slice(0, 12)}`;
  typedefs.add(`#ifndef ${guard}\n#define ${guard}\ntypedef struct { ${body} } ${name};\n#endif\n`);
  return { name, members, typedefs, alignment, size: roundUp(size, alignment) };
}

/** @param {StructPart} part @param {any} object @param {string} label */
function checkFields({ name, members }, object, label) {
  const names = members.map((member) => member.name);
  const unknown = Object.keys(checkRecord(object, label)).find((key) => !names.includes(key));
  const missing = names.find((key) => object[key] === undefined);
  if (!unknown && !missing) return;
  throw new TypeError(
    `${unknown ? 'Unknown' : 'Missing'} field '${unknown ?? missing}' in ${label}. The fields of ${name} are: ${names.join(', ')}`,
  );
}

/**
 * @param {Part} part @param {DataView} view @param {number} at @param {any} value
 * @param {string} label
 */
function write(part, view, at, value, label) {
  if ('value' in part) {
    writeValue(part.value, view, at, value, label);
  } else if ('item' in part) {
    if (!isList(value)) throw typeError(`an array of ${part.count}`, label, value);
    if (value.length !== part.count) throw rangeError(`${part.count} items`, label, value.length);
    for (let i = 0; i < part.count; i++)
      write(part.item, view, at + i * part.item.size, value[i], `${label}[${i}]`);
  } else {
    checkFields(part, value, label);
    for (const { name, offset, part: inner } of part.members)
      write(inner, view, at + offset, value[name], `${label}.${name}`);
  }
}

/** @typedef {(view: DataView, at: number) => any} Reader */

/** @param {Reader} read @param {number} count @param {number} size @returns {Reader} */
const repeated = (read, count, size) => (view, at) => {
  const items = [];
  for (let i = 0; i < count; i++) items.push(read(view, at + i * size));
  return items;
};

/** @param {Part} part @returns {Reader} */
function readerOf(part) {
  if ('item' in part) return repeated(readerOf(part.item), part.count, part.item.size);
  if ('value' in part) {
    const { scalar, width } = part.value;
    return width === 1 ? scalar.read : repeated(scalar.read, width, scalar.size);
  }
  const members = part.members.map((member) => ({ ...member, read: readerOf(member.part) }));
  return (view, at) => {
    /** @type {Record<string, unknown>} */
    const object = {};
    for (const { name, offset, read } of members) object[name] = read(view, at + offset);
    return object;
  };
}

/** @template {Fields} [F=Fields] */
export class Layout {
  #part;
  /** @type {ReturnType<typeof quickPackerFor> | undefined} */
  #packQuickly;

  /** @param {string} name @param {F} fields */
  constructor(name, fields) {
    const part = (this.#part = layOut(checkName(name, 'name'), fields));
    layouts.set(this, part);
    /** @readonly */
    this.name = name;
    /** @readonly */
    this.byteLength = part.size;
    /** @readonly */
    this.alignment = part.alignment;
    /** @readonly */
    this.offsets = /** @type {{ readonly [Name in keyof F]: number }} */ (
      Object.freeze(Object.fromEntries(part.members.map((one) => [one.name, one.offset])))
    );
    /** Its typedef, after those of the structs inside it. @readonly */
    this.declaration = `\n${[...part.typedefs].join('')}`;
    Object.freeze(this);
  }

  /**
   * The bytes of an array of these structs.
   * @param {readonly Given<Layout<F>>[]} objects
   */
  pack(objects) {
    if (!Array.isArray(objects)) throw typeError('an array', 'objects', objects);
    const { length } = objects;
    const bytes = new Uint8Array(length * this.byteLength);
    const view = new DataView(bytes.buffer);
    const packQuickly = (this.#packQuickly ??= quickPackerFor(this.#part));
    for (let at = 0; (at = packQuickly(objects, view, at, length)) < length; at++)
      write(this.#part, view, at * this.byteLength, objects[at], `objects[${at}]`);
    return bytes;
  }

  /** @param {Bytes} bytes @returns {Unpacked<Layout<F>>[]} */
  unpack(bytes) {
    const { buffer, byteOffset, length } = checkBytes(bytes, 'bytes');
    if (length % this.byteLength)
      throw rangeError(`a multiple of ${this.name}'s ${this.byteLength} bytes`, 'bytes', length);
    const readAll = repeated(readerOf(this.#part), length / this.byteLength, this.byteLength);
    return readAll(new DataView(buffer, byteOffset, length), 0);
  }

  /**
   * One struct, as a kernel's argument or a fill's pattern.
   * @param {Given<Layout<F>>} object
   */
  of(object) {
    return new TypedValue(this.name, this.byteLength, (view) =>
      write(this.#part, view, 0, object, this.name),
    );
  }
}

/**
 * @template {Fields} const F
 * @param {string} name @param {F} fields
 * @returns {Layout<F>}
 */
export const struct = (name, fields) => new Layout(name, fields);
