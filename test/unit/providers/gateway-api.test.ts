import { describe, expect, test } from 'vitest';
import { gatewayRow } from '../../contract/rows.ts';
import { service } from '../../support/builders.ts';
import { isGenerated, PLAIN, SITE, shop } from '../plan/world.ts';

const WEIGHTS = { v1: 80, v2: 20 };
const INGRESS = { caller: 'ingress', host: SITE.host };
const SHOP = { name: 'shop', port: 80 };
const ADOPT = { namespace: 'edge', annotations: { 'trafficsplit.dev/adopt': 'true' } };

const object = (kind, spec, metadata) => ({
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind,
  metadata: { name: 'shop', ...metadata },
  spec,
});
const route = (rules, metadata, kind = 'HTTPRoute') =>
  object(kind, { parentRefs: [{ name: 'edge' }], hostnames: [SITE.host], rules }, metadata);
const given = (...objects) => shop(gatewayRow).put(...objects);
const versionServices = (world) => world.objects.filter((one) => isGenerated(one) && one.kind === 'Service');

describe('adoption', () => {
  test("only the Service's backends change, and each version keeps their filters", async () => {
    const filters = [{ type: 'RequestHeaderModifier', requestHeaderModifier: { set: [{ name: 'a', value: '1' }] } }];
    const world = given(
      route([
        {
          name: 'health',
          matches: [{ path: { type: 'Exact', value: '/health' } }],
          backendRefs: [SHOP],
          timeouts: { request: '1s' },
        },
        {
          matches: [{ path: { value: '/old' } }],
          filters: [{ type: 'RequestRedirect', requestRedirect: { statusCode: 301 } }],
        },
        { matches: [{ path: { value: '/filtered' } }], filters, backendRefs: [{ ...SHOP, filters }] },
        {
          matches: [{ path: { value: '/bucket' } }],
          backendRefs: [{ group: 'example.com', kind: 'Bucket', name: 'shop' }],
        },
        { backendRefs: [SHOP] },
      ]),
    );
    const before = world.route.spec.rules;
    const after = (await world.set(WEIGHTS)).route.spec.rules;
    const settings = (rules) => rules.map(({ backendRefs: _changed, ...rest }) => rest);
    expect([settings(after), after[3]]).toEqual([settings(before), before[3]]);
    for (const path of ['/health', '/filtered', '/']) expect(world.shares({ ...INGRESS, path })).toEqual(WEIGHTS);
    expect(after[2].backendRefs.map((backend) => backend.filters)).toEqual([filters, filters]);
  });

  test('one rule can name two ports of the Service', async () => {
    const ports = [
      { name: 'http', port: 80 },
      { name: 'http-admin', port: 81 },
    ];
    const world = given(
      service('shop', { ports }),
      route([
        {
          backendRefs: [
            { ...SHOP, weight: 3 },
            { ...SHOP, port: 81 },
          ],
        },
      ]),
    );
    const original = world.route.spec;
    const { legs } = (await world.set(WEIGHTS)).read(INGRESS);
    expect(legs.map(({ to, port, weight }) => [to, port, weight / legs[3].weight])).toEqual([
      ['v1', 80, 12],
      ['v2', 80, 3],
      ['v1', 81, 4],
      ['v2', 81, 1],
    ]);
    expect((await world.release()).route.spec).toEqual(original);
  });

  test('a GRPCRoute takes weights and header rules', async () => {
    const rules = [{ name: 'qa', version: 'v2', match: { headers: [{ name: 'x-qa', value: '1' }] } }];
    const world = given(
      route([{ matches: [{ method: { service: 'shop.Orders' } }], backendRefs: [SHOP] }], {}, 'GRPCRoute'),
    );
    await world.set(WEIGHTS, { rules });
    const call = (path, headers) => world.shares({ ...INGRESS, protocol: 'grpc', path, headers });
    expect([
      call('/shop.Orders/Get'),
      call('/shop.Orders/Get', { 'x-qa': '1' }),
      call('/other.S/Get', { 'x-qa': '1' }),
    ]).toEqual([WEIGHTS, { v2: 100 }, { 404: 100 }]);
  });

  test.for([
    ['names the Service', { name: 'shop' }, { shop: 100 }, 'Degraded'],
    ['covers every Service', {}, WEIGHTS, 'Ready'],
  ])('from another namespace, with a ReferenceGrant that %s', async ([, target, shares, phase]) => {
    const from = [{ group: 'gateway.networking.k8s.io', kind: 'HTTPRoute', namespace: 'edge' }];
    const grant = object('ReferenceGrant', { from, to: [{ group: '', kind: 'Service', ...target }] });
    const world = await given(grant, route([{ backendRefs: [{ ...SHOP, namespace: 'prod' }] }], ADOPT)).set(WEIGHTS);
    expect([world.shares(INGRESS), world.status.phase]).toEqual([shares, phase]);
  });

  test("another namespace's Service of the same name is a third party", async () => {
    const world = await given(route([{ backendRefs: [{ ...SHOP, namespace: 'other' }] }])).set(WEIGHTS);
    expect([world.route.metadata.generation, world.status.phase]).toEqual([1, 'Ready']);
  });

  test('a BackendTLSPolicy on the Service prevents adoption, and the status says so', async () => {
    const policy = object('BackendTLSPolicy', { targetRefs: [{ group: '', kind: 'Service', name: 'shop' }] });
    const world = await given(policy, route([{ backendRefs: [SHOP] }])).set(WEIGHTS);
    expect([world.shares(INGRESS), world.shares(), world.status.phase]).toEqual([
      { shop: 100 },
      { shop: 100 },
      'Degraded',
    ]);
    expect(world.status.message).toContain('BackendTLSPolicy shop');
  });

  test("a gateway's rejection is reported", async () => {
    const conditions = [{ type: 'Accepted', status: 'False', reason: 'NotAllowedByListeners' }];
    const status = { parents: [{ parentRef: { name: 'edge' }, controllerName: 'example.com/gateway', conditions }] };
    const world = await given({ ...route([{ backendRefs: [SHOP] }]), status }).set(WEIGHTS);
    expect(world.status).toMatchObject({
      phase: 'Degraded',
      message: expect.stringContaining('NotAllowedByListeners'),
    });
  });

  test('a rule that would need more than 16 backends stays as it is, and the status says so', async () => {
    const others = Array.from({ length: 15 }, () => ({ service: 'legacy' }));
    const world = await shop(gatewayRow, [{ to: [{ service: 'shop' }, ...others] }]).set({ v1: 100 });
    await world.set(WEIGHTS);
    expect([world.shares(), world.problems()]).toEqual([{ v1: 6.25, legacy: 93.75 }, []]);
    expect(world.status).toMatchObject({
      phase: 'Degraded',
      traffic: 'v1=100',
      message: expect.stringContaining('16'),
    });
  });

  test('weights stay within the limit, and the least share is not rounded away', async () => {
    const to = [
      { service: 'shop', weight: 999_983 },
      { service: 'legacy', weight: 1_000_000 },
    ];
    const world = await shop(gatewayRow, [{ to }]).set({ v1: 9999, v2: 1 });
    expect(world.problems()).toEqual([]);
    expect(world.shares()).toEqual({
      v1: expect.closeTo(49.9946, 3),
      v2: expect.closeTo(0.005, 3),
      legacy: expect.closeTo(50.0004, 3),
    });
  });
});

describe('per-version Services', () => {
  test('keep ports and provider settings, and no address, node port, tracking or scrape label', async () => {
    const port = { name: 'web', port: 80, targetPort: 'http', protocol: 'TCP', appProtocol: 'kubernetes.io/h2c' };
    const setting = { 'traefik.ingress.kubernetes.io/service.serversscheme': 'h2c' };
    const balancer = service('shop', {
      type: 'LoadBalancer',
      clusterIP: '10.0.0.7',
      externalIPs: ['192.0.2.1'],
      externalTrafficPolicy: 'Local',
      ports: [{ ...port, nodePort: 30_080 }],
      labels: { 'app.kubernetes.io/instance': 'shop', monitored: 'true' },
      annotations: { ...setting, 'argocd.argoproj.io/tracking-id': 'shop', 'prometheus.io/scrape': 'true' },
    });
    const world = await shop(gatewayRow, PLAIN).put(balancer).set(WEIGHTS);
    const [first] = versionServices(world);
    expect([first.spec.type, first.spec.ports]).toEqual(['ClusterIP', [port]]);
    expect(first.metadata.annotations).toMatchObject(setting);
    expect(JSON.stringify(first)).not.toMatch(/10\.0\.0\.7|192\.0|Local|argocd|instance|monitored|prometheus/);

    await world.put(service('shop', { ports: [{ ...port, targetPort: 9000 }] })).settle();
    expect(versionServices(world).map(({ spec }) => spec.ports[0].targetPort)).toEqual([9000, 9000]);
    expect(JSON.stringify(versionServices(world))).not.toContain('serversscheme');
  });

  test("the user's own are used where the route names them, with their own port numbers", async () => {
    const own = (version) =>
      service('shop', {
        name: version,
        selector: { app: 'shop', serviceVersion: version },
        ports: [{ port: 8080, targetPort: 'http' }],
      });
    const world = given(
      own('v1'),
      own('v2'),
      route([{ backendRefs: ['v1', 'v2'].map((name) => ({ name, port: 8080 })) }]),
    );
    await world.deploy('v3').set({ v1: 50, v3: 50 });
    expect(world.read(INGRESS).legs.map(({ to, port }) => [to, port])).toEqual([
      ['v1', 8080],
      ['v3', 80],
    ]);
  });

  test('hand-written ones that select by another label are Services in their own right, and their route stays', async () => {
    const own = (track) => service('shop', { name: `shop-${track}`, selector: { app: 'shop', track } });
    const world = given(
      own('blue'),
      own('green'),
      route([
        {
          backendRefs: [
            { name: 'shop-blue', port: 80, weight: 1 },
            { name: 'shop-green', port: 80, weight: 9 },
          ],
        },
      ]),
    );
    await world
      .deploy('v1', { podLabels: { track: 'blue' } })
      .deploy('v2', { podLabels: { track: 'green' } })
      .settle();
    expect((await world.set(WEIGHTS)).shares(INGRESS)).toEqual({ v1: 10, v2: 90 });
  });

  test("a Service of the user's that holds our name is never written or routed to", async () => {
    const world = await shop(gatewayRow, PLAIN).set({ v1: 100 });
    const { name } = versionServices(world)[1].metadata;
    await world.put(service('legacy', { name })).set(WEIGHTS);
    expect([world.shares(), world.get('Service', name).spec.selector]).toEqual([{ v1: 100 }, { app: 'legacy' }]);
    expect(world.reasons).toContain('NameTaken');
  });
});
