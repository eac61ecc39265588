import {
  consistently,
  deployment,
  eventually,
  httpRoute,
  service,
  test,
  toYaml,
  virtualService,
} from '../support/cluster.ts';
import { routeSays, runningSplit, weightsIn } from '../support/routes.ts';

test('labelled Deployments get subsets and routes, and set divides real requests', async ({ ns, expect }) => {
  await ns
    .kubectl('apply -f -', { stdin: toYaml(service('web'), deployment('web', 'v1'), httpRoute('web', ns.host)) })
    .ok();
  await routeSays(ns, 'HTTPRoute', 'web', { v1: 100 });
  await routeSays(ns, 'VirtualService', 'web-trafficsplit', { v1: 100 });
  await ns.dividesAs({ v1: 100 });

  const arrival = await ns
    .kubectl('apply -f -', { stdin: toYaml(deployment('web', 'v2'), deployment('web', 'v3')) })
    .ok();
  expect(arrival.stderr).toContain('v2 starts at 0% of web');
  await ns.rolledOut();
  await eventually(async () => {
    const { spec } = await ns.get('DestinationRule', 'web-trafficsplit');
    expect(spec).toEqual({
      host: 'web',
      subsets: ['v1', 'v2', 'v3'].map((version) => ({
        name: `subset-${version}`,
        labels: { serviceVersion: version },
      })),
    });
  });
  expect((await ns.sendMany(200)).versions).toEqual({ v1: 200 });

  await ns.plugin('set web v1=70 v2=20 v3=10').ok();
  expect(weightsIn(await ns.get('VirtualService', 'web-trafficsplit'))).toEqual({ v1: 70, v2: 20, v3: 10 });
  expect(weightsIn(await ns.get('HTTPRoute', 'web'))).toEqual({ v1: 70, v2: 20, v3: 10 });
  await ns.dividesAs({ v1: 70, v2: 20, v3: 10 }, { count: 1000, tolerance: 1 });

  const { status } = await ns.splitIs('web');
  expect(status.versions).toMatchObject([
    { name: 'v1', ready: 1, effectiveWeight: 70 },
    { name: 'v2', ready: 1, effectiveWeight: 20 },
    { name: 'v3', ready: 1, effectiveWeight: 10 },
  ]);
  expect(status.history.at(-1)).toMatchObject({ user: 'admin', summary: 'v1=70 v2=20 v3=10' });
  expect((await ns.kubectl('get splits').ok()).stdout).toMatch(/web\s+Ready\s+v1=70 v2=20 v3=10/);
  await eventually(async () => {
    const reasons = (await ns.list('Event'))
      .filter(({ involvedObject }) => involvedObject.kind === 'Split')
      .map(({ reason }) => reason);
    expect(reasons).toEqual(expect.arrayContaining(['Routed', 'Changed']));
  });
});

test('a server-side dry run gets the real patch, and neither it nor a converged cluster causes a write', async ({
  ns,
  expect,
}) => {
  await runningSplit(ns, ['v1'], virtualService('web'));
  await eventually(async () => (await ns.list('Event')).some(({ reason }) => reason === 'Routed'));
  await eventually(async () => (await ns.writes()).length > 0);
  const before = (await ns.writes()).length;

  const stdin = toYaml(deployment('web', 'v2'));
  const dry = JSON.parse((await ns.kubectl('apply --dry-run=server -o json -f -', { stdin }).ok()).stdout);
  await ns.kubectl('annotate service web touched=yes').ok();
  await ns.kubectl('annotate virtualservice.networking.istio.io web touched=yes').ok();
  await consistently(async () => expect((await ns.writes()).slice(before)).toEqual([]), 3000);

  const real = JSON.parse((await ns.kubectl('apply -o json -f -', { stdin }).ok()).stdout);
  expect(dry.spec.template.metadata.labels.serviceVersion).toBe('v2');
  expect(real.spec).toEqual(dry.spec);
  expect(real.spec.selector).toEqual(deployment('web', 'v2').spec.selector);
});

test('an unlabelled Deployment, its Service and its route are never touched', async ({ ns, newNamespace, expect }) => {
  const applied = await ns
    .kubectl('apply -f -', { stdin: toYaml(service('web'), deployment('web'), httpRoute('web', ns.host)) })
    .ok();
  await ns.rolledOut();
  // The controller has had its chance once it has dealt with something that came later.
  await runningSplit(await newNamespace(), ['v1']);

  expect(applied.stderr).toBe('');
  expect((await ns.get('Deployment', 'web')).spec.template.metadata.labels).toEqual({ app: 'web', deployment: 'web' });
  expect(await ns.list('Split')).toEqual([]);
  expect(await ns.writes()).toEqual([]);
});

test('each port of a Service still reaches itself, over tcp and gRPC too, and a TLS port is named', async ({
  ns,
  expect,
}) => {
  const ports = [
    { name: 'http', port: 8080 },
    { name: 'grpc', port: 9090 },
    { name: 'tcp-db', port: 5432 },
    { name: 'https', port: 443 },
  ];
  await ns.apply(service('web', { ports }), deployment('web', 'v1'));
  const { status } = await ns.splitIs('web');
  const { spec } = await ns.get('VirtualService', 'web-trafficsplit');
  const portsOf = (rules) => rules.map(({ match, route }) => [match[0].port, route[0].destination.port.number]);
  expect(portsOf(spec.http)).toEqual([
    [8080, 8080],
    [9090, 9090],
  ]);
  expect(portsOf(spec.tcp)).toEqual([[5432, 5432]]);
  expect(spec.tls).toBeUndefined();
  expect(status.message).toContain('no route takes them on port 443');

  await ns.patch('Split', 'web', { spec: { providers: ['gateway-api'] } });
  await eventually(async () => expect(await ns.list('VirtualService')).toEqual([]));
  for (const [kind, port] of [
    ['HTTPRoute', 8080],
    ['GRPCRoute', 9090],
  ] as const) {
    const route = await ns.get(kind, `web.${port}-trafficsplit`);
    expect(route.spec.parentRefs).toEqual([{ group: '', kind: 'Service', name: 'web', port }]);
    expect(route.spec.rules[0].backendRefs).toMatchObject([{ port, weight: 100 }]);
  }
});

test('the CRD refuses a bad Split by itself', async ({ ns, expect }) => {
  const weights = (...pairs) => ({ weights: pairs.map(([version, weight]) => ({ version, weight })) });
  const refusals = [
    [weights(['v1', 80], ['v2', 30]), 'must total 100, 1000 or 10000'],
    [weights(), 'must total 100, 1000 or 10000'],
    [weights(['v1', 50], ['v1', 50]), 'list each version once'],
    [weights(['v1', 110], ['v2', -10]), 'greater than or equal to 0'],
    [weights(['not a label', 100]), 'should match'],
    [weights(...Array.from({ length: 20 }, (_, index) => [`v${index}`, 5])), 'at most 16'],
    [{ providers: ['nginx'] }, 'Unsupported value'],
    [{ rules: [{ name: 'qa', version: 'v1', match: { headers: [{ name: 'x' }] } }] }, 'either value or regex'],
  ] as const;
  for (const [spec, message] of refusals) {
    const split = { apiVersion: 'trafficsplit.dev/v1alpha1', kind: 'Split', metadata: { name: 'web' }, spec };
    await expect(ns.create(split)).rejects.toThrow(message);
  }
});
