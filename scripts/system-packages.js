// Installs what work on this project needs. Nothing that a dependent package runs comes here.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { adviceFor, root, run, succeeds } from './run.js';

/** @param {[what: string, debianPackage: string][]} missing */
export function installWithApt(missing) {
  if (missing.length === 0) return;
  if (!succeeds('apt-get', ['--version'])) {
    console.error(adviceFor(missing));
    process.exit(1);
  }
  const names = missing.map(([, name]) => name);
  const [command, ...prefix] = [
    ...(process.getuid() === 0 ? [] : ['sudo']),
    'env',
    'DEBIAN_FRONTEND=noninteractive',
    'apt-get',
  ];
  console.error(
    `Installing ${missing.map(([what]) => what).join(', ')}: ${command === 'sudo' ? 'sudo ' : ''}apt-get install ${names.join(' ')}`,
  );
  if (command === 'sudo' && !succeeds('sudo', ['--version'])) {
    console.error(`That needs root, and there is no sudo. ${adviceFor(missing)}`);
    process.exit(1);
  }
  const toStderr = { stdio: ['inherit', 2, 2] };
  run(command, [...prefix, 'update', '-qq'], toStderr);
  run(command, [...prefix, 'install', '-y', '-qq', '--no-install-recommends', ...names], toStderr);
}

/** Installs those of Debian's packages that are not there yet. */
export function needPackages(...names) {
  const isInstalled = (name) =>
    succeeds('sh', ['-c', 'dpkg -s "$0" | grep -q "ok installed"', name]);
  installWithApt(names.filter((name) => !isInstalled(name)).map((name) => [name, name]));
}

/** The folder of a conda-forge environment under .tools/, which is made on first use. */
export function needCondaPackage(spec, ...more) {
  const prefix = join(root, '.tools', spec.replace('=', '-'));
  if (existsSync(join(prefix, 'conda-meta/history'))) return prefix;
  if (!succeeds('micromamba', ['--version'])) {
    console.error(`Installing ${spec} from conda-forge needs micromamba on the PATH.`);
    process.exit(1);
  }
  console.error(`Installing ${spec} from conda-forge into ${prefix}`);
  run('micromamba', ['create', '-q', '-y', '-p', prefix, '-c', 'conda-forge', spec, ...more], {
    stdio: ['ignore', 2, 2],
  });
  return prefix;
}
