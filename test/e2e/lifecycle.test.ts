import {
  consistently,
  deployment,
  eventually,
  httpRoute,
  service,
  split,
  test,
  virtualService,
} from '../support/cluster.ts';
import { generatedIn, routeSays, runningSplit, weightsIn } from '../support/routes.ts';

const findingIn = (ns, reason) =>
  eventually(async () => {
    const { status } = await ns.get('Split', 'web');
    const finding = status.findings?.find((one) => one.reason === reason);
    if (!finding) throw new Error(`no ${reason} in ${JSON.stringify(status)}`);
    return { ...finding, phase: status.phase };
  });

test('a labelled canary does not get the route until the stable Deployment is labelled and restarted', async ({
  ns,
  expect,
}) => {
  await ns.apply(service('web'), deployment('web', undefined, { name: 'a-stable' }), httpRoute('web', ns.host));
  await ns.rolledOut();
  const recording = await ns.record('HTTPRoute', 'web');
  await ns.apply(deployment('web', 'v2'));
  await ns.rolledOut();
  expect(await findingIn(ns, 'StrayPods')).toMatchObject({
    phase: 'Pending',
    message: expect.stringContaining('Deployment/a-stable'),
  });

  await ns.kubectl('rollout pause deployment/a-stable').ok();
  expect((await ns.kubectl('label deployment a-stable serviceVersion=v1').ok()).stderr).toContain(
    'this restarts the pods',
  );
  await eventually(async () => (await findingIn(ns, 'StrayPods')).message.includes('still replacing'));
  expect((await ns.get('HTTPRoute', 'web')).metadata.generation).toBe(1);

  await ns.kubectl('rollout resume deployment/a-stable').ok();
  await routeSays(ns, 'HTTPRoute', 'web', { v1: 100 });
  expect((await recording.stop()).filter((route) => 'v2' in weightsIn(route))).toEqual([]);
});

test("a Job's pod earns a warning after adoption, and shifts and failover go on", async ({ ns, expect }) => {
  await runningSplit(ns, ['v1', 'v2']);
  const containers = [{ name: 'migrate', image: 'migrate' }];
  await ns.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'migrate', labels: { app: 'web' } },
    spec: { containers },
  });
  expect(await findingIn(ns, 'StrayPods')).toMatchObject({ severity: 'Warning', phase: 'Ready' });
  await ns.plugin('set web v2=50').ok();
  await ns.setPods('web-v2', { ready: false });
  await routeSays(ns, 'HTTPRoute', 'web', { v1: 100 });
});

test('a version whose pods a quota refuses gets no traffic, and the status says why', async ({ ns, expect }) => {
  await runningSplit(ns, ['v1']);
  await ns.create({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'one' },
    spec: { hard: { pods: '1' } },
  });
  await eventually(
    async () => (await ns.get({ apiVersion: 'v1', kind: 'ResourceQuota' }, 'one')).status?.used?.pods === '1',
  );
  await ns.apply(deployment('web', 'v2'), split('web', { v1: 50, v2: 50 }));
  await eventually(async () => {
    expect(await findingIn(ns, 'VersionUnready')).toMatchObject({
      phase: 'Degraded',
      message: expect.stringContaining('exceeded quota'),
    });
  });
  expect(weightsIn(await ns.get('HTTPRoute', 'web'))).toEqual({ v1: 100 });
});

test('the share of a deleted or unready version is lent, failures stop, and it returns', async ({ ns, expect }) => {
  await runningSplit(ns, ['v1', 'v2', 'v3']);
  await ns.plugin('set web v1=70 v2=20 v3=10').ok();
  await ns.dividesAs({ v1: 70, v2: 20, v3: 10 });

  await ns.delete('Deployment', 'web-v1');
  await routeSays(ns, 'HTTPRoute', 'web', { v2: 67, v3: 33 });
  await ns.dividesAs({ v2: 67, v3: 33 });
  await ns.setPods('web-v2', { ready: false });
  await ns.dividesAs({ v3: 100 });
  expect((await ns.sendMany(200)).failures).toEqual([]);
  await ns.splitIs('web', 'Degraded');

  await ns.setPods('web-v2', { ready: true });
  await eventually(async () => (await ns.get('Split', 'web')).status.traffic === 'v2=67 v3=33');
  await ns.apply(deployment('web', 'v1'));
  await ns.dividesAs({ v1: 70, v2: 20, v3: 10 });
  const { status, metadata } = await ns.splitIs('web');
  expect(status.history.map(({ type }) => type)).toEqual([
    'change',
    'change',
    'failover',
    'failover',
    'recovery',
    'recovery',
  ]);
  expect(metadata.generation).toBe(2);
});

test('with every weighted version unready the routes hold; with all missing, the last with traffic borrows', async ({
  ns,
  expect,
}) => {
  await runningSplit(ns, ['v1', 'v2', 'v3']);
  await ns.plugin('promote web v2').ok();
  await ns.plugin('promote web v3').ok();
  await ns.kubectl('scale deployment web-v3 --replicas=0').ok();
  expect((await findingIn(ns, 'VersionUnready')).message).toContain('routes stay as they are');
  expect(weightsIn(await ns.get('HTTPRoute', 'web'))).toEqual({ v3: 100 });
  await ns.delete('Deployment', 'web-v3');
  await routeSays(ns, 'HTTPRoute', 'web', { v2: 100 });
  await ns.splitIs('web', 'Degraded');
});

test('a Split from Git waits for its Service and Deployments, and its spec is never written', async ({
  ns,
  expect,
}) => {
  await ns.apply(split('web', { v1: 900, v2: 100 }));
  expect(await findingIn(ns, 'ServiceMissing')).toMatchObject({ phase: 'Pending' });
  await ns.apply(service('web'), virtualService('web'), deployment('web', 'v2'));
  await ns.rolledOut();
  await eventually(async () =>
    (await findingIn(ns, 'WaitingForVersion')).message.includes('v1 has weight but has no Deployment'),
  );
  expect(weightsIn(await ns.get('VirtualService', 'web'))).toEqual({ plain: 1 });
  await ns.apply(deployment('web', 'v1'));
  await routeSays(ns, 'VirtualService', 'web', { v1: 900, v2: 100 });
  expect((await ns.splitIs('web')).metadata.generation).toBe(1);
});

const ORDERS = ['DSR', 'DRS', 'SDR', 'SRD', 'RDS', 'RSD'];

test('deleting Deployments, Service and routes in any order leaves nothing behind', async ({
  newNamespace,
  expect,
}) => {
  const run = async (order) => {
    const ns = await newNamespace();
    await ns.apply(virtualService('web', { name: 'survivor', gateways: ['edge'] }));
    await runningSplit(ns, ['v1'], virtualService('web'));
    const targets = { D: ['Deployment', 'web-v1'], S: ['Service', 'web'], R: ['VirtualService', 'web'] };
    for (const letter of order) await ns.delete(...targets[letter]);
    await eventually(async () => expect([...(await generatedIn(ns)), ...(await ns.list('Split'))]).toEqual([]));
    const { metadata, spec } = await ns.get('VirtualService', 'survivor');
    expect(spec).toEqual(virtualService('web', { gateways: ['edge'] }).spec);
    expect([metadata.labels, metadata.annotations]).toEqual([undefined, undefined]);
  };
  await Promise.all(ORDERS.map(run));
});

test("what we generated is mended when edited or deleted, and makes way for a route of the user's", async ({
  ns,
  expect,
}) => {
  await runningSplit(ns, ['v1', 'v2']);
  await ns.plugin('set web v2=25').ok();
  await ns.delete('DestinationRule', 'web-trafficsplit');
  await ns.patch('VirtualService', 'web-trafficsplit', { spec: virtualService('web').spec });
  await routeSays(ns, 'VirtualService', 'web-trafficsplit', { v1: 75, v2: 25 });
  await eventually(async () =>
    expect((await ns.get('DestinationRule', 'web-trafficsplit')).spec.subsets).toHaveLength(2),
  );

  await ns.apply(virtualService('web'));
  await eventually(async () => expect(await ns.find('VirtualService', 'web-trafficsplit')).toBeUndefined());
  expect(weightsIn(await ns.get('VirtualService', 'web'))).toEqual({ v1: 75, v2: 25 });
});

test("per-version Services are plain, and follow the original's ports and provider settings", async ({
  ns,
  expect,
}) => {
  const scheme = 'traefik.ingress.kubernetes.io/service.passhostheader';
  const tracked = { type: 'LoadBalancer', labels: { 'app.kubernetes.io/instance': 'shop' } };
  const tracking = { 'argocd.argoproj.io/tracking-id': 'shop', 'prometheus.io/scrape': 'true' };
  await ns.apply(
    service('web', { ...tracked, annotations: { ...tracking, [scheme]: 'true' } }),
    deployment('web', 'v1'),
    httpRoute('web', ns.host),
  );
  await findingIn(ns, 'Bypassed');
  const copy = async () => (await ns.list('Service', 'trafficsplit.dev/service'))[0];
  const { metadata, spec } = await eventually(async () => (await copy()) ?? false);
  expect(Object.keys(metadata.labels).sort()).toEqual(['app.kubernetes.io/managed-by', 'trafficsplit.dev/service']);
  expect(Object.keys(metadata.annotations).filter((key) => !key.startsWith('trafficsplit.dev/'))).toEqual([scheme]);
  expect([spec.type, spec.ports[0].nodePort, metadata.ownerReferences, metadata.finalizers]).toEqual([
    'ClusterIP',
    undefined,
    undefined,
    undefined,
  ]);

  const ports = [...service('web').spec.ports, { name: 'grpc', port: 9090, appProtocol: 'grpc' }];
  await ns.apply(service('web', { ...tracked, annotations: tracking, ports }));
  await eventually(async () => {
    const followed = await copy();
    expect(followed.spec.ports).toMatchObject(ports);
    expect(followed.metadata.annotations[scheme]).toBeUndefined();
  });
});

test('a route in another namespace is named until it is annotated, and a rejected one is named too', async ({
  ns,
  newNamespace,
  expect,
}) => {
  await runningSplit(ns, ['v1']);
  const edge = await newNamespace();
  const http = [{ route: [{ destination: { host: `web.${ns.name}.svc.cluster.local` } }] }];
  await edge.apply(virtualService('front', { gateways: ['public'], http }));
  expect(await findingIn(ns, 'Bypassed')).toMatchObject({
    phase: 'Degraded',
    message: expect.stringContaining(`VirtualService/front in ${edge.name}`),
  });
  await edge.kubectl('annotate virtualservice.networking.istio.io front trafficsplit.dev/adopt=true').ok();
  await routeSays(edge, 'VirtualService', 'front', { v1: 100 });
  await ns.splitIs('web');

  const parentRefs = [{ ...httpRoute('web', ns.host).spec.parentRefs[0], sectionName: 'no-such-listener' }];
  await ns.apply(httpRoute('web', `other.${ns.host}`, { name: 'lost', parentRefs }));
  expect((await findingIn(ns, 'RouteFault')).message).toContain('HTTPRoute/lost: rejected by Gateway');
});

test('a suspended Split changes no route, keeps its weights through a re-apply, and lets a hand edit stand', async ({
  ns,
  expect,
}) => {
  await runningSplit(ns, ['v1', 'v2'], virtualService('web'));
  await ns.plugin('set web v2=20').ok();
  await ns.patch('Split', 'web', { spec: { suspend: true, ...split('web', { v1: 50, v2: 50 }).spec } });
  await findingIn(ns, 'Suspended');
  await ns.apply(virtualService('web'));
  const route = await ns.get('VirtualService', 'web');
  expect(weightsIn(route)).toEqual({ v1: 80, v2: 20 });
  route.spec.http[0].route[1].weight = 5;
  await ns.replace(route);
  await consistently(
    async () => expect(weightsIn(await ns.get('VirtualService', 'web'))).toEqual({ v1: 80, v2: 5 }),
    1000,
  );
  await ns.patch('Split', 'web', { spec: { suspend: false } });
  await routeSays(ns, 'VirtualService', 'web', { v1: 50, v2: 50 });
});

test('a writer that keeps reverting ours meets back-off and a message, and a shift still goes through', async ({
  ns,
  expect,
}) => {
  await runningSplit(ns, ['v1', 'v2']);
  const before = (await ns.writes()).length;
  const revert = () => ns.patch('VirtualService', 'web-trafficsplit', { spec: virtualService('web').spec });
  for (let round = 0; round < 60; round++) {
    await revert();
    await new Promise((resolve) => setTimeout(resolve, 30));
  }
  await eventually(async () => {
    await revert();
    const { status } = await ns.get('Split', 'web');
    expect(status.message).toContain('keeps reverting');
  });
  const attempts = (await ns.writes()).slice(before).filter(({ resource }) => resource === 'virtualservices');
  expect(attempts.length).toBeGreaterThanOrEqual(3);
  expect(attempts.length).toBeLessThan(12);
  await ns.plugin('set web v2=40').ok();
  expect(weightsIn(await ns.get('VirtualService', 'web-trafficsplit'))).toEqual({ v1: 60, v2: 40 });
});
