// Builds the service's image without a registry of images.
import fs from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/run.js';
import { needCondaPackage, needPackages } from '../../scripts/system-packages.js';
import { run } from './host.js';

const DOCKERFILE = 'examples/service/Dockerfile';
const linesOf = (command) => run(command).trim().split('\n');

/** The flags that keep buildah's and podman's images in a folder. */
export const storageIn = (folder) => [`--root=${folder}/images`, `--runroot=${folder}/run`];

/** The host's release of its distribution, from the host's mirrors. */
function bootstrap(base) {
  const [release] = linesOf(['sh', '-c', '. /etc/os-release && echo $VERSION_CODENAME']);
  const format = 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)';
  const sources = linesOf(['apt-get', 'indextargets', '--no-release-info', '--format', format]);
  const isOwn = new RegExp(` ${release}(-updates|-security)? (main|universe)$`);
  const settings = linesOf(['apt-config', 'dump']).filter((line) =>
    /^Acquire::(https?::|Check-)/.test(line),
  );
  run([
    ...['mmdebstrap', '--variant=apt', ...settings.map((line) => `--aptopt=${line}`)],
    ...[release, base, ...new Set(sources.filter((line) => isOwn.test(line)))],
  ]);
}

/** What Node's own image adds: Node, npm and a user. This npm is set up as the host's is. */
function addNode(base, version) {
  run(['cp', '-a', `${needCondaPackage(`nodejs=${version}`)}/.`, join(base, 'opt/node')]);
  for (const name of ['node', 'npm'])
    fs.symlinkSync(`/opt/node/bin/${name}`, join(base, 'usr/local/bin', name));
  run(['chroot', base, 'useradd', '--uid=1000', '--create-home', 'node']);

  const setting = (name) => linesOf(['npm', 'config', 'get', name])[0].replace(/^null$/, '');
  const npmrc = [`registry=${setting('registry')}`];
  const certificates = setting('cafile') || process.env.NODE_EXTRA_CA_CERTS;
  if (certificates) {
    fs.copyFileSync(certificates, join(base, 'root/npm.pem'));
    npmrc.push('cafile=/root/npm.pem');
  }
  fs.writeFileSync(join(base, 'root/.npmrc'), npmrc.join('\n'));
}

/** Builds the Dockerfile as it is, over a stand-in that has the name of its base. */
export function buildImage(folder, name) {
  needPackages('buildah', 'mmdebstrap');
  const env = { ...process.env, TMPDIR: folder };
  const buildah = (...args) => run(['buildah', ...storageIn(folder), ...args], { env }).trim();
  const dockerfile = fs.readFileSync(join(root, DOCKERFILE), 'utf8');
  const [, baseName, version] = /^FROM (node:(\d+)\S*)/m.exec(dockerfile);

  const base = join(folder, 'base');
  bootstrap(base);
  addNode(base, version);
  const container = buildah('from', 'scratch');
  buildah('add', container, base, '/');
  buildah('commit', '--rm', container, baseName);

  const context = join(folder, 'context');
  for (const path of ['.dockerignore', 'examples'])
    fs.cpSync(join(root, path), join(context, path), { recursive: true });
  run(['npm', 'pack', '--pack-destination', context], { cwd: root });
  buildah(
    ...['build', '--pull-never', '--isolation=chroot'],
    ...['-f', join(context, DOCKERFILE), '-t', name, context],
  );
}
