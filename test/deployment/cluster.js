// A Kubernetes API server with no nodes: it checks and stores objects, and runs none.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { needCondaPackage } from '../../scripts/system-packages.js';
import { run, serve } from './host.js';

export async function startCluster(folder, network) {
  const prefix = needCondaPackage('kubernetes-server=1.34', 'kubernetes-client=1.34', 'etcd');
  const tool = (name, ...args) => network.inside(join(prefix, 'bin', name), ...args);
  const file = (name) => join(folder, name);

  const token = randomUUID();
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(file('tokens.csv'), `${token},admin,admin,system:masters\n`);
  writeFileSync(file('accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  writeFileSync(file('kubeconfig'), '');

  const kubectl = (args, input) =>
    run(
      tool(
        'kubectl',
        ...[`--kubeconfig=${file('kubeconfig')}`, `--cache-dir=${file('kubectl')}`],
        ...['--server=https://127.0.0.1:6443', `--certificate-authority=${file('apiserver.crt')}`],
        ...[`--token=${token}`, ...args],
      ),
      { input },
    );

  const stopEtcd = await serve(tool('etcd', `--data-dir=${file('etcd')}`), () =>
    run(tool('etcdctl', 'endpoint', 'health')),
  );
  const stopServer = await serve(
    tool(
      'kube-apiserver',
      ...['--etcd-servers=http://127.0.0.1:2379', '--service-cluster-ip-range=10.0.0.0/24'],
      ...['--bind-address=127.0.0.1', '--advertise-address=127.0.0.1'],
      // The reconciler refuses a loopback address.
      '--endpoint-reconciler-type=none',
      ...[`--cert-dir=${folder}`, `--token-auth-file=${file('tokens.csv')}`],
      '--service-account-issuer=test',
      `--service-account-key-file=${file('accounts.key')}`,
      `--service-account-signing-key-file=${file('accounts.key')}`,
    ),
    () => (kubectl(['get', '--raw=/readyz']), kubectl(['get', 'namespace', 'default'])),
  ).catch(async (error) => {
    await stopEtcd();
    throw error;
  });

  // Pods need this account, and there is no controller to make it.
  kubectl(['create', 'serviceaccount', 'default']);
  return { kubectl, stop: () => stopServer('SIGKILL').then(() => stopEtcd('SIGKILL')) };
}
