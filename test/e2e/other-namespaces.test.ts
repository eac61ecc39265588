/** A route in another namespace may follow a split, and has no say in it. */
import { type Json, typeOf } from '../sandbox/kinds.ts';
import { deployment, eventually, httpRoute, service, test, virtualService } from '../support/cluster.ts';
import { routeSays, weightsIn } from '../support/routes.ts';
import { shift, splitAt, statusWith, versionsReady } from './web-split.ts';

const annotations = { 'trafficsplit.dev/adopt': 'true' };

test('weights in a route elsewhere are not imported at first sight', async ({ ns, newNamespace, expect }) => {
  const elsewhere = await newNamespace();
  const host = `web.${ns.name}.svc.cluster.local`;
  const subsets = ['v1', 'v2'].map((name) => ({ name, labels: { serviceVersion: name } }));
  const route = [0, 100].map((weight, index) => ({ destination: { host, subset: `v${index + 1}` }, weight }));
  await elsewhere.apply(virtualService('front', { annotations, gateways: ['public'], http: [{ route }] }));
  await ns.apply(
    { ...typeOf('DestinationRule'), metadata: { name: 'web' }, spec: { host, subsets } },
    httpRoute('web', ns.host),
    deployment('web', 'v1'),
    deployment('web', 'v2'),
  );
  await ns.rolledOut();
  await ns.apply(service('web'));

  await versionsReady(ns, 'v1', 'v2');
  expect((await ns.splitIs('web')).status.traffic).toBe('v1=100');
  await ns.dividesAs({ v1: 100 });
  await routeSays(elsewhere, 'VirtualService', 'front', { v1: 100 });
});

const PRIVATE_ROUTES: Record<string, (namespace: string, host: string) => Json> = {
  'exported only to': () => ({ exportTo: ['.'] }),
  'that matches only callers in': (sourceNamespace, host) => ({
    http: [{ match: [{ sourceNamespace }], route: [{ destination: { host } }] }],
  }),
};

for (const [limit, specFor] of Object.entries(PRIVATE_ROUTES)) {
  test(`a route ${limit} its own namespace does not replace the owner's generated one`, async ({
    ns,
    newNamespace,
    expect,
  }) => {
    await splitAt(ns, { v1: 80, v2: 20 });
    const { uid } = (await ns.get('VirtualService', 'web-trafficsplit')).metadata;
    const elsewhere = await newNamespace();
    const host = `web.${ns.name}.svc.cluster.local`;
    await elsewhere.apply(virtualService(host, { name: 'private', annotations, ...specFor(elsewhere.name, host) }));
    await routeSays(elsewhere, 'VirtualService', 'private', { v1: 80, v2: 20 });

    await shift(ns, { v1: 60, v2: 40 });
    await routeSays(elsewhere, 'VirtualService', 'private', { v1: 60, v2: 40 });
    const ours = await ns.get('VirtualService', 'web-trafficsplit');
    expect([ours.metadata.uid, weightsIn(ours)]).toEqual([uid, { v1: 60, v2: 40 }]);
  });
}

test('an HTTPRoute elsewhere is a bypass only while a ReferenceGrant permits it', async ({
  ns,
  newNamespace,
  expect,
}) => {
  await splitAt(ns, { v1: 100, v2: 0 }, httpRoute('web', ns.host));
  const elsewhere = await newNamespace();
  const rules = [{ backendRefs: [{ name: 'web', namespace: ns.name, port: 80 }] }];
  await elsewhere.apply(httpRoute('web', elsewhere.host, { name: 'foreign', rules }));
  await eventually(async () => (await elsewhere.send()).status === 500);
  await ns.plugin('wait web --for=drained=v2 --timeout 30s').ok();
  await ns.splitIs('web');
  expect((await elsewhere.sendMany(20)).versions).toEqual({});

  const from = [{ group: 'gateway.networking.k8s.io', kind: 'HTTPRoute', namespace: elsewhere.name }];
  const spec = { from, to: [{ group: '', kind: 'Service' }] };
  await ns.apply({ ...typeOf('ReferenceGrant'), metadata: { name: 'elsewhere' }, spec });
  await elsewhere.dividesAs({ v1: 50, v2: 50 });
  expect((await statusWith(ns, /HTTPRoute\/foreign/)).phase).toBe('Degraded');
  expect((await ns.plugin('wait web --for=drained=v2 --timeout 0')).code).toBe(3);

  await ns.delete('ReferenceGrant', 'elsewhere');
  await ns.splitIs('web');
});
