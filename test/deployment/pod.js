// Does a kubelet's part with podman: makes a pod's volumes, and runs its containers as they ask.
import fs from 'node:fs';
import { join } from 'node:path';
import { succeeds } from '../../scripts/run.js';
import { needPackages } from '../../scripts/system-packages.js';
import { run } from './host.js';
import { storageIn } from './image.js';

/** A new claim belongs to root, and only `fsGroup` opens it to others. */
function makeVolume(folder, volume, fsGroup) {
  const path = fs.mkdtempSync(join(folder, `${volume.name}-`));
  fs.chmodSync(path, volume.emptyDir ? 0o777 : 0o755);
  if (fsGroup !== undefined) {
    fs.chownSync(path, 0, fsGroup);
    fs.chmodSync(path, fs.statSync(path).mode | 0o2070);
  }
  return path;
}

/** `claims` has the folders of claims that an earlier pod used, and gets those of new ones. */
export function createPod(folder, network, spec, claims = {}) {
  // Docker brings its own runc, and Debian's would uninstall it.
  needPackages('podman', ...(succeeds('runc', ['--version']) ? [] : ['runc']));
  const podman = [
    ...['podman', ...storageIn(folder), `--tmpdir=${folder}/podman`],
    ...['--runtime=runc', '--cgroup-manager=cgroupfs', '--events-backend=none'],
  ];
  const { runAsUser, fsGroup } = spec.securityContext;
  const volumes = {};
  for (const volume of spec.volumes) {
    const make = () => makeVolume(folder, volume, fsGroup);
    const claim = volume.persistentVolumeClaim?.claimName;
    volumes[volume.name] = claim ? (claims[claim] ??= make()) : make();
  }

  // podman applies its default seccomp profile unasked.
  const commandFor = ({ name, image, command = [], securityContext: security, volumeMounts }) => [
    ...[...podman, 'run', '--rm', `--name=${name}`, '--pull=never', `--network=ns:${network.path}`],
    ...[`--user=${runAsUser}`, ...(fsGroup === undefined ? [] : [`--group-add=${fsGroup}`])],
    ...[`--read-only=${security.readOnlyRootFilesystem}`, '--read-only-tmpfs=false'],
    // podman's own limits are more than some hosts can grant.
    ...['--ulimit=nofile=1024', '--ulimit=nproc=4096'],
    ...(security.capabilities?.drop ?? []).map((capability) => `--cap-drop=${capability}`),
    ...(security.allowPrivilegeEscalation === false ? ['--security-opt=no-new-privileges'] : []),
    ...volumeMounts.map(
      (mount) => `-v=${volumes[mount.name]}:${mount.mountPath}:${mount.readOnly ? 'ro' : 'rw'}`,
    ),
    ...[image, ...command],
  ];

  return {
    commandFor,
    exec: ({ name }, ...command) => run([...podman, 'exec', name, ...command]),
    remove: () => run([...podman, 'rm', '--all', '--force', '--time=0']),
  };
}
