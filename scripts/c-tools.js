// Formats and checks the C: `format`, `lint`, or `commands` for compile_commands.json.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { C_FLAGS, filesIn, root, run } from './run.js';
import { needPackages } from './system-packages.js';

const allFiles = ['src', 'test', 'bench'].flatMap((folder) => filesIn(folder, /\.[ch]$/));
const compiledHere = allFiles.filter((name) => name.endsWith('.c') && !name.includes('os_windows'));

function writeCommands() {
  const commands = compiledHere.map((file) => ({
    directory: root,
    file,
    arguments: ['cc', ...C_FLAGS, '-c', file],
  }));
  writeFileSync(join(root, 'compile_commands.json'), JSON.stringify(commands, null, 2));
}

// From the top down. A folder includes only from those after it.
const LAYERS = ['commands', 'objects', 'cache', 'schedule', 'memory', 'bind', 'process'];

function checkIncludes() {
  for (const file of filesIn('src', /\/.*\.[ch]$/)) {
    const text = readFileSync(join(root, file), 'utf8');
    for (const [line, folder] of text.matchAll(/^#include "\.\.\/(\w+).*/gm)) {
      if (LAYERS.indexOf(folder) > LAYERS.indexOf(file.split('/')[1])) continue;
      console.error(`${file}: ${line} runs upwards. See docs/architecture.md`);
      process.exitCode = 1;
    }
  }
}

const ACTIONS = {
  commands: writeCommands,
  format() {
    needPackages('clang-format');
    run('clang-format', ['-i', ...allFiles]);
  },
  lint() {
    needPackages('clang-format', 'clang-tidy');
    run('clang-format', ['--dry-run', '--Werror', ...allFiles]);
    checkIncludes();
    writeCommands();
    run('clang-tidy', ['--quiet', ...compiledHere], { stdio: ['ignore', 'inherit', 'ignore'] });
  },
};

ACTIONS[process.argv[2]]();
