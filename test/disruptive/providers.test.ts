import type { Json } from '../sandbox/kinds.ts';
import { deployment, ingressRoute, service, split, test, toYaml } from '../support/cluster.ts';

function object(apiVersion: string, kind: string, spec: Json): Json {
  return { apiVersion, kind, metadata: { name: 'web' }, spec };
}

test('with the server down, Traefik, SMI and Gloo routes keep their weights, and --direct shifts them', async ({
  ns,
  product,
  expect,
}) => {
  const services = [{ name: 'web', port: 80 }];
  const routes = [{ routeAction: { single: { kube: { ref: { name: 'web', namespace: ns.name }, port: 80 } } } }];
  const guarded: [string, Json][] = [
    ['traefik', ingressRoute('web', ns.host)],
    ['traefik', object('traefik.io/v1alpha1', 'TraefikService', { weighted: { services } })],
    [
      'smi',
      object('split.smi-spec.io/v1alpha4', 'TrafficSplit', {
        service: 'front',
        backends: [{ service: 'web', weight: 1 }],
      }),
    ],
    ['gloo', object('gateway.solo.io/v1', 'RouteTable', { routes })],
    ['gloo', object('gateway.solo.io/v1', 'VirtualService', { virtualHost: { routes } })],
  ];
  const stdin = toYaml(...guarded.map(([, route]) => route));
  await ns.kubectl('apply --server-side -f -', { stdin }).ok();
  await ns.apply(
    split('web', { v1: 80, v2: 20 }, { providers: ['traefik'] }),
    service('web'),
    deployment('web', 'v1'),
    deployment('web', 'v2'),
  );
  expect((await ns.splitIs('web')).status.routes).toHaveLength(guarded.length);
  await ns.kubectl('apply --server-side -f -', { stdin }).ok();
  await ns.dividesAs({ v1: 80, v2: 20 });

  await product.stop('SIGKILL');
  for (const [provider, route] of guarded) {
    await expect(ns.apply(route)).rejects.toThrow(`keep-${provider}-weights`);
    await ns.patch(route, 'web', { metadata: { labels: { team: 'shop' } } });
  }
  await ns.patch('IngressRoute', 'web', { spec: { entryPoints: ['web'] } });
  await ns.patch('RouteTable', 'web', { spec: { weight: 3 }, status: { statuses: { gloo: { state: 'Accepted' } } } });
  await ns.plugin('set web v2=50 --direct').ok();
  await ns.dividesAs({ v1: 50, v2: 50 });
  expect((await ns.get('TrafficSplit', 'web')).spec.backends).toMatchObject([{ weight: 50 }, { weight: 50 }]);

  await product.start();
  await ns.kubectl('apply --server-side -f -', { stdin }).ok();
  const [route] = (await ns.get('RouteTable', 'web')).spec.routes;
  expect(route.routeAction.multi.destinations).toMatchObject([{ weight: 50 }, { weight: 50 }]);
});

test('spec.expose is refused for a gateway or entry point that is not on the allow-list', async ({
  ns,
  product,
  expect,
}) => {
  await product.install(['--allow-hosts', '*.test', '--allow-gateways', 'gateway/*,web']);
  await product.launch();
  await ns.apply(service('web'), deployment('web', 'v1'));
  for (const [provider, attachment, refused] of [
    ['istio', { gateways: ['istio-system/private'] }, 'istio-system/private'],
    ['gateway-api', { gateways: ['own'] }, `${ns.name}/own`],
    ['traefik', { entryPoints: ['admin'] }, 'admin'],
  ] as const) {
    await ns.apply(split('web', { v1: 100 }, { providers: [provider], expose: { hosts: [ns.host], ...attachment } }));
    // With Gateway API only the mesh route is left, and nothing here accepts that.
    const { status } = await ns.splitIs('web', provider === 'gateway-api' ? 'Pending' : 'Degraded');
    expect(status.findings).toContainEqual(
      expect.objectContaining({
        severity: 'Degraded',
        message: expect.stringContaining(`${refused} is not on the allow-list`),
      }),
    );
    for (const kind of ['VirtualService', 'HTTPRoute', 'IngressRoute']) {
      expect(await ns.find(kind, 'web.ingress-trafficsplit')).toBeUndefined();
    }
  }
});
