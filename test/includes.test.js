import fs from 'node:fs';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import { scan } from '../lib/compile/directives.js';
import { namesOf } from '../lib/compile/macros.js';
import { mounting, STORE } from './support/containers.js';
import { inChild, tempFolder } from './support/processes.js';
import { isRemote, isWindows, skipUnless, useShared } from './support/shared.js';
import { assert, intsFrom, rejects } from './support/tools.js';

/** A kernel that stores each of the expressions. */
const listing = (...values) => `kernel void store(global int *x) {
  int each[] = {${values.join(', ')}};
  for (int i = 0; i < ${values.length}; i++) x[i] = each[i];
}\n`;

describe('includes', () => {
  const t = useShared();
  const build = (files, options) => t.context.buildFile(join(tempFolder(files), 'k.cl'), options);

  it('follow guards, cycles, repeats, recursion, include_next and __has_include', async () => {
    const diamonds = Array.from({ length: 40 }, (_, i) => [
      `d${i}.h`,
      `#ifndef D${i}\n#define D${i}\n#include "d${(i + 1) % 40}.h"\n#include "d${(i + 2) % 40}.h"\n#endif`,
    ]);
    const folder = tempFolder({
      ...Object.fromEntries(diamonds),
      'once.h': '#pragma once\nconstant int once = 1;',
      'item.h': '+ ITEM',
      'deep.h': '#if __COUNTER__ < 3\n+ 1\n#include "deep.h"\n#endif',
      'sub/place.h':
        '\n\nconstant int line = __LINE__, name = sizeof __FILE__;\n#include "../once.h"',
      'first/next.h': '#include_next <next.h>\n#define FIRST 6',
      'second/next.h': '#define SECOND 7',
      'k.cl': `#include "d0.h"\n#include "once.h"\n#include "alias.h"\n#include "sub/place.h"
#include <next.h>
#if defined(__has_include) && __has_include("once.h") && !__has_include(<none.h>)
#define HAS 8
#endif
#ifdef __cplusplus
#include <vector>
#endif
constant int items = 0
#define ITEM 10
#include "item.h"
#undef ITEM
#define ITEM 20
#include "item.h"
, depth = 0
#include \\
  "deep.h" /* a
*/
, here = __LINE__;
${listing('once', 'items', 'depth', 'line', 'name', 'FIRST', 'SECOND', 'HAS', 'here')}`,
    });
    // Wine makes no symbolic links.
    if (isWindows) fs.writeFileSync(join(folder, 'alias.h'), '#include "once.h"');
    else fs.symlinkSync('once.h', join(folder, 'alias.h'));
    const includeDirs = [join(folder, 'first'), join(folder, 'second')];
    const program = await t.context.buildFile(join(folder, 'k.cl'), { includeDirs });
    assert.deepEqual(await intsFrom(program, 'store', 9), [1, 30, 3, 3, 12, 6, 7, 8, 22]);
  });

  it('follow macros, whichever of their definitions is in force', async () => {
    const folder = tempFolder({
      ...Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`parts/p${n}.h`, `${n},`])),
      'later.h': '#define LATER <parts/p4.h>',
    });
    const source = `#include FIRST
constant int parts[] = {
#include STR(ROOT/parts/p1.h)
#ifdef __OPENCL_VERSION__
#define N 2
#else
#define N 3
#endif
#include STR(parts/JOIN(p, N).h)
#undef N
#define N 3
#include STR(parts/JOIN(p, N).h)
#include LATER
#if __has_include(LAST)
#include LAST
#endif
};
kernel void store(global int *x) { for (int i = 0; i < 5; i++) x[i] = parts[i]; }`;
    const options = {
      includeDirs: folder,
      options: `-D ROOT=${folder} -DQUOTE(x)=#x -DSTR(x)=QUOTE(x)`,
      defines: {
        FIRST: '"later.h"',
        LAST: '"parts/p5.h"',
        'PASTE(a,b)': 'a##b',
        'JOIN(a,b)': 'PASTE(a,b)',
      },
    };
    const input = [source, options];
    const env = mounting(tempFolder());
    const start = async ({ cl, intsFrom }, given) => {
      const program = await (await cl.createContext()).build(...given);
      return [program.origin, ...(await intsFrom(program, 'store', 5))];
    };
    assert.deepEqual(await inChild(start, { input, env }), ['source', 1, 2, 3, 4, 5]);
    assert.deepEqual(await inChild(start, { input, env }), ['cache', 1, 2, 3, 4, 5]);
    fs.writeFileSync(join(folder, 'parts/p4.h'), '9,');
    assert.deepEqual(await inChild(start, { input, env }), ['source', 1, 2, 3, 9, 5]);
  });

  it('never come from the working folder or the temporary one', async () => {
    const stray = '#define VALUE 666';
    const cwd = tempFolder({
      'value.h': stray,
      'only.h': stray,
      'app/config.h': '#include <value.h>',
      'app/src/cl/value.h': '#define VALUE 1',
      'app/src/cl/k.cl': `#if __has_include("only.h")\n#error\n#endif\n#include "../../config.h"\n${STORE}`,
    });
    const env = { ...mounting(tempFolder()), TMPDIR: tempFolder({ 'config.h': stray }) };
    const [value, ...messages] = await inChild(
      async ({ cl, intsFrom }) => {
        const context = await cl.createContext();
        const refusals = ['"only.h"', '<only.h>', 'NAME', '"../../config.h"'].map((name) =>
          context.build(`#define NAME "only.h"\n#include ${name}`).catch(({ log }) => log),
        );
        const program = await context.buildFile('app/src/cl/k.cl');
        return [...(await intsFrom(program, 'store')), ...(await Promise.all(refusals))];
      },
      { cwd, env },
    );
    assert.equal(value, 1);
    for (const log of messages) assert.match(log, /source:2:.*(only|config)\.h' file not found/);
    assert.match(messages[0], /The working folder has only\.h, but .* includeDirs/);
  });

  it('are left to the compiler where only it can be sure of them', async function () {
    skipUnless(this, !isRemote(t.context));
    const numbered = Object.fromEntries([1, 2].map((n) => [`p${n}.h`, `#define VALUE ${n}`]));
    const tools = `#define Q(x) #x\n#define STR(x) Q(x)\n#define P(a, b) a##b\n#define CAT(a, b) P(a, b)\n`;
    const cases = [
      [
        '#define THIRD(a, b, c, d, ...) d\n#define COUNT(...) THIRD(0, ##__VA_ARGS__, 2, 1, 0)\n#include STR(CAT(p, COUNT(u, v)).h)',
      ],
      [
        '#define N 2\n#pragma push_macro("N")\n#undef N\n#define N 1\n#pragma pop_macro("N")\n#include STR(CAT(p, N).h)',
      ],
      ['#warning see kernels/*.cl\n#include "p2.h"'],
      ['#define HAS(x) __has_include(x)\n#if HAS("p2.h")\n#include "p2.h"\n#endif'],
      [
        '#include "sub/once.h"\n#include "sub/a.h"',
        {
          'sub/once.h': '#pragma once\nconstant int two = 2;',
          'sub/a.h': '#include STR(CAT(p, __ENDIAN_LITTLE__).h)',
          'sub/p1.h': '#include "once.h"\n#define VALUE two',
        },
      ],
    ];
    for (const [text, more] of cases) {
      const program = await build({ ...numbered, ...more, 'k.cl': `${tools}${text}\n${STORE}` });
      assert.deepEqual(await intsFrom(program, 'store'), [2], text);
    }

    const cwd = tempFolder({
      'p1.h': '',
      'cl/p1.h': '',
      'cl/a.h': '#include <p1.h>',
      'cl/k.cl': '#include "a.h"\n#warning /*\n#include "a.h"',
    });
    const message = await inChild(
      async ({ cl }) => (await cl.createContext()).buildFile('cl/k.cl').catch(String),
      { cwd },
    );
    assert.match(
      message,
      /^TypeError: a\.h includes p1\.h, and the compiler might take the one in the working folder/,
    );
  });

  it("keep the caller's names and lines in messages", async () => {
    const files = {
      'k.cl': '\n#include NAME',
      'sub/a.h': '#include "b.h"',
      'sub/b.h': '\n\nint f() { return oops; }',
    };
    const error = await build(files, { defines: { NAME: '"sub/a.h"' } }).catch(
      (failure) => failure,
    );
    assert.match(error.log, /sub\/b\.h:3:\d+.*oops/);
    assert.doesNotMatch(error.log, /opencl.napi/);
    const wide = { 'k.cl': '#include "w.h"', 'w.h': Buffer.from('\uFEFFint a;', 'utf16le') };
    await rejects(build(wide), 'CL_BUILD_PROGRAM_FAILURE', /w\.h:1:.*UTF-16/);
  });

  it('reach the compiler byte for byte', async () => {
    const program = await build({
      'k.cl': Buffer.from(
        `#include "h.h"\n${listing('(uchar)"\xe9"[0]', 'sizeof TEXT')}`,
        'latin1',
      ),
      'h.h': Buffer.from('#define TEXT "caf\xe9"', 'latin1'),
    });
    assert.deepEqual(await intsFrom(program, 'store', 2), [0xe9, 5]);
  });

  it('are found however they are written, and whatever surrounds them', async () => {
    const gap = fc
      .array(fc.constantFrom(' ', '\t', '/* a */', '/*\n#include "no.h"\n*/', '/***/'), {
        maxLength: 2,
      })
      .map((parts) => parts.join(''));
    const name = fc.stringMatching(/^[a-z]{1,4}(\/\/?[a-z ']{1,4})?\.h$/);
    const include = fc
      .tuple(
        gap,
        fc.constantFrom('#', '%:', '\xc2\xa0#\xc2\xa0'),
        gap,
        gap,
        name,
        fc.boolean(),
        fc.constantFrom('', ' // "x.h"', ' /* y */'),
      )
      .map(([a, hash, b, c, file, angled, rest]) => {
        const operand = angled ? `<${file}>` : `"${file}"`;
        return { operand, text: `${a}${hash}${b}include${c}${operand}${rest}` };
      });
    const other = fc
      .constantFrom(
        '// #include "no.h"',
        'char *s = "/*";',
        'char *s = "\\"#include <no.h>";',
        "char c = '\"';",
        "#error it's",
        '#define S(include) #include',
        'a = b /* " */ / c;',
        '',
      )
      .map((text) => ({ text }));
    const file = fc.tuple(
      fc.array(fc.oneof(include, other)),
      fc.constantFrom('\n', '\r\n', '\r'),
      fc.array(fc.nat(), { maxLength: 4 }),
    );

    const property = fc.asyncProperty(
      file,
      fc.constantFrom(1, 20, 1e6),
      async ([lines, newline, splits], step) => {
        const characters = [...lines.map(({ text }) => text).join('\n')];
        for (const at of splits.map((split) => split % (characters.length + 1)))
          characters[at] = `\\\n${characters[at] ?? ''}`;
        const text = characters.join('').replaceAll('\n', newline);
        const { directives } = await scan(text, false, step);
        assert.deepEqual(
          directives.map(({ operand }) => operand),
          lines.flatMap((line) => line.operand ?? []),
        );
        for (const { start, end } of directives)
          assert.match(text.slice(start, end), /^[#%][^]*[">]$/);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 3000 });
  });

  it('are found after a literal of 10 MB', async () => {
    const { directives } = await scan(
      `char s[] = "${'\\x00'.repeat(2.5e6)}";\n#include "a.h"`,
      false,
    );
    assert.deepEqual(
      directives.map(({ operand }) => operand),
      ['"a.h"'],
    );
  });

  it("are named by macros as the C compiler's preprocessor names them", () => {
    const FIXED = {
      Q: '(...) #__VA_ARGS__',
      S: '(...) Q(__VA_ARGS__)',
      P: '(x, y) x##y',
    };
    const { term } = fc.letrec((tie) => ({
      word: fc.constantFrom('a', 'b1', 'A', 'B', 'F', 'G'),
      term: fc.oneof(
        { maxDepth: 3 },
        tie('word'),
        fc
          .tuple(tie('term'), fc.constantFrom('/', '.', '-'), tie('term'))
          .map((all) => all.join('')),
        fc.tuple(fc.constantFrom('F', 'G'), tie('term')).map(([name, x]) => `${name}(${x})`),
        fc
          .tuple(fc.constantFrom('A', 'b', 'F', ''), fc.constantFrom('A', '1', 'c'))
          .map((pair) => `P(${pair})`),
      ),
    }));
    const samples = fc.sample(fc.array(term, { minLength: 5, maxLength: 5 }), {
      seed: 1,
      numRuns: 300,
    });
    const cases = samples.map(([A, B, F, G, operand]) => ({
      macros: { ...FIXED, A: ` ${A}`, B: ` ${B}`, F: `(a) ${F}`, G: `(b1) ${G}` },
      operand: `S(${operand})`,
    }));
    const input = cases.map(({ macros, operand }) => {
      const defines = Object.entries(macros).map(
        ([name, rest]) => `#undef ${name}\n#define ${name}${rest}\n`,
      );
      return `${defines.join('')}${operand}\n`;
    });
    const env = { ...process.env, LD_PRELOAD: '' };
    const expected = execFileSync('cc', ['-E', '-P', '-'], {
      input: input.join(''),
      encoding: 'utf8',
      env,
    });
    const names = cases.map(({ macros, operand }) => {
      const definitions = new Map(Object.entries(macros).map(([name, rest]) => [name, [rest]]));
      return namesOf(operand, definitions)[0].header.name;
    });
    assert.deepEqual(
      names,
      expected
        .trim()
        .split(/\n+/)
        .map((line) => line.slice(1, -1)),
    );
  });
});
