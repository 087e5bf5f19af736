// Installs what work on this project needs. Nothing that a dependent package runs comes here.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { adviceFor, root, run, succeeds } from './run.js';

const needsSudo = () => process.getuid() !== 0;

/** @param {string[]} args */
function runApt(args) {
  const apt = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', ...args];
  const [command, ...rest] = needsSudo() ? ['sudo', ...apt] : apt;
  run(command, rest, { stdio: ['inherit', 2, 2] });
}

/** @param {[what: string, debianPackage: string][]} missing */
export function installWithApt(missing) {
  if (missing.length === 0) return;
  if (!succeeds('apt-get', ['--version'])) {
    console.error(adviceFor(missing));
    process.exit(1);
  }
  const names = missing.map(([, name]) => name);
  console.error(
    `Installing ${missing.map(([what]) => what).join(', ')}: ${needsSudo() ? 'sudo ' : ''}apt-get install ${names.join(' ')}`,
  );
  if (needsSudo() && !succeeds('sudo', ['--version'])) {
    console.error(`That needs root, and there is no sudo. ${adviceFor(missing)}`);
    process.exit(1);
  }
  runApt(['update', '-qq']);
  runApt(['install', '-y', '-qq', '--no-install-recommends', ...names]);
}

/** Installs those of Debian's packages that are not there yet. */
export function needPackages(...names) {
  const isInstalled = (name) =>
    succeeds('sh', ['-c', 'dpkg -s "$0" | grep -q "ok installed"', name]);
  installWithApt(names.filter((name) => !isInstalled(name)).map((name) => [name, name]));
}

/**
 * The files of a Debian package, under .tools/. Only what it depends on is installed.
 * @param {string} name
 */
export function needUnpacked(name) {
  const folder = join(root, '.tools', name);
  if (existsSync(join(folder, 'usr'))) return folder;
  runApt(['update', '-qq']);
  const depends = execFileSync('apt-cache', ['depends', name], { encoding: 'utf8' });
  needPackages(...(depends.match(/(?<=^ {2}Depends: )\w\S+/gm) ?? []));
  mkdirSync(folder, { recursive: true });
  run('apt-get', ['download', '-qq', name], { cwd: folder });
  const archive = readdirSync(folder).find((file) => file.endsWith('.deb'));
  run('dpkg', ['-x', archive, '.'], { cwd: folder });
  return folder;
}

/** @param {string} name @param {string[]} args For `micromamba create`, with the spec first. */
function needEnvironment(name, args) {
  const [spec] = args;
  const prefix = join(root, '.tools', name.replace('=', '-'));
  if (existsSync(join(prefix, 'conda-meta/history'))) return prefix;
  if (!succeeds('micromamba', ['--version'])) {
    console.error(`Installing ${spec} from conda-forge needs micromamba on the PATH.`);
    process.exit(1);
  }
  console.error(`Installing ${spec} from conda-forge into ${prefix}`);
  run('micromamba', ['create', '-q', '-y', '-p', prefix, '-c', 'conda-forge', ...args], {
    stdio: ['ignore', 2, 2],
  });
  return prefix;
}

/** The folder of a conda-forge environment under .tools/, which is made on first use. */
export const needCondaPackage = (spec, ...more) => needEnvironment(spec, [spec, ...more]);

/** @param {string} platform Another than this machine's. @param {string} spec */
export const needCondaPackageFor = (platform, spec) =>
  needEnvironment(`${spec}-${platform}`, [spec, '--platform', platform]);
