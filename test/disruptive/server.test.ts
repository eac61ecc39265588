import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { issueAuthority, issueServing } from '../../certs/issue.ts';
import {
  deployment,
  eventually,
  httpRoute,
  productNamespace,
  service,
  test,
  virtualService,
} from '../support/cluster.ts';
import { runningSplit } from '../support/routes.ts';

async function readiness(product) {
  const [{ healthUrl }] = await product.replicas();
  const response = await fetch(`${healthUrl}/readyz`);
  return `${response.status} ${await response.text()}`;
}

/** Passes only if the API server trusts the server's certificate, and the server answers. */
async function admits(ns) {
  const path = `/apis/apps/v1/namespaces/${ns.name}/deployments?dryRun=All`;
  return (
    (await ns.request('POST', path, deployment('probe', 'v1'))).spec.template.metadata.labels.serviceVersion === 'v1'
  );
}

test('on SIGTERM it turns unready, hands over the Lease, goes on admitting, and exits with 0', async ({
  sandbox,
  product,
  ns,
  expect,
}) => {
  const holder = async () => (await sandbox.api.in(productNamespace).get('Lease', 'trafficsplit')).spec.holderIdentity;
  await product.launch({ flags: ['--shutdown-delay', '4s'] });
  await eventually(async () => Boolean(await holder()));
  const stopped = product.stop();
  await eventually(async () => (await readiness(product)) === '503 shutting down\n');
  expect(await admits(ns)).toBe(true);
  expect(await stopped).toEqual([{ code: 0, signal: null }]);
  expect(await holder()).toBe('');
});

test('it waits for its settings instead of assuming the defaults, and makes a deleted Secret anew', async ({
  sandbox,
  product,
  ns,
}) => {
  const ours = sandbox.api.in(productNamespace);
  await product.stop();
  await ours.delete('ConfigMap', 'trafficsplit-config');
  await ours.delete('Secret', 'trafficsplit-tls');
  const started = product.start();
  await eventually(async () => /^503 .*trafficsplit-config is missing/.test(await readiness(product)));
  await product.install();
  await started;

  await ours.delete('Secret', 'trafficsplit-tls');
  await eventually(async () => 'tls.crt' in (await ours.get('Secret', 'trafficsplit-tls')).data);
  await eventually(() => admits(ns));
});

test('a mounted certificate is served, and its replacement too, with no rights on the caBundle', async ({
  sandbox,
  product,
  ns,
  expect,
}) => {
  const folder = mkdtempSync(sandbox.workspace.path('mounted-'));
  const [certFile, keyFile] = [join(folder, 'tls.crt'), join(folder, 'tls.key')];
  const issue = async () => {
    const authority = await issueAuthority(Date.now(), 3_600_000);
    const { cert, key } = await issueServing(authority, ['127.0.0.1'], Date.now(), 3_600_000);
    writeFileSync(certFile, cert);
    writeFileSync(keyFile, key);
    const { webhooks } = await sandbox.api.get('MutatingWebhookConfiguration', 'trafficsplit');
    for (const { clientConfig } of webhooks) clientConfig.caBundle = btoa(authority.cert);
    await sandbox.api.patch('MutatingWebhookConfiguration', 'trafficsplit', { webhooks });
  };
  await product.stop();
  expect(await product.install(['--tls-secret', 'mounted'])).toContain(
    'clusterrolebinding/trafficsplit-ca-bundle deleted',
  );
  await issue();
  await product.launch({ flags: ['--tls-cert-file', certFile, '--tls-key-file', keyFile] });
  await eventually(() => admits(ns));

  await issue();
  await eventually(async () => {
    const lines = (await product.log()).split('"msg":"listening"').at(-1);
    return lines.match(/serving a certificate/g).length === 2 && admits(ns);
  });
});

test('it starts although it may not list one kind, shifts what it has adopted, and adopts the rest later', async ({
  sandbox,
  product,
  ns,
  newNamespace,
  expect,
}) => {
  await runningSplit(ns, ['v1', 'v2']);
  await product.stop();
  const { rules } = await sandbox.api.get('ClusterRole', 'trafficsplit-controller');
  const lacking = rules
    .map((rule) => ({ ...rule, resources: rule.resources.filter((plural) => plural !== 'backendtlspolicies') }))
    .filter(({ resources }) => resources.length > 0);
  await sandbox.api.patch('ClusterRole', 'trafficsplit-controller', { rules: lacking });
  await product.start();
  await eventually(() => admits(ns));

  const later = await newNamespace();
  await later.apply(service('web'), deployment('web', 'v1'), httpRoute('web', later.host));
  await ns.patch('Split', 'web', { spec: { weights: [{ version: 'v2', weight: 100 }] } });
  await ns.dividesAs({ v2: 100 });
  await later.rolledOut();
  await eventually(async () => {
    const { findings } = (await later.get('Split', 'web')).status;
    expect(findings.find(({ reason }) => reason === 'KindUnlisted').message).toMatch(
      /backendtlspolicies.* is forbidden/,
    );
  });
  expect((await later.get('HTTPRoute', 'web')).spec.rules[0].backendRefs).toMatchObject([{ name: 'web' }]);

  await sandbox.api.patch('ClusterRole', 'trafficsplit-controller', { rules });
  await later.splitIs('web');
  await ns.splitIs('web');
});

test('with the server down, a very large route can be edited, and --fail-open lifts both refusals', async ({
  product,
  ns,
  expect,
}) => {
  // Enough other rules that a careless condition would run past CEL's cost limit.
  const others = Array.from({ length: 500 }, (_, index) => ({
    match: [{ uri: { prefix: `/${index}/` } }],
    route: [{ destination: { host: `other-${index}` } }],
  }));
  const large = virtualService('web', { http: [...others, { route: [{ destination: { host: 'web' } }] }] });
  const original = httpRoute('web', ns.host);
  await ns.apply(service('web'), deployment('web', 'v1'), original, large);
  await ns.splitIs('web');
  await product.stop();
  await ns.patch('VirtualService', 'web', [{ op: 'add', path: '/spec/http/500/timeout', value: '5s' }]);

  const relabel = () => ns.patch('Deployment', 'web-v1', { metadata: { labels: { serviceVersion: 'v9' } } });
  await expect(relabel()).rejects.toThrow(/keep-version-label/);
  await expect(ns.apply(original)).rejects.toThrow(/keep-gateway-api-weights/);
  await product.install(['--fail-open']);
  await eventually(relabel);
  await ns.apply(original);
});
