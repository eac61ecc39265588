// The sandbox itself, with routes written by hand. No Deployment here opts in, so the product plays no part.
import { freePort } from '../sandbox/ports.ts';
import { deployment, eventually, httpRoute, ingressRoute, service, test, toYaml } from '../support/cluster.ts';

const pods = (version, options = {}) =>
  deployment(`web-${version}`, undefined, { podLabels: { serviceVersion: version }, ...options });
const backend = (version, options = {}) => [pods(version, options), service(`web-${version}`)];
const weighted = [
  { name: 'web-v1', port: 80, weight: 75 },
  { name: 'web-v2', port: 80, weight: 25 },
];

test('a weighted HTTPRoute divides real requests, and Prometheus counts them', async ({ ns, sandbox, expect }) => {
  const route = httpRoute('web', ns.host, { rules: [{ backendRefs: weighted }] });
  await ns.kubectl('apply -f -', { stdin: toYaml(...backend('v1', { replicas: 2 }), ...backend('v2'), route) }).ok();
  await ns.rolledOut();

  const tally = await ns.dividesAs({ v1: 75, v2: 25 });
  expect(tally.by('image')).toEqual({ 'web-v1:latest': tally.versions.v1, 'web-v2:latest': tally.versions.v2 });
  expect((await ns.get('HTTPRoute', 'web')).spec.rules[0]).toMatchObject({
    matches: [{ path: { type: 'PathPrefix', value: '/' } }],
    backendRefs: [{ group: '', kind: 'Service' }, {}],
  });
  await eventually(async () => {
    const query = `sum(traefik_service_requests_total{service=~".*${ns.name}-web-v2.*",code="200"})`;
    const response = await fetch(`${sandbox.addresses.prometheusUrl}/api/v1/query?${new URLSearchParams({ query })}`);
    expect(Number((await response.json()).data.result[0].value[1])).toBe((await ns.received()).v2);
  });
});

test('a weighted TraefikService divides real requests', async ({ ns, expect }) => {
  const routes = [{ kind: 'Rule', match: `Host(\`${ns.host}\`)`, services: [{ name: 'web', kind: 'TraefikService' }] }];
  await ns.apply(...backend('v1'), ...backend('v2'), ingressRoute('web', ns.host, { routes }), {
    apiVersion: 'traefik.io/v1alpha1',
    kind: 'TraefikService',
    metadata: { name: 'web' },
    spec: { weighted: { services: weighted } },
  });

  await ns.dividesAs({ v1: 75, v2: 25 });
  const reply = await ns.send({ path: '/cart?id=1', headers: { 'x-beta': '1' }, cookies: { a: 'b' } });
  expect(reply).toMatchObject({ port: 8080, path: '/cart?id=1', headers: { 'x-beta': '1', cookie: 'a=b' } });
});

test('a rolling update fails no request', async ({ ns, expect }) => {
  await ns.apply(...backend('v1'), httpRoute('web-v1', ns.host));
  await ns.reachable();

  const load = ns.load();
  await ns.apply(pods('v1', { image: 'web:new' }));
  await ns.rolledOut();
  await eventually(async () => (await ns.list('Pod')).length === 1);

  const tally = await load.stop();
  expect(tally.failures).toEqual([]);
  expect(Object.keys(tally.by('image'))).toEqual(['web-v1:latest', 'web:new']);
});

test('pods fail, lag and go unready when told to', async ({ ns, expect }) => {
  await ns.apply(...backend('v1', { errorRate: 0.25 }), httpRoute('web-v1', ns.host));
  await ns.reachable();
  expect((await ns.sendMany(40)).by('status')).toEqual({ 200: 30, 500: 10 });

  await ns.setPods('web-v1', { errorRate: 0, delay: 500 });
  await eventually(async () => {
    const { sentAt } = await ns.send();
    expect(Date.now() - sentAt).toBeGreaterThanOrEqual(500);
  });

  await ns.setPods('web-v1', { ready: false, delay: 0 });
  await eventually(async () => (await ns.get('Deployment', 'web-v1')).status.readyReplicas === undefined);
  await eventually(async () => expect(await ns.send()).toSatisfy((reply) => reply.status >= 500 && !reply.pod));
});

test('named and numbered target ports lead to the right container port', async ({ ns, expect }) => {
  const ports = [
    { name: 'http', port: 80, targetPort: 'http' },
    { name: 'admin', port: 81, targetPort: 9090 },
  ];
  const rules = [
    { backendRefs: [{ name: 'web-v1', port: 80 }] },
    { matches: [{ path: { value: '/admin' } }], backendRefs: [{ name: 'web-v1', port: 81 }] },
  ];
  await ns.apply(service('web-v1', { ports }), httpRoute('web-v1', ns.host, { rules }));
  await eventually(async () => expect(await ns.list('EndpointSlice')).toMatchObject([{ metadata: {} }]));

  await ns.apply(pods('v1', { ports: { http: 80, admin: 9090 } }));
  await ns.reachable();
  expect([(await ns.send()).port, (await ns.send({ path: '/admin' })).port]).toEqual([80, 9090]);
});

test('the watch and the audit log see every write, and plain users have no rights', async ({ ns, expect }) => {
  const recording = await ns.record('ConfigMap', 'notes');
  for (const n of ['1', '2', '3']) {
    await ns.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'notes' }, data: { n } });
  }
  expect((await recording.stop()).map((revision) => revision.data.n)).toEqual(['1', '2', '3']);

  const refused = await ns.kubectl('delete configmap notes', { user: 'alice' });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('Forbidden') });
  await eventually(async () => {
    expect(await ns.writes({ user: 'alice' })).toMatchObject([{ verb: 'delete', resource: 'configmaps', code: 403 }]);
  });
});

test('EndpointSlices lag behind pods in the namespace that asks for it, and in no other', async ({
  ns,
  newNamespace,
  expect,
}) => {
  const endpointsIn = async (namespace) =>
    (await namespace.list('EndpointSlice')).flatMap((slice) => slice.endpoints ?? []);
  const [briefly, prompt] = [await newNamespace(), await newNamespace()];
  await ns.delayEndpoints(600_000);
  await briefly.delayEndpoints(300);
  for (const namespace of [ns, briefly, prompt]) {
    await namespace.apply(...backend('v1'));
    await namespace.rolledOut();
  }

  for (const namespace of [briefly, prompt]) {
    await eventually(async () => expect(await endpointsIn(namespace)).toMatchObject([{ conditions: { ready: true } }]));
  }
  expect(await endpointsIn(ns)).toEqual([]);
});

test("the API server calls a webhook's Service only at the sandbox's pods", async ({
  ns,
  sandbox,
  expect,
  onTestFinished,
}) => {
  const port = await freePort();
  const { spec } = await ns.apply(service('web-v1', { ports: [{ name: 'https', port, targetPort: 'http' }] }));
  // Checked first, so that even a sandbox that has lost its routing dials only a free port on loopback.
  expect(spec.clusterIP).toMatch(/^127\./);
  await sandbox.api.apply({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: ns.name },
    webhooks: [
      {
        name: 'probe.sandbox.test',
        clientConfig: { service: { namespace: ns.name, name: 'web-v1', port } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] }],
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } },
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
      },
    ],
  });
  onTestFinished(() => sandbox.api.delete('ValidatingWebhookConfiguration', ns.name));
  const write = () => ns.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { generateName: 'probe-' } });
  await eventually(() => expect(write()).rejects.toThrow(/no endpoints available for service "web-v1"/));

  // A simulated pod speaks plain HTTP, so this error comes from one.
  await ns.apply(pods('v1'));
  await eventually(() => expect(write()).rejects.toThrow(/server gave HTTP response to HTTPS client/));
});
