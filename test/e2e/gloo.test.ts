import type { Json } from '../sandbox/kinds.ts';
import { deployment, eventually, service, split, type TestNamespace, test, toYaml } from '../support/cluster.ts';

const OPT_OUT = { metadata: { annotations: { 'trafficsplit.dev/enabled': 'false' } } };
const SETTINGS = { useHttp2: true, sslConfig: { sni: 'web.internal' }, circuitBreakers: { maxConnections: 7 } };

function upstream(ns: TestNamespace, name: string, settings: Json = {}, selector: Json = { app: 'web' }): Json {
  const kube = { serviceName: 'web', serviceNamespace: ns.name, servicePort: 80, selector };
  return { apiVersion: 'gloo.solo.io/v1', kind: 'Upstream', metadata: { name }, spec: { kube, ...settings } };
}

function routeTable(...routes: Json[]): Json {
  return { apiVersion: 'gateway.solo.io/v1', kind: 'RouteTable', metadata: { name: 'web' }, spec: { routes } };
}

function virtualService(...routes: Json[]): Json {
  const spec = { virtualHost: { domains: ['web.test'], routes } };
  return { apiVersion: 'gateway.solo.io/v1', kind: 'VirtualService', metadata: { name: 'web' }, spec };
}

function workloads(...versions: string[]): Json[] {
  return [service('web'), ...versions.map((version) => deployment('web', version))];
}

/** A route's weights, by the version that each Upstream selects. */
async function weightsIn(ns: TestNamespace, { routeAction }: Json): Promise<Json> {
  const pairs = routeAction.multi.destinations.map(async ({ destination, weight }: Json) => [
    (await ns.get('Upstream', destination.upstream.name)).spec.kube.selector.serviceVersion,
    weight,
  ]);
  return Object.fromEntries(await Promise.all(pairs));
}

test("versions inherit from discovery's Upstream and follow it, and release restores the table", async ({
  ns,
  newNamespace,
  expect,
}) => {
  const system = await newNamespace();
  await system.apply(upstream(ns, 'discovered', { ...SETTINGS, discoveryMetadata: { labels: { app: 'web' } } }));
  const original = routeTable({
    matchers: [{ prefix: '/api' }],
    options: { prefixRewrite: '/' },
    routeAction: { single: { upstream: { name: 'discovered', namespace: system.name } } },
  });
  await ns.kubectl('apply -f -', { stdin: toYaml(original) }).ok();
  const status = { statuses: { gloo: { state: 'Accepted' } } };
  await ns.patch('RouteTable', 'web', { status });
  await ns.apply(split('web', { v1: 70, v2: 30 }, { providers: ['gloo'] }), ...workloads('v1', 'v2'));
  await ns.splitIs('web');

  await ns.kubectl('apply -f -', { stdin: toYaml(original) }).ok();
  const adopted = await ns.get('RouteTable', 'web');
  expect(await weightsIn(ns, adopted.spec.routes[0])).toEqual({ v1: 70, v2: 30 });
  expect(adopted).toMatchObject({ status, spec: { routes: [{ options: { prefixRewrite: '/' } }] } });
  expect(await ns.list('RouteTable')).toHaveLength(1);

  await system.patch('Upstream', 'discovered', { spec: { useHttp2: null, circuitBreakers: { maxConnections: 9 } } });
  const followed = { kube: expect.anything(), sslConfig: SETTINGS.sslConfig, circuitBreakers: { maxConnections: 9 } };
  const specs = async (): Promise<Json[]> => (await ns.list('Upstream')).map(({ spec }) => spec);
  await eventually(async () => expect(await specs()).toEqual([followed, followed]));

  // Discovery deletes its Upstream while a Service is being replaced.
  await system.delete('Upstream', 'discovered');
  await ns.plugin('set web v2=40').ok();
  expect(await weightsIn(ns, (await ns.get('RouteTable', 'web')).spec.routes[0])).toEqual({ v1: 60, v2: 40 });
  expect(await specs()).toEqual([followed, followed]);

  await ns.patch('Service', 'web', OPT_OUT);
  await eventually(async () => (await ns.list('Upstream')).length === 0);
  expect((await ns.get('RouteTable', 'web')).spec).toEqual(original.spec);
  expect(await system.writes()).toEqual([]);
});

test('a VirtualService that names the Service gets rules, a mirror and stickiness', async ({ ns, expect }) => {
  const single = { kube: { ref: { name: 'web', namespace: ns.name }, port: 80 } };
  const original = virtualService(
    { matchers: [{ prefix: '/docs' }], routeAction: { single } },
    { matchers: [{ prefix: '/' }], routeAction: { single } },
  );
  const rules = [
    { name: 'qa', version: 'v3', match: { pathPrefix: '/api', headers: [{ name: 'x-qa', value: '1.*' }] } },
  ];
  const spec = { providers: ['gloo'], rules, mirror: { version: 'v3', percent: 5 }, sticky: { cookie: 'ver' } };
  await ns.apply(original, split('web', { v1: 50, v2: 50 }, spec), ...workloads('v1', 'v2', 'v3'));
  await ns.splitIs('web');

  const { routes } = (await ns.get(original, 'web')).spec.virtualHost;
  const held = [{ v1: 100 }, { v2: 100 }, { v1: 50, v2: 50 }];
  expect(await Promise.all(routes.map((route: Json) => weightsIn(ns, route)))).toEqual([...held, { v3: 100 }, ...held]);
  expect(routes[3].matchers).toEqual([
    {
      prefix: '/',
      headers: [
        { name: 'x-qa', value: '1.*' },
        { name: ':path', value: '/api(?:[/?].*)?', regex: true },
      ],
    },
  ]);
  const mirrored = routes[3].routeAction.multi.destinations[0].destination.upstream;
  expect(routes[6].options.shadowing).toEqual({ upstream: mirrored, percentage: 5 });
  expect(JSON.stringify(routes[6].routeAction.multi.destinations[1])).toContain('ver=v2;');

  await ns.patch('Service', 'web', OPT_OUT);
  await eventually(async () => expect((await ns.get(original, 'web')).spec).toEqual(original.spec));
});

test("a split between the user's own Upstreams is imported, and a new version takes after them", async ({
  ns,
  expect,
}) => {
  const destinations = [9, 1].map((weight, index) => ({
    destination: { upstream: { name: `web-v${index + 1}` } },
    weight,
  }));
  await ns.apply(
    ...['v1', 'v2'].map((version) => upstream(ns, `web-${version}`, SETTINGS, { serviceVersion: version })),
    routeTable({ routeAction: { multi: { destinations } } }),
    ...workloads('v1', 'v2', 'v3'),
  );
  expect((await ns.splitIs('web')).status.traffic).toMatch(/v1=90.*v2=10/);
  await ns.rolledOut();
  await ns.plugin('set web v1=50 v2=30 v3=20').ok();
  const [route] = (await ns.get('RouteTable', 'web')).spec.routes;
  expect(await weightsIn(ns, route)).toEqual({ v1: 50, v2: 30, v3: 20 });
  const names = route.routeAction.multi.destinations.map(({ destination }: Json) => destination.upstream.name);
  expect(names.slice(0, 2)).toEqual(['web-v1', 'web-v2']);
  expect((await ns.get('Upstream', names[2])).spec).toMatchObject(SETTINGS);
});

test('a generated table waits for the Upstream that the Split names, and says when nothing delegates to it', async ({
  ns,
  expect,
}) => {
  const findings = async (): Promise<string> => JSON.stringify((await ns.get('Split', 'web')).status.findings ?? []);
  await ns.apply(
    split('web', { v1: 80, v2: 20 }, { providers: ['gloo'], upstream: { name: 'model' } }),
    ...workloads('v1', 'v2'),
  );
  await ns.rolledOut();
  await eventually(async () => expect(await findings()).toContain('UpstreamMissing'));
  expect(await ns.list('RouteTable')).toEqual([]);

  await ns.apply(upstream(ns, 'model', SETTINGS));
  await ns.splitIs('web');
  const [route] = (await ns.get('RouteTable', 'web-trafficsplit')).spec.routes;
  expect(route.inheritablePathMatchers).toBe(true);
  expect(await weightsIn(ns, route)).toEqual({ v1: 80, v2: 20 });
  expect(await ns.list('Upstream')).toMatchObject([{ spec: SETTINGS }, { spec: SETTINGS }, { spec: SETTINGS }]);
  expect(await findings()).toContain('Nothing delegates to RouteTable web-trafficsplit');

  const parent = virtualService({ matchers: [{ prefix: '/' }], delegateAction: { ref: { name: 'web-trafficsplit' } } });
  await ns.apply(parent);
  await eventually(async () => expect(await findings()).not.toContain('Nothing delegates'));

  await ns.patch('Service', 'web', OPT_OUT);
  await eventually(async () => (await ns.list('Upstream')).length === 1);
  const [plain] = (await ns.get('RouteTable', 'web-trafficsplit')).spec.routes;
  expect(plain.routeAction).toEqual({ single: { kube: { ref: { name: 'web', namespace: ns.name }, port: 80 } } });
  await ns.delete(parent, 'web');
  await eventually(async () => (await ns.list('RouteTable')).length === 0);
});

test('subsets that each select one version are taken over as those versions', async ({ ns, expect }) => {
  const to = (version: string, weight: number): Json => ({
    destination: { upstream: { name: 'web' }, subset: { values: { track: version } } },
    weight,
  });
  const table = routeTable({ routeAction: { multi: { destinations: [to('old', 70), to('new', 30)] } } });
  const destinations = async (): Promise<Json> =>
    (await ns.get('RouteTable', 'web')).spec.routes[0].routeAction.multi.destinations;
  const tracked = (version: string, track: string): Json => deployment('web', version, { podLabels: { track } });
  await ns.apply(upstream(ns, 'web'), table, tracked('v1', 'old'), tracked('v2', 'new'), deployment('web', 'v3'));
  await ns.rolledOut();
  await ns.apply(service('web'));
  expect((await ns.splitIs('web')).status.traffic).toBe('v1=70 v2=30');

  await ns.plugin('set web v1=10 v2=90').ok();
  await ns.apply(table);
  expect(await destinations()).toEqual([to('old', 10), to('new', 90)]);

  await ns.plugin('promote web v3').ok();
  await ns.delete('Deployment', 'web-v2');
  await eventually(async () => (await ns.splitIs('web')).status.versions.length === 2);
  expect(await weightsIn(ns, (await ns.get('RouteTable', 'web')).spec.routes[0])).toEqual({ v3: 100 });
  expect((await destinations())[0].destination.subset).toBeUndefined();
  await ns.plugin('rollback web --to v1').ok();
  expect(await destinations()).toEqual([to('old', 100)]);
});

test("with no Upstream to copy, versions get the Service's HTTP/2 and TLS, or adoption is held", async ({
  ns,
  expect,
}) => {
  const annotations = { 'gloo.solo.io/sslService.secret': '80:web-tls', 'gloo.solo.io/upstream_config': '{}' };
  const ports = [{ name: 'api', port: 80, targetPort: 'http', appProtocol: 'grpc' }];
  const table = routeTable({ routeAction: { single: { kube: { ref: { name: 'web' }, port: 80 } } } });
  await ns.apply(table, service('web', { annotations, ports }), deployment('web', 'v1'));
  await eventually(async () => expect((await ns.plugin('get web')).stdout).toContain('upstream_config'));
  expect((await ns.get('RouteTable', 'web')).spec).toEqual(table.spec);

  await ns.patch('Service', 'web', { metadata: { annotations: { 'gloo.solo.io/upstream_config': null } } });
  await eventually(async () =>
    expect(await weightsIn(ns, (await ns.get('RouteTable', 'web')).spec.routes[0])).toEqual({ v1: 100 }),
  );
  expect(await ns.list('Upstream')).toMatchObject([
    { spec: { useHttp2: true, sslConfig: { secretRef: { name: 'web-tls', namespace: ns.name } } } },
  ]);
});
