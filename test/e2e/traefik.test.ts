import type { Json } from '../sandbox/kinds.ts';
import {
  deployment,
  eventually,
  ingressRoute,
  service,
  split,
  type TestNamespace,
  test,
  toYaml,
  virtualService,
} from '../support/cluster.ts';

const WEB = { name: 'web', port: 80 };
const GENERATED = 'trafficsplit.dev/service';

async function start(ns: TestNamespace, weights: Record<string, number>, spec: Json, ...routes: Json[]): Promise<void> {
  const versions = Object.keys(weights).map((version) => deployment('web', version));
  await ns.apply(split('web', weights, { providers: ['traefik'], ...spec }), service('web'), ...routes, ...versions);
  await ns.splitIs('web');
}

function route(match: string, services: Json[], more: Json = {}): Json {
  return { kind: 'Rule', match, services, ...more };
}

function optOut(ns: TestNamespace, annotations: Json = {}): Promise<Json> {
  return ns.patch('Service', 'web', {
    metadata: { annotations: { 'trafficsplit.dev/enabled': 'false', ...annotations } },
  });
}

function reaches(ns: TestNamespace, version: string, request: Json): Promise<unknown> {
  return ns.dividesAs({ [version]: 100 }, { count: 8, ...request });
}

test('no request fails from adoption, through shifts and a re-apply, to release', async ({ ns, expect }) => {
  const original = ingressRoute('web', ns.host);
  await ns.kubectl('apply -f -', { stdin: toYaml(service('web'), original) }).ok();
  await ns.apply(deployment('web', 'v1', { name: 'stable', labels: { serviceVersion: undefined as never } }));
  await ns.reachable();
  const load = ns.load({ rate: 20 });

  await ns.apply(deployment('web', 'v1', { name: 'stable' }), split('web', { v1: 100 }, { providers: ['traefik'] }));
  await ns.splitIs('web');
  await ns.dividesAs({ v1: 100 });
  await ns.apply(deployment('web', 'v2'), deployment('web', 'v3'));
  await ns.rolledOut();
  await ns.dividesAs({ v1: 100 });
  await ns.plugin('set web v1=70 v2=20 v3=10').ok();
  await ns.dividesAs({ v1: 70, v2: 20, v3: 10 });

  const adopted = await ns.get('IngressRoute', 'web');
  expect(adopted.spec.routes[0].services).toMatchObject([{ kind: 'TraefikService' }]);
  await ns.kubectl('apply -f -', { stdin: toYaml(original) }).ok();
  expect((await ns.get('IngressRoute', 'web')).metadata.generation).toBe(adopted.metadata.generation);

  await ns.plugin('set web v1=90 v2=0 v3=10').ok();
  await ns.dividesAs({ v1: 90, v3: 10 });
  await ns.kubectl('scale deployment web-v2 --replicas 0').ok();
  await eventually(async () => (await ns.list('Pod', 'serviceVersion=v2')).length === 0);
  await ns.dividesAs({ v1: 90, v3: 10 });

  await optOut(ns);
  await eventually(
    async () => [...(await ns.list('TraefikService')), ...(await ns.list('Service', GENERATED))].length === 0,
  );
  expect((await ns.get('IngressRoute', 'web')).spec).toEqual(original.spec);
  await ns.dividesAs({ v1: 50, v3: 50 });
  expect((await load.stop()).failures).toEqual([]);
});

test('other destinations keep their share, and entries keep their own settings', async ({ ns, expect }) => {
  const host = `Host(\`${ns.host}\`)`;
  const routes = [
    route(host, [
      { ...WEB, weight: 80 },
      { name: 'legacy', port: 80, weight: 20 },
    ]),
    route(`${host} && PathPrefix(\`/hidden\`)`, [{ ...WEB, passHostHeader: false }]),
  ];
  await ns.apply(service('legacy'), deployment('legacy', undefined, { podLabels: { serviceVersion: 'old' } }));
  await start(ns, { v1: 50, v2: 50 }, {}, ingressRoute('web', ns.host, { routes }));
  const open = await ns.dividesAs({ v1: 40, v2: 40, old: 20 });
  const hidden = await ns.dividesAs({ v1: 50, v2: 50 }, { path: '/hidden' });
  expect(open.replies.filter(({ headers }) => headers?.host !== ns.host)).toEqual([]);
  expect(hidden.replies.filter(({ headers }) => headers?.host === ns.host)).toEqual([]);

  // A re-apply that needs a relay which does not exist yet keeps the split in the list itself meanwhile.
  const recording = await ns.record('IngressRoute', 'web');
  const changed = [route(host, [{ name: 'web', port: 'http' }])];
  await ns.apply(ingressRoute('web', ns.host, { routes: changed }));
  await eventually(
    async () => (await ns.get('IngressRoute', 'web')).spec.routes[0].services[0].kind === 'TraefikService',
  );
  const [, admitted] = await recording.stop();
  expect(admitted?.spec.routes[0].services).toMatchObject([
    { port: 'http', weight: 50 },
    { port: 'http', weight: 50 },
  ]);
  await ns.dividesAs({ v1: 50, v2: 50 });
});

test('rules match literally, in order, and capture no other route', async ({ ns }) => {
  const awkward = 'a`b") || Method("GET\\.*';
  const rules = [
    { name: 'literal', version: 'v2', match: { headers: [{ name: 'X-Qa', value: awkward }] } },
    { name: 'pattern', version: 'v3', match: { headers: [{ name: 'x-user', regex: 'qa|test-\\d+' }] } },
    { name: 'api', version: 'v3', match: { pathPrefix: '/api', method: 'POST' } },
    { name: 'cookie', version: 'v2', match: { cookies: [{ name: 'beta', value: '1.0' }] } },
    { name: 'query', version: 'v2', match: { query: [{ name: 'v', value: 'a b' }] } },
  ];
  const host = `Host(\`${ns.host}\`)`;
  const routes = [
    route(`Host(\`also.${ns.host}\`) || ${host}`, [WEB], { priority: 10 }),
    route(`${host} && PathPrefix(\`/old\`)`, [{ name: 'legacy', port: 80 }], { priority: 11 }),
  ];
  await ns.apply(service('legacy'), deployment('legacy', undefined, { podLabels: { serviceVersion: 'old' } }));
  await start(ns, { v1: 100, v2: 0, v3: 0 }, { rules }, ingressRoute('web', ns.host, { routes }));

  await reaches(ns, 'v2', { headers: { 'x-qa': awkward } });
  await reaches(ns, 'v1', { headers: { 'x-qa': 'a' } });
  await reaches(ns, 'v1', { host: `also.${ns.host}` });
  await reaches(ns, 'v3', { headers: { 'x-user': 'test-12' } });
  await reaches(ns, 'v1', { headers: { 'x-user': 'aqa' } });
  await reaches(ns, 'v3', { method: 'POST', path: '/api' });
  await reaches(ns, 'v3', { method: 'POST', path: '/api/x', headers: { 'x-qa': awkward } });
  await reaches(ns, 'v1', { method: 'POST', path: '/apiary' });
  await reaches(ns, 'v2', { headers: { 'x-qa': awkward, 'x-user': 'qa' } });
  await reaches(ns, 'v2', { cookies: { a: 'b', beta: '1.0' } });
  await reaches(ns, 'v1', { cookies: { beta: '1x0' } });
  await reaches(ns, 'v2', { path: '/?v=a%20b' });
  await reaches(ns, 'old', { path: '/old', headers: { 'x-qa': awkward } });

  await ns.patch('Split', 'web', { spec: { rules: null } });
  await eventually(async () => (await ns.get('IngressRoute', 'web')).spec.routes.length === 2);
  await reaches(ns, 'v1', { headers: { 'x-qa': awkward } });
});

test('a sticky client stays on its version until that is drained, while a mirror gets copies', async ({
  ns,
  expect,
}) => {
  const spec = { sticky: { cookie: 'ver', ttlSeconds: 3600 } };
  await start(ns, { v1: 50, v2: 50, v3: 0 }, spec, ingressRoute('web', ns.host));
  // The plain Service can divide evenly too, so only the cookie shows that Traefik has the split.
  const setCookie = await eventually(async () => {
    const { replies } = await ns.dividesAs({ v1: 50, v2: 50 });
    const cookie = replies.find(({ version }) => version === 'v2')?.responseHeaders['set-cookie']?.[0] ?? '';
    expect(cookie).toMatch(/^ver=.*Max-Age=3600/);
    return cookie;
  });
  const client = { headers: { cookie: setCookie.replace(/;.*/, '') } };
  await reaches(ns, 'v2', client);

  const load = ns.load({ rate: 20 });
  // Before Traefik had the split, the plain Service reached v3 too.
  const unmirrored = (await ns.received()).v3 ?? 0;
  await ns.plugin('mirror web v3=50').ok();
  await eventually(async () => ((await ns.received()).v3 ?? 0) > unmirrored);
  expect((await load.stop()).failures).toEqual([]);
  const before = (await ns.received()).v3 ?? 0;
  expect((await ns.sendMany(100, client)).versions).toEqual({ v2: 100 });
  await eventually(async () => expect(Math.abs(((await ns.received()).v3 ?? 0) - before - 50)).toBeLessThan(6));

  await ns.plugin('set web v1=100').ok();
  await reaches(ns, 'v1', client);
});

test("the user's weighted TraefikService is imported, and handed back at the present weights", async ({
  ns,
  expect,
}) => {
  const own = (version: string): Json =>
    service('web', { name: `web-${version}`, selector: { app: 'web', serviceVersion: version } });
  const services = (v1: number, v2: number): Json[] => [
    { name: 'web-v1', port: 80, weight: v1 },
    { name: 'web-v2', port: 80, weight: v2 },
  ];
  await ns.apply(
    own('v1'),
    own('v2'),
    {
      apiVersion: 'traefik.io/v1alpha1',
      kind: 'TraefikService',
      metadata: { name: 'wrr' },
      spec: { weighted: { services: services(3, 1) } },
    },
    ingressRoute('web', ns.host, {
      routes: [route(`Host(\`${ns.host}\`)`, [{ name: 'wrr', kind: 'TraefikService' }])],
    }),
    service('web'),
    deployment('web', 'v1'),
    deployment('web', 'v2'),
  );
  expect((await ns.splitIs('web')).spec.weights).toEqual([
    { version: 'v1', weight: 75 },
    { version: 'v2', weight: 25 },
  ]);
  await ns.plugin('set web v2=60').ok();
  await ns.plugin('sticky web').ok();
  await eventually(async () => (await ns.send()).responseHeaders['set-cookie'] !== undefined);
  await ns.dividesAs({ v1: 40, v2: 60 });
  const refused = await ns.plugin('route web v2 --name qa --header x-qa=1');
  expect(refused.code).not.toBe(0);
  expect(refused.stderr + refused.stdout).toContain('traefik matches requests only in an IngressRoute');

  await optOut(ns);
  await eventually(async () =>
    expect((await ns.get('TraefikService', 'wrr')).spec).toEqual({ weighted: { services: services(40, 60) } }),
  );
});

test('a generated TraefikService says how to use it, and outlasts release while a route names it', async ({
  ns,
  expect,
}) => {
  await start(ns, { v1: 80, v2: 20 }, {});
  const hints = async (): Promise<string> => JSON.stringify((await ns.get('Split', 'web')).status.findings ?? []);
  expect(await hints()).toContain('{name: web-trafficsplit, kind: TraefikService}');
  const routes = [route(`Host(\`${ns.host}\`)`, [{ name: 'web-trafficsplit', kind: 'TraefikService' }])];
  await ns.apply(ingressRoute('web', ns.host, { routes }));
  await ns.dividesAs({ v1: 80, v2: 20 });
  await eventually(async () => expect(await hints()).not.toContain('NotReferenced'));

  await optOut(ns);
  await eventually(async () => (await ns.list('Service', GENERATED)).length === 0);
  await ns.dividesAs({ v1: 50, v2: 50 });
  await ns.delete('IngressRoute', 'web');
  await eventually(async () => (await ns.list('TraefikService')).length === 0);
});

test('routes that were kept on opting out are picked up again at their weights', async ({ ns, expect }) => {
  await start(ns, { v1: 80, v2: 20 }, {}, ingressRoute('web', ns.host));
  await optOut(ns, { 'trafficsplit.dev/keep-routes': 'true' });
  await eventually(async () => !(await ns.get('IngressRoute', 'web')).metadata.annotations);
  await ns.delete('Split', 'web');
  await ns.dividesAs({ v1: 80, v2: 20 });

  await ns.patch('Service', 'web', { metadata: { annotations: null } });
  expect((await ns.splitIs('web')).status.traffic).toMatch(/v1=80.*v2=20/);
  await ns.plugin('set web v2=50').ok();
  await ns.dividesAs({ v1: 50, v2: 50 });
});

test('Traefik follows a Split whose Istio side cannot, and the status says which', async ({ ns, expect }) => {
  const squatter = {
    apiVersion: 'networking.istio.io/v1',
    kind: 'DestinationRule',
    metadata: { name: 'web-trafficsplit' },
    spec: { host: 'other' },
  };
  await ns.apply(squatter, virtualService('web'), ingressRoute('web', ns.host), split('web', { v1: 70, v2: 30 }));
  await ns.apply(service('web'), deployment('web', 'v1'), deployment('web', 'v2'));
  await ns.dividesAs({ v1: 70, v2: 30 });
  const { status } = await ns.splitIs('web', 'Degraded');
  expect(status.findings).toContainEqual(expect.objectContaining({ provider: 'istio', reason: 'NameTaken' }));

  await ns.delete('DestinationRule', 'web-trafficsplit');
  await ns.splitIs('web');
  expect((await ns.get('VirtualService', 'web')).spec.http[0].route).toMatchObject([{ weight: 70 }, { weight: 30 }]);
});

test("a pin is taken over, and the user's edits beside our reference survive suspension and release", async ({
  ns,
  expect,
}) => {
  const host = `Host(\`${ns.host}\`)`;
  const pinned = { name: 'web-v1', port: 80 };
  await ns.apply(
    service('web', { name: 'web-v1', selector: { app: 'web', serviceVersion: 'v1' } }),
    ingressRoute('web', ns.host, { routes: [route(host, [pinned]), route(`${host} && Path(\`/a\`)`, [WEB])] }),
  );
  await start(ns, { v1: 100, v2: 0 }, {});
  await ns.rolledOut();
  await ns.plugin('init web --take-over').ok();
  await ns.plugin('set web v2=50').ok();
  await ns.dividesAs({ v1: 50, v2: 50 });

  await ns.plugin('suspend web').ok();
  const edit = [{ op: 'add', path: '/spec/routes/1/services/-', value: { ...pinned, weight: 1 } }];
  await ns.kubectl(['patch', 'ingressroute', 'web', '--type=json', '-p', JSON.stringify(edit)]).ok();
  await ns.dividesAs({ v1: 75, v2: 25 }, { path: '/a' });
  await ns.plugin('resume web').ok();
  await ns.plugin('set web v1=100').ok();
  await optOut(ns);
  await eventually(async () =>
    expect((await ns.get('IngressRoute', 'web')).spec.routes).toEqual([
      route(host, [pinned]),
      route(`${host} && Path(\`/a\`)`, [WEB, { ...pinned, weight: 1 }]),
    ]),
  );
});

test('a TCP route gets inline weights, and one in another namespace a relay beside the Service', async ({
  ns,
  newNamespace,
  expect,
}) => {
  const edge = await newNamespace();
  const tcp = {
    apiVersion: 'traefik.io/v1alpha1',
    kind: 'IngressRouteTCP',
    metadata: { name: 'web' },
    spec: { entryPoints: ['unused'], routes: [{ match: 'HostSNI(`*`)', services: [WEB] }] },
  };
  const routes = [route(`Host(\`${edge.host}\`)`, [{ ...WEB, namespace: ns.name }])];
  await edge.apply(ingressRoute('web', edge.host, { routes, annotations: { 'trafficsplit.dev/adopt': 'true' } }));
  await start(ns, { v1: 60, v2: 40 }, {}, tcp);
  expect((await ns.get(tcp, 'web')).spec.routes[0].services).toMatchObject([{ weight: 60 }, { weight: 40 }]);
  const [reference] = (await edge.get('IngressRoute', 'web')).spec.routes[0].services;
  expect(reference.namespace).toBe(ns.name);
  expect((await ns.get('TraefikService', reference.name)).spec.weighted.services).toMatchObject([
    { weight: 60 },
    { weight: 40 },
  ]);
  await ns.delete(tcp, 'web');
});
