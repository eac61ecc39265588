import { describe, expect, test } from 'vitest';
import { ApiError } from '../../../shared/kube/api.ts';
import { destinationRuleFor } from '../../contract/meshes/istio.ts';
import { istioRow } from '../../contract/rows.ts';
import { service } from '../../support/builders.ts';
import { PLAIN, SITE, shop } from '../plan/world.ts';

const WEIGHTS = { v1: 80, v2: 20 };
const HOST = 'shop.prod.svc.cluster.local';
const INGRESS = { caller: 'ingress', host: SITE.host };
const MUTUAL_TLS = { tls: { mode: 'ISTIO_MUTUAL' } };

const object = (kind) => (spec, metadata) => ({
  apiVersion: 'networking.istio.io/v1',
  kind,
  metadata: { name: 'shop', ...metadata },
  spec,
});
const [virtualService, destinationRule] = [object('VirtualService'), object('DestinationRule')];
const to = (host, subset, weight) => ({ destination: { host, subset }, weight });
const ingress = (route, metadata) =>
  virtualService({ hosts: [SITE.host], gateways: ['edge'], http: [{ route }] }, metadata);
const subset = (name, labels, more) => ({ name, labels, ...more });
const given = (...objects) => shop(istioRow).put(...objects);

describe('adoption', () => {
  test.for([
    ['shop', true],
    [HOST, true],
    ['shop.prod', false],
    ['shop.prod.svc', false],
    ['shop.other.svc.cluster.local', false],
    ['shop.prod.svc.other.domain', false],
    ['shopping', false],
  ])('the host %s is the Service: %s', async ([host, isAdopted]) => {
    const world = await given(ingress([to(host)])).set(WEIGHTS);
    expect(world.route.spec.http[0].route).toEqual(
      isAdopted ? [to(host, 'subset-v1', 80), to(host, 'subset-v2', 20)] : [{ destination: { host } }],
    );
    // A gateway's route does not cover in-cluster callers.
    expect(world.shares()).toEqual(WEIGHTS);
  });

  test('a route in another namespace bypasses the split until it is annotated', async () => {
    const world = await given(ingress([to(HOST)], { namespace: 'edge' })).set(WEIGHTS);
    expect([world.shares(INGRESS), world.status.phase]).toEqual([{ shop: 100 }, 'Degraded']);
    expect(world.status.message).toContain('VirtualService/shop in edge');
    await world
      .put(ingress([to(HOST)], { namespace: 'edge', annotations: { 'trafficsplit.dev/adopt': 'true' } }))
      .settle();
    expect([world.shares(INGRESS), world.status.phase]).toEqual([WEIGHTS, 'Ready']);
    expect((await world.release()).shares(INGRESS)).toEqual({ shop: 100 });
  });

  test("a short name in another namespace means that namespace's Service", async () => {
    const world = await given(
      ingress([to('shop')], { namespace: 'edge', annotations: { 'trafficsplit.dev/adopt': 'true' } }),
    ).set(WEIGHTS);
    expect([world.get('VirtualService', 'shop', 'edge').metadata.generation, world.status.phase]).toEqual([1, 'Ready']);
  });

  test('the weights go into the delegate, and its root covers the callers', async () => {
    const root = virtualService({ hosts: ['shop'], http: [{ delegate: { name: 'inner' } }] });
    const world = await given(root, virtualService({ http: [{ route: [to('shop')] }] }, { name: 'inner' })).set(
      WEIGHTS,
    );
    expect([world.shares(), world.route.metadata.generation, world.problems()]).toEqual([WEIGHTS, 1, []]);
    expect(world.status.routes).toEqual([expect.objectContaining({ name: 'inner', callers: ['mesh'] })]);
  });

  test("each version keeps the destination's port and headers, in http, tcp and tls rules", async () => {
    const on = (number, more) => ({ destination: { host: 'shop', port: { number } }, ...more });
    const headers = { request: { set: { 'x-a': '1' } }, response: { add: { 'Set-Cookie': 'theirs=1' } } };
    const spec = {
      hosts: [HOST],
      http: [{ route: [on(80, { headers })] }],
      tcp: [{ route: [on(5432)] }],
      tls: [{ match: [{ sniHosts: [HOST] }], route: [on(443)] }],
    };
    const ports = Object.entries({ http: 80, tcp: 5432, tls: 443 }).map(([name, port]) => ({ name, port }));
    const world = await given(service('shop', { ports }), virtualService(spec)).set(WEIGHTS, {
      sticky: { cookie: 'side' },
      mirror: { version: 'v2', percent: 5 },
    });
    for (const { name, port } of ports) {
      const { shares, legs } = world.read({ protocol: name, port });
      expect([shares, legs.map((leg) => leg.port)]).toEqual([WEIGHTS, [port, port]]);
    }
    expect(world.read().legs.map(({ destination }) => destination.headers.request)).toEqual([
      headers.request,
      headers.request,
    ]);
    expect([world.read().cookies.v2, world.problems()]).toEqual([['theirs=1', expect.stringMatching(/^side=v2/)], []]);
    expect((await world.release()).route.spec).toEqual(spec);
  });

  test("the user's own mirror stays, and ours is not put beside it", async () => {
    const spec = { hosts: ['shop'], http: [{ route: [to('shop')], mirror: { host: 'legacy' } }] };
    const world = await given(virtualService(spec)).set(WEIGHTS, { mirror: { version: 'v2', percent: 5 } });
    expect([world.read().mirrors, world.problems()]).toEqual([{ legacy: 100 }, []]);
    expect(world.status.message).toContain('not mirrored');
  });

  test.for([true, false])(
    "Arena's routes are taken over with their weights (with its DestinationRule: %s)",
    async (hasRule) => {
      const world = shop(istioRow, undefined, { versions: ['v1', 'v2', 'v3'] });
      const subsets = ['v1', 'v2'].map((version) => subset(`subset-${version}`, { serviceVersion: version }));
      if (hasRule) world.put(destinationRule({ host: 'shop', subsets }));
      const http = [
        {
          match: [{ uri: { prefix: '/' } }],
          rewrite: { uri: '/' },
          route: [to('shop', 'subset-v1', 30), to('shop', 'subset-v2', 70)],
        },
      ];
      await world.put(virtualService({ hosts: ['*'], gateways: ['edge'], http })).drain();
      expect([world.shares(INGRESS), world.route.metadata.generation, world.status.phase]).toEqual([
        { v1: 30, v2: 70 },
        1,
        'Ready',
      ]);
    },
  );
});

describe('DestinationRules', () => {
  const seenFrom = (world, namespace) => destinationRuleFor(world.objects, HOST, namespace);

  test("a subset of the user's is used with its policy, and their rule is never written", async () => {
    const subsets = [subset('stable', { serviceVersion: 'v1' }, { trafficPolicy: MUTUAL_TLS })];
    const world = given(destinationRule({ host: HOST, exportTo: ['.', 'edge'], trafficPolicy: MUTUAL_TLS, subsets }));
    const before = world.get('DestinationRule');
    await world.set(WEIGHTS);
    expect(world.read().legs.map(({ destination }) => destination.destination.subset)).toEqual(['stable', 'subset-v2']);
    expect([world.shares({ from: 'edge' }), seenFrom(world, 'edge').trafficPolicy]).toEqual([WEIGHTS, MUTUAL_TLS]);
    expect((await world.release()).get('DestinationRule')).toBe(before);
  });

  test("a subset of the user's that has our name and other labels is not used", async () => {
    const world = await given(
      destinationRule({ host: 'shop', subsets: [subset('subset-v2', { serviceVersion: 'v1' })] }),
    ).set(WEIGHTS);
    expect([world.shares(), world.problems()]).toEqual([WEIGHTS, []]);
  });

  test('hand-written subsets on other labels are recognised by the pods that they select', async () => {
    const subsets = [subset('blue', { track: 'blue' }), subset('green', { track: 'green' })];
    const world = given(
      destinationRule({ host: 'shop', subsets }),
      ingress([to('shop', 'blue', 90), to('shop', 'green', 10)]),
    );
    await world
      .deploy('v1', { podLabels: { track: 'blue' } })
      .deploy('v2', { podLabels: { track: 'green' } })
      .settle();
    expect([world.status.traffic, world.route.metadata.generation]).toEqual(['v1=90 v2=10', 1]);
    expect((await world.set(WEIGHTS)).shares(INGRESS)).toEqual(WEIGHTS);
  });

  test('a subset that spans versions is reported as a bypass', async () => {
    const world = await given(
      destinationRule({ host: 'shop', subsets: [subset('all', { app: 'shop' })] }),
      ingress([to('shop', 'all')]),
    ).set(WEIGHTS);
    expect([world.status.phase, world.reasons]).toEqual(['Degraded', ['Bypassed']]);
  });

  test('when the user deletes the subsets that we used, ours replace them at once', async () => {
    const world = await shop(istioRow, PLAIN)
      .put(...istioRow.ownBackends('shop', ['v1', 'v2']))
      .set(WEIGHTS);
    await world.remove(world.get('DestinationRule')).step();
    expect([world.shares(), world.problems()]).toEqual([WEIGHTS, []]);
  });

  test.for([
    ['*.prod.svc.cluster.local', 'prod'],
    ['*.local', 'istio-system'],
    [HOST, 'istio-system'],
  ])('the policy for %s in %s still applies, and its changes are followed', async ([host, namespace]) => {
    const rule = (trafficPolicy) => destinationRule({ host, trafficPolicy }, { name: 'default', namespace });
    const world = await given(rule(MUTUAL_TLS)).set(WEIGHTS);
    expect([world.shares(), seenFrom(world, 'prod').trafficPolicy]).toEqual([WEIGHTS, MUTUAL_TLS]);
    await world.put(rule({ tls: { mode: 'DISABLE' } })).settle();
    expect(seenFrom(world, 'other').trafficPolicy).toEqual({ tls: { mode: 'DISABLE' } });
    await world.put(destinationRule({ host: 'shop', trafficPolicy: MUTUAL_TLS })).settle();
    expect([world.shares(), seenFrom(world, 'prod').trafficPolicy]).toEqual([WEIGHTS, MUTUAL_TLS]);
  });

  test("a caller's own rule would hide our subsets, so nothing is routed to them", async () => {
    const world = await shop(istioRow, PLAIN)
      .put(destinationRule({ host: HOST, trafficPolicy: MUTUAL_TLS }, { namespace: 'other' }))
      .set(WEIGHTS);
    expect([world.shares({ from: 'other' }), world.status.phase]).toEqual([{ shop: 100 }, 'Degraded']);
    expect(JSON.stringify(world.status.findings)).toContain('other/shop');
  });

  const meshConfig = (mesh) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'istio', namespace: 'istio-system' },
    data: { mesh: JSON.stringify(mesh) },
  });
  const PRIVATE = meshConfig({ defaultDestinationRuleExportTo: ['.'] });
  const stable = subset('stable', { serviceVersion: 'v1' }, { trafficPolicy: MUTUAL_TLS });

  describe.for([
    { how: 'by default', mesh: [PRIVATE], exportTo: undefined },
    { how: 'by its exportTo', mesh: [], exportTo: ['.'] },
    { how: "by its namespace's name", mesh: [PRIVATE], exportTo: ['prod'] },
  ])('a rule that is private $how', ({ mesh, exportTo }) => {
    test.for(['before', 'after'])(
      'keeps its policy, and shows it to nobody else, when it comes %s ours',
      async (when) => {
        const rule = destinationRule({ host: 'shop', exportTo, trafficPolicy: MUTUAL_TLS, subsets: [stable] });
        const world = await given(...mesh, ...(when === 'before' ? [rule] : [])).set(WEIGHTS);
        await world.put(rule).drain();
        expect([world.shares(), world.shares({ from: 'edge' }), world.reasons]).toEqual([WEIGHTS, WEIGHTS, []]);
        expect(seenFrom(world, 'prod').trafficPolicy).toEqual(MUTUAL_TLS);
        expect(seenFrom(world, 'prod').subsets.find(({ name }) => name === 'stable')).toEqual(stable);
        expect(JSON.stringify(seenFrom(world, 'edge'))).not.toContain('tls');

        await world.remove(world.get('DestinationRule')).drain();
        expect([world.shares(), world.shares({ from: 'edge' })]).toEqual([WEIGHTS, WEIGHTS]);
        expect(world.objects.filter(({ kind }) => kind === 'DestinationRule')).toHaveLength(1 + mesh.length);
        expect((await world.release()).objects.filter(({ kind }) => kind === 'DestinationRule')).toEqual([]);
      },
    );
  });

  test("others keep the mesh's public policy, and do not get the namespace's private one", async () => {
    const limited = { connectionPool: { tcp: { maxConnections: 50 } } };
    const world = await given(
      PRIVATE,
      destinationRule({ host: '*.local', exportTo: ['*'], trafficPolicy: MUTUAL_TLS }, { namespace: 'istio-system' }),
      destinationRule({ host: '*.prod.svc.cluster.local', trafficPolicy: limited }),
    ).set(WEIGHTS);
    expect([world.shares(), seenFrom(world, 'prod').trafficPolicy]).toEqual([WEIGHTS, limited]);
    expect([world.shares({ from: 'edge' }), seenFrom(world, 'edge').trafficPolicy]).toEqual([WEIGHTS, MUTUAL_TLS]);
  });

  test("whoever may not read the mesh's settings leaves both of our rules as they are", async () => {
    const world = await given(PRIVATE).set(WEIGHTS);
    const [source, writes] = [world.source(), world.log.length];
    source.index.mesh = {};
    await world.step(source);
    expect(world.log.slice(writes)).toEqual([]);
  });

  test('no route names a version until both of our rules have it', async () => {
    const world = await given(PRIVATE).set(WEIGHTS);
    world.beforeWrite = ({ name }) => {
      if (name === 'shop.subsets-trafficsplit') throw new ApiError(403, 'Forbidden', 'refused');
    };
    world.deploy('v3').change({
      weights: [
        { version: 'v1', weight: 50 },
        { version: 'v3', weight: 50 },
      ],
    });
    for (let round = 0; round < 3; round++, world.now += 5000) await world.step();
    expect([world.shares(), world.shares({ from: 'edge' })]).toEqual([{ v1: 100 }, { v1: 100 }]);
  });

  test.for<[string, object[], string]>([
    ['is exported only elsewhere', [destinationRule({ host: 'shop', exportTo: ['edge'] })], 'exported only to edge'],
    [
      'has a sibling that Istio keeps apart',
      [destinationRule({ host: 'shop' }), destinationRule({ host: 'shop', exportTo: ['.'] }, { name: 'more' })],
      'prod/more hides',
    ],
    [
      "is a private wildcard where the gateway's pods run",
      [PRIVATE, destinationRule({ host: '*.local', trafficPolicy: MUTUAL_TLS }, { namespace: 'istio-system' })],
      'istio-system/shop hides',
    ],
  ])('a route is not adopted while a rule %s', async ([, objects, cause]) => {
    const world = await given(...objects, ingress([to('shop')])).set(WEIGHTS);
    expect([world.shares(INGRESS), world.status.phase]).toEqual([{ shop: 100 }, 'Degraded']);
    expect(JSON.stringify(world.status.findings)).toContain(cause);
  });

  test('callers that cannot see the route are named', async () => {
    const world = await given(meshConfig({ defaultVirtualServiceExportTo: ['.'] })).set(WEIGHTS);
    expect([world.shares(), world.shares({ from: 'edge' })]).toEqual([WEIGHTS, { shop: 100 }]);
    expect(world.status.message).toContain('Callers outside prod do not see VirtualService shop-trafficsplit');
  });
});
