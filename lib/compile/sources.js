// Reads, once, every file that a source may include. Conditions are left to the compiler, so this
// may be more than it will open.
import { builtin } from '../backend/builtins.js';
import { BYTES_IN_ONE_STEP, codeOf, digestOf, hashInSteps } from '../backend/files.js';
import { expectPrintf } from '../backend/stdout.js';
import { nextTurn, shareLoop } from '../backend/tasks.js';
import { scan } from './directives.js';
import { headerNameIn, namesOf } from './macros.js';
import { surroundingsOf } from './options.js';
import { checkSourceSize } from './request.js';
import { decoded } from './rewrite.js';

const fs = builtin('node:fs');
const path = builtin('node:path');

/**
 * @import { Vendor } from '../vendors/index.js'
 * @import { Directive, Scan } from './directives.js'
 * @import { Assumptions, HeaderName } from './macros.js'
 * @import { SourceBuild } from './source-build.js'
 *
 * @typedef {object} SourceFile
 * @property {number} index
 * @property {string} name As includes reach it, so it does not say where the project is.
 * @property {Buffer} bytes
 * @property {string} text One character for each byte. `examine` sets it, and the next two.
 * @property {string} digest
 * @property {Scan} scan
 * @property {string} [folder] On disk.
 * @property {string} [path] Of a header on disk.
 * @property {number} foundIn The index of the include folder, or -1.
 * @property {Map<number, Choice[]>} choices For each include or test, by its start.
 *
 * @typedef {object} Choice One file that an include can mean.
 * @property {HeaderName} header
 * @property {Assumptions} assumptions Empty unless macros name it.
 * @property {SourceFile | Error | undefined} found An error if it exists and cannot be read.
 *
 * @typedef {object} Sources
 * @property {SourceFile[]} files The defines, the source, and then the headers.
 * @property {string[]} folders Where includes were looked for.
 * @property {Map<string, string[]>} definitions Of each macro, if macros name an include.
 * @property {Set<string>} predefined The macros whose first definition is an option's.
 * @property {string} [clock] Where and how it uses the time of the build.
 * @property {string} [whyUnfollowed] Why the compiler may need files that are not here.
 */

const MOST_FILES = 10_000;
const MOST_SCANNED_BYTES = 4 * 2 ** 20;
const BYTE_ORDER_MARK = Buffer.from('\uFEFF');

/** @param {string} file */
function readIfPresent(file) {
  let descriptor;
  try {
    const status = fs.statSync(file, { throwIfNoEntry: false });
    if (!status || status.isDirectory()) return undefined;
    if (!status.isFile()) return new Error(`${file} is not a regular file`);
    checkSourceSize(status.size, file);
    descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    return fs.readFileSync(descriptor);
  } catch (error) {
    if (error instanceof RangeError) throw error;
    const isAbsent = ['ENOENT', 'ENOTDIR', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'];
    // In a test runner's sandbox, Node's own errors are not instances of Error.
    return isAbsent.includes(codeOf(error)) ? undefined : new Error(String(error));
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** Programs share headers. @type {Map<string, Scan>} */
const scans = new Map();
let scannedBytes = 0;

/** @param {string} text @param {string} digest */
async function scanOnce(text, digest) {
  const known = scans.get(digest);
  if (known) return known;
  // A scan's strings keep its text alive.
  if ((scannedBytes += text.length + 256) > MOST_SCANNED_BYTES) {
    scans.clear();
    scannedBytes = text.length;
  }
  const scanned = await scan(text, false);
  if (scannedBytes <= MOST_SCANNED_BYTES) scans.set(digest, scanned);
  return scanned;
}

/** @param {SourceFile} file */
async function examine(file) {
  if (file.digest) return;
  const { bytes } = file;
  const isSmall = bytes.length <= BYTES_IN_ONE_STEP;
  await (isSmall ? shareLoop() : nextTurn());
  file.digest = isSmall ? digestOf(bytes) : (await hashInSteps([bytes])).digest('hex');
  file.text = bytes.toString('latin1');
  file.scan = await scanOnce(file.text, file.digest);
}

/** @param {Directive} directive */
const namesFile = ({ kind }) => kind === 'include' || kind === 'test';

class Search {
  /** @type {SourceFile[]} */
  files = [];
  /** By place. @type {Map<string, Choice['found']>} */
  #known = new Map();
  /** @type {Map<string, string>} */
  #realFolders = new Map();

  /** @param {string[]} folders @param {Map<string, string>} embedded */
  constructor(folders, embedded) {
    this.folders = folders;
    this.embedded = embedded;
  }

  /** @param {string} name @param {Buffer} whole @param {string} [folder] */
  add(name, whole, folder, foundIn = -1) {
    // Compilers take a byte-order mark only at the very start, where a `#line` will be.
    const bytes = whole.subarray(whole.subarray(0, 3).equals(BYTE_ORDER_MARK) ? 3 : 0);
    const unexamined = { text: '', digest: '', scan: { directives: [] } };
    const file = {
      index: this.files.length,
      name,
      bytes,
      folder,
      foundIn,
      choices: new Map(),
      ...unexamined,
    };
    this.files.push(file);
    return file;
  }

  /**
   * A link is followed once, so that switching it cannot mix two trees.
   * @param {string} folder
   */
  #real(folder) {
    let real = this.#realFolders.get(folder);
    try {
      real ??= fs.realpathSync.native(folder);
    } catch {
      real = folder;
    }
    this.#realFolders.set(folder, real);
    return real;
  }

  /** @param {string} place @param {() => Choice['found']} read */
  #once(place, read) {
    if (this.files.length > MOST_FILES && !this.#known.has(place))
      return new Error(`it has over ${MOST_FILES} headers`);
    if (!this.#known.has(place)) this.#known.set(place, read());
    return this.#known.get(place);
  }

  /** @param {string} name */
  #embedded(name) {
    const text = this.embedded.get(name);
    return text === undefined ? text : this.#once(name, () => this.add(name, Buffer.from(text)));
  }

  /** @param {string} base @param {string} relative @param {string} name @param {number} foundIn */
  #onDisk(base, relative, name, foundIn) {
    // The system resolves `..` through links, so the path is not tidied first.
    const file = base ? `${this.#real(base)}${path.sep}${relative}` : relative;
    const folder = this.#real(path.dirname(file));
    const place = `${folder}${path.sep}${path.basename(file)}`;
    return this.#once(place, () => {
      const bytes = readIfPresent(place);
      if (!Buffer.isBuffer(bytes)) return bytes;
      const add = () => Object.assign(this.add(name, bytes, folder, foundIn), { path: place });
      // With `#pragma once`, a file must stay one file however it is reached.
      const isOnce = bytes.includes('once') && /pragma\W+once/i.test(bytes.toString('latin1'));
      return isOnce ? this.#once(`once ${this.#real(place)}`, add) : add();
    });
  }

  /** @param {SourceFile} from @param {HeaderName} header @param {boolean} isNext */
  find(from, { name: bytes, angled }, isNext) {
    const relative = decoded(bytes);
    if (path.isAbsolute(relative)) return this.#onDisk('', relative, relative, -1);
    const name = path.posix.normalize(relative);
    const isHeader = from.index > 1;
    /** @type {Choice['found']} */
    let found;
    if (isHeader && !angled && !isNext) {
      const beside = path.posix.join(path.posix.dirname(from.name), relative);
      found = from.folder
        ? this.#onDisk(from.folder, relative, beside, from.foundIn)
        : this.#embedded(beside);
    }
    if (!(isNext && isHeader)) found ??= this.#embedded(name);
    for (let at = isNext ? from.foundIn + 1 : 0; !found && at < this.folders.length; at++) {
      found = this.#onDisk(this.folders[at], relative, name, at);
    }
    return found;
  }
}

/** @param {Map<string, string[]>} definitions @param {Scan} scanned */
function addDefinitions(definitions, { directives }) {
  for (const { kind, operand } of directives) {
    if (kind !== 'define') continue;
    const [name, definition] = splitDefinition(operand);
    const known = definitions.get(name) ?? [];
    if (!known.includes(definition)) definitions.set(name, [...known, definition]);
  }
}

/** @param {string} operand Of a `#define`. */
export function splitDefinition(operand) {
  const [name] = /^[\w$]*/.exec(operand) ?? [''];
  return [name, operand.slice(name.length)];
}

/**
 * Follows the includes that macros name, until the headers that they reach define nothing new.
 * @param {Search} search @param {Map<string, string[]>} definitions
 */
async function followMacros(search, definitions) {
  for (let done = 0; done < search.files.length;) {
    for (; done < search.files.length; done++) {
      const file = search.files[done];
      await examine(file);
      for (const directive of file.scan.directives) followName(search, file, directive);
      file.scan = await scan(file.text, true);
      addDefinitions(definitions, file.scan);
    }
    /** @type {Map<string, ReturnType<typeof namesOf>>} */
    const names = new Map();
    for (const file of search.files.slice(0, done)) {
      for (const { operand, keyword, start } of file.scan.directives.filter(isNamedByMacro)) {
        await shareLoop();
        const options = names.get(operand) ?? namesOf(operand, definitions);
        names.set(operand, options);
        const isNext = keyword.endsWith('_next');
        file.choices.set(
          start,
          options.map((one) => ({ ...one, found: search.find(file, one.header, isNext) })),
        );
      }
    }
  }
}

/** @param {Directive} directive */
const isNamedByMacro = (directive) => namesFile(directive) && !headerNameIn(directive.operand);

/** @param {Search} search @param {SourceFile} file @param {Directive} directive */
function followName(search, file, directive) {
  const header = namesFile(directive) && headerNameIn(directive.operand);
  if (!header || file.choices.has(directive.start)) return;
  const found = search.find(file, header, directive.keyword.endsWith('_next'));
  file.choices.set(directive.start, [{ header, assumptions: [], found }]);
}

/**
 * @param {Pick<SourceBuild, 'request' | 'source' | 'headers'> & { devices: readonly { vendor:
 *   Vendor }[] }} build
 * @returns {Promise<Sources>}
 */
export async function readSources({ devices, request, source, headers = [] }) {
  const surroundings = surroundingsOf(request, devices[0].vendor);
  const own = source.folder ? [source.folder] : [];
  const folders = [...new Set([...own, ...request.includeDirs, ...surroundings.includeDirs])];
  const search = new Search(folders, new Map(headers));
  // The order of defines means nothing, except between two of one name.
  const defines = request.defines.toSorted(({ name: a }, { name: b }) => +(a > b) - +(a < b));
  search.add('defines', Buffer.from(defines.map(({ line }) => line).join('')));
  search.add(source.name, source.bytes, source.folder);
  for (const file of search.files) {
    await examine(file);
    for (const directive of file.scan.directives) {
      await shareLoop();
      followName(search, file, directive);
    }
  }

  const { files } = search;
  const options = await scan(surroundings.defines, true);
  /** @type {Map<string, string[]>} */
  const definitions = new Map();
  addDefinitions(definitions, options);
  // Drivers differ in which of two options for one macro wins.
  for (const [name, all] of definitions) if (all.length > 1) definitions.delete(name);
  const predefined = new Set(definitions.keys());
  const usesMacros = files.some((file) => file.scan.directives.some(isNamedByMacro));
  if (usesMacros) await followMacros(search, definitions);

  const prints = files.some(({ bytes }) => bytes.includes('printf'));
  if (prints || surroundings.defines.includes('printf')) expectPrintf();

  const scanned = [{ name: 'an option', scan: options }, ...files];
  const timed = scanned.find((file) => file.scan.clock);
  const obscure = scanned.find((file) => file.scan.whyUnfollowed);
  const restores = usesMacros ? files.find(({ text }) => text.includes('pop_macro')) : undefined;
  return {
    ...{ files, folders, definitions, predefined },
    clock: timed && `${timed.name} uses ${timed.scan.clock}`,
    whyUnfollowed:
      surroundings.whyUnfollowed ??
      (obscure && `${obscure.name} ${obscure.scan.whyUnfollowed}, which may hide an include`) ??
      (restores && `${restores.name} uses pop_macro, and a macro names an include`),
  };
}
