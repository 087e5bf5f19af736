// The example service's manifest on a real API server, and its image run as the manifest asks.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PNG } from 'pngjs';
import { root, succeeds } from '../../scripts/run.js';
import { needPackages } from '../../scripts/system-packages.js';
import { startCluster } from './cluster.js';
import { privateNetwork, run, serve } from './host.js';
import { buildImage } from './image.js';
import { createPod } from './pod.js';

const manifest = fs.readFileSync(join(root, 'examples/service/kubernetes.yaml'), 'utf8');
const picture = fs.readFileSync(join(root, 'examples/speckled.png'));
const isPrivileged = succeeds('unshare', ['--net', '--mount', 'true']);

(isPrivileged ? describe : describe.skip)('the deployment files', () => {
  let scratch, network, cluster, template;

  const apply = (text, ...flags) =>
    cluster.kubectl(['apply', '--validate=strict', '--filename=-', ...flags], text);
  const stored = (name) => JSON.parse(cluster.kubectl(['get', name, '--output=json']));

  before(async () => {
    needPackages('iproute2', 'curl');
    scratch = fs.mkdtempSync(join(tmpdir(), 'opencl-napi-'));
    network = await privateNetwork();
    cluster = await startCluster(scratch, network);
    apply(manifest, '--warnings-as-errors');
    template = stored('deployment/edge-service').spec.template;
  });
  after(async () => {
    await cluster?.stop();
    network?.close();
    if (scratch) fs.rmSync(scratch, { recursive: true, force: true });
  });

  describe('on an API server', () => {
    it('ask for a volume that only the init container can write', () => {
      const { securityContext, volumes, initContainers, containers } = template.spec;
      const { name, persistentVolumeClaim } = volumes.find((one) => one.persistentVolumeClaim);
      const isReadOnly = ({ volumeMounts }) =>
        volumeMounts.find((mount) => mount.name === name).readOnly ?? false;
      assert.deepEqual(stored(`pvc/${persistentVolumeClaim.claimName}`).spec.accessModes, [
        'ReadWriteMany',
      ]);
      assert.equal(securityContext.fsGroup, 1000);
      assert.deepEqual([...initContainers, ...containers].map(isReadOnly), [false, true]);
    });

    it('use an image that is already on the node', () => {
      const { initContainers, containers } = template.spec;
      assert.deepEqual(
        [...initContainers, ...containers].map(({ imagePullPolicy }) => imagePullPolicy),
        ['IfNotPresent', 'IfNotPresent'],
      );
    });

    it("lead the Service to the server's port", () => {
      const { selector, ports } = stored('service/edge-service').spec;
      assert.deepEqual(selector, template.metadata.labels);
      assert.equal(ports[0].targetPort, template.spec.containers[0].ports[0].containerPort);
    });

    it('are refused with a misspelt field', () => {
      assert.throws(
        () => apply(manifest.replace('fsGroup:', 'fsGruop:'), '--dry-run=server'),
        /unknown field "spec.template.spec.securityContext.fsGruop"/,
      );
    });

    it('make pods that pass the restricted security level', () => {
      const level = 'pod-security.kubernetes.io/enforce=restricted';
      cluster.kubectl(['label', 'namespace', 'default', level]);
      const admit = (spec) =>
        apply(
          JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'edges' }, spec }),
          '--dry-run=server',
        );
      assert.match(admit(template.spec), /pod\/edges created/);
      assert.throws(() => admit({ ...template.spec, securityContext: {} }), /violates PodSecurity/);
    });
  });

  describe('in containers', () => {
    let pod;

    const warm = () => run(pod.commandFor(template.spec.initContainers[0]));
    const server = () => template.spec.containers[0];
    function ask(path, flags = [], input) {
      const url = `http://127.0.0.1:${server().ports[0].containerPort}${path}`;
      const curl = ['curl', '--silent', '--fail', '--noproxy', '*', '--max-time', '60'];
      return run(network.inside(...curl, ...flags, url), { input, encoding: null });
    }
    const startServer = () =>
      serve(pod.commandFor(server()), () => ask(server().readinessProbe.httpGet.path));

    before(() => buildImage(scratch, server().image));
    afterEach(() => pod?.remove());

    it('serve from a warmed, read-only volume as a user who is not root', async () => {
      const claims = {};
      pod = createPod(scratch, network, template.spec, claims);
      assert.match(warm(), /came from source/);

      // Another pod, so that nothing but the claim carries over.
      pod = createPod(scratch, network, template.spec, claims);
      const stop = await startServer();
      assert.equal(JSON.parse(ask('/health')).origin, 'cache');

      const output = join(scratch, 'edges.png');
      const post = ['--data-binary', '@-', '--output', output, '--write-out', '%{http_code}'];
      assert.equal(String(ask('/edges', post, picture)), '200');
      const [given, edges] = [picture, fs.readFileSync(output)].map((png) => PNG.sync.read(png));
      assert.deepEqual([edges.width, edges.height], [given.width, given.height]);
      assert.ok(new Set(edges.data).size > 2);

      const status = pod.exec(server(), 'cat', '/proc/1/status');
      for (const line of [/^Uid:\t1000\t/m, /^CapBnd:\t0+$/m, /^NoNewPrivs:\t1/m, /^Seccomp:\t2/m])
        assert.match(status, line);
      for (const path of ['/cache/file', '/home/node/file'])
        assert.throws(() => pod.exec(server(), 'touch', path), /Read-only file system/);
      assert.equal(await stop(), 0);
      assert.match(warm(), /came from cache/);
    });

    it('compile in every pod without fsGroup', async () => {
      const securityContext = { ...template.spec.securityContext, fsGroup: undefined };
      pod = createPod(scratch, network, { ...template.spec, securityContext });
      warm();
      await startServer();
      assert.equal(JSON.parse(ask('/health')).origin, 'source');
    });
  });
});
