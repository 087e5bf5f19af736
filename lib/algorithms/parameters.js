// A spec's `parameters`, and a call's `args` for them.
import { checkCode, checkNames, mismatch } from './checks.js';
import { elementOf, isMemory, Operand } from './elements.js';
import { named } from './source.js';

/**
 * @import { Argument, Kernel } from '../index.js'
 * @typedef {readonly Argument[] | Record<string, Argument>} Arguments
 */

const NAME = /(?<=[\s*])[A-Za-z_]\w*(?=\s*$)/;

/** @param {string} code */
const withoutComments = (code) => code.replace(/\/\/.*|\/\*[^]*?\*\/|\s/g, ' ');

export class Parameters {
  /** @param {unknown} text @param {string} [own] A declaration of the algorithm's, which comes first. */
  constructor(text = '', own = '') {
    const plain = withoutComments(checkCode(text, 'parameters'));
    const declarations = plain.trim() ? plain.split(',') : [];
    this.names = declarations.map((declaration) => {
      const name = NAME.exec(declaration)?.[0];
      if (!name)
        throw mismatch("a declaration such as 'global float *x'", 'parameters', declaration.trim());
      return name;
    });
    const all = own ? [own, ...declarations] : declarations;
    /** @param {(declaration: string, at: number) => unknown} form */
    const list = (form) => all.map((one, at) => `, ${form(one, at)}`).join('');
    /** For a kernel, and the function that holds a user's code. */
    this.declared =
      (own && `, ${own}`) + (declarations.length ? `,${named('parameters', text)}` : '');
    // A kernel has the user's names, for errors. Functions on the way have others, which no variable hides.
    this.macros = {
      ALG_ARGUMENTS: list((one) => NAME.exec(one)),
      ALG_PASSED_PARAMETERS: list((one, at) => one.replace(NAME, `alg_${at}`)),
      ALG_PASSED: list((_, at) => `alg_${at}`),
    };
  }

  /**
   * Gives the function that puts a call's arguments in order, and finds their buffers.
   * @param {Kernel} kernel Which has them last. @param {string} code That uses them.
   */
  readerFor(kernel, code) {
    const { names } = this;
    const described = kernel.parameters?.slice(kernel.numArgs - names.length);
    const sizes = described?.map(
      ({ baseType, elementByteLength }) =>
        elementByteLength ??
        (/^(u?(char|short|int|long)|half|float|double)\d*\*$/.test(baseType ?? '')
          ? elementOf(baseType?.slice(0, -1)).size
          : undefined),
    );
    const indexed = names.filter((name) =>
      new RegExp(String.raw`(?<![\w.]|->)${name}\s*\[\s*i\s*\]`).test(withoutComments(code)),
    );
    const written = names.filter(
      (_, at) =>
        described?.[at].addressSpace === 'global' && !described[at].qualifiers.includes('const'),
    );

    return (/** @type {any} */ args = []) => {
      if (Array.isArray(args) && args.length !== names.length)
        throw new TypeError(
          `Expected ${names.length} arguments (${names.join(', ')}) but received ${args.length}`,
        );
      const missing = Array.isArray(args)
        ? undefined
        : names.find((name) => !(name in checkNames(args, names, 'argument')));
      if (missing) throw new TypeError(`Missing argument '${missing}'`);
      /** @type {Argument[]} */
      const values = Array.isArray(args) ? args : names.map((name) => args[name]);
      /** @type {Operand[]} */
      const buffers = [];
      for (const [at, value] of values.entries()) {
        if (!isMemory(value) && indexed.includes(names[at]))
          throw mismatch('a buffer', names[at], value);
        if (isMemory(value))
          buffers.push(
            new Operand(names[at], value, sizes?.[at] ?? (value.byteLength / value.length || 1)),
          );
      }
      /** @param {string[]} some */
      const among = (some) => buffers.filter(({ name }) => some.includes(name));
      return { values, buffers, indexed: among(indexed), written: among(written) };
    };
  }
}
