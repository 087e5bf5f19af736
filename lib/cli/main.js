#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { UsageError } from './command.js';

/** @type {Record<string, () => Promise<{ command: import('./command.js').Command }>>} */
const COMMANDS = {
  info: () => import('./info.js'),
  compile: () => import('./compile.js'),
  cache: () => import('./cache.js'),
};

const HELP = `Usage: opencl-napi COMMAND [options]

Commands:
  info                      List the OpenCL devices, or say why there are none
  compile FILE...           Compile kernels into a cache folder or a sealed file
  cache list|verify|prune   Look after a cache folder

Each command takes --help and --json.
Exit codes: 0 for success, 1 for a failure, 2 for a wrong command line.`;

// From dist/, where this runs.
const manifest = new URL('../package.json', import.meta.url);
const [name, ...args] = process.argv.slice(2);

async function main() {
  if (name === '--help' || name === '-h') return console.log(HELP);
  if (name === '--version') return console.log(JSON.parse(readFileSync(manifest, 'utf8')).version);
  if (!Object.hasOwn(COMMANDS, name))
    throw new UsageError(name ? `Unknown command '${name}'` : 'Expected a command');

  const { command } = await COMMANDS[name]();
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: name !== 'info',
    options: {
      ...command.options,
      help: { type: 'boolean', short: 'h' },
      json: { type: 'boolean' },
    },
  });
  if (values.help) return console.log(command.help);
  const { ok, result, text } = await command.run(values, positionals);
  process.exitCode = ok ? 0 : 1;
  if (values.json) console.log(JSON.stringify({ ok, ...result }, null, 2));
  else (ok ? console.log : console.error)(text);
}

try {
  await main();
} catch (error) {
  const { message, code, log } = /** @type {Error & { code?: string, log?: string }} */ (error);
  const misused = error instanceof UsageError || code?.startsWith('ERR_PARSE_ARGS');
  process.exitCode = misused ? 2 : 1;
  const topic = Object.hasOwn(COMMANDS, name) ? `${name} ` : '';
  if (args.includes('--json'))
    console.log(JSON.stringify({ ok: false, error: { message, code, log } }, null, 2));
  else
    console.error(`opencl-napi: ${message}${misused ? `\nTry: opencl-napi ${topic}--help` : ''}`);
}
