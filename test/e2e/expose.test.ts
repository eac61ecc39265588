import type { Json } from '../sandbox/kinds.ts';
import { deployment, eventually, service, sharedGateway, split, type TestNamespace, test } from '../support/cluster.ts';
import { statusWith } from './web-split.ts';

const GATEWAY = `${sharedGateway.namespace}/${sharedGateway.name}`;

async function start(ns: TestNamespace, spec: Json): Promise<void> {
  await ns.apply(
    split('web', { v1: 75, v2: 25 }, spec),
    service('web'),
    deployment('web', 'v1'),
    deployment('web', 'v2'),
  );
}

for (const [provider, kind, attachment] of [
  ['traefik', 'IngressRoute', { entryPoints: ['web'] }],
  ['gateway-api', 'HTTPRoute', { gateways: [GATEWAY] }],
] as const) {
  test(`${provider} carries requests for the hosts and the prefix, until one is not allowed`, async ({
    ns,
    expect,
  }) => {
    const expose = { hosts: [ns.host, `*.all.${ns.host}`], pathPrefix: '/shop', ...attachment };
    await start(ns, { providers: [provider], expose });
    await ns.dividesAs({ v1: 75, v2: 25 }, { path: '/shop/cart' });
    await ns.reachable({ host: `a.all.${ns.host}`, path: '/shop' });
    expect((await ns.send({ path: '/shopping' })).status).toBe(404);

    await ns.patch('Split', 'web', { spec: { expose: { hosts: [ns.host, 'bank.example'] } } });
    const { phase } = await statusWith(ns, /host bank.example is not on the allow-list/);
    // With Gateway API only the mesh route is left, and nothing here accepts that.
    expect(phase).toBe(provider === 'gateway-api' ? 'Pending' : 'Degraded');
    await eventually(async () => !(await ns.find(kind, 'web.ingress-trafficsplit')));
  });
}

test("a Split that names no provider is exposed with the server's, and never to the mesh", async ({ ns, expect }) => {
  await start(ns, { expose: { hosts: [ns.host], gateways: ['istio-system/public'], pathPrefix: '/shop' } });
  await ns.splitIs('web');
  expect((await ns.get('VirtualService', 'web.ingress-trafficsplit')).spec).toMatchObject({
    hosts: [ns.host],
    gateways: ['istio-system/public'],
    http: [
      { match: [{ uri: { exact: '/shop' } }, { uri: { prefix: '/shop/' } }], route: [{ weight: 75 }, { weight: 25 }] },
    ],
  });

  await ns.patch('Split', 'web', { spec: { expose: { gateways: ['mesh'] } } });
  expect((await ns.splitIs('web', 'Degraded')).status.message).toContain('"mesh"');
  expect((await ns.list('VirtualService')).map(({ metadata }) => metadata.name)).toEqual(['web-trafficsplit']);
});

test('traefik is not exposed on every entry point for want of a list', async ({ ns, expect }) => {
  await start(ns, { providers: ['traefik'], expose: { hosts: [ns.host] } });
  expect((await ns.splitIs('web', 'Degraded')).status.message).toContain('entry points');
  expect(await ns.list('IngressRoute')).toEqual([]);
});

test('smi takes a root host and gateways', async ({ ns, expect }) => {
  await start(ns, { providers: ['smi'], expose: { rootHost: ns.host, gateways: ['istio-system/public'] } });
  await ns.splitIs('web');
  const annotation = 'VirtualService.v1alpha3.networking.istio.io/spec.gateways';
  const exposed = await ns.get('TrafficSplit', 'web-trafficsplit');
  expect(exposed.spec).toMatchObject({ service: ns.host, backends: [{ weight: 75 }, { weight: 25 }] });
  expect(exposed.metadata.annotations[annotation]).toBe('["istio-system/public"]');

  await ns.patch('Split', 'web', { spec: { expose: { rootHost: 'payments' } } });
  expect((await ns.splitIs('web', 'Degraded')).status.message).toContain('host payments is not on the allow-list');
  const refused = await ns.get('TrafficSplit', 'web-trafficsplit');
  expect(refused.spec.service).toBe('web');
  expect(refused.metadata.annotations[annotation]).toBeUndefined();
});
