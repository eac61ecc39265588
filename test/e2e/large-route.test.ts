import { deployment, eventually, service, test, toYaml, virtualService } from '../support/cluster.ts';
import { routeSays } from '../support/routes.ts';

test('a route too large for stickiness is told so, still rolls back, and gets it once there is room', async ({
  ns,
  expect,
}) => {
  const http = Array.from({ length: 720 }, (_, index) => ({
    match: [{ uri: { prefix: `/api/v1/resource-${index}/` } }],
    route: [{ destination: { host: 'web', port: { number: 80 } } }],
  }));
  const stdin = toYaml(virtualService('web', { http }));
  await ns.kubectl('apply -f -', { stdin }).ok();
  await ns.apply(service('web'), deployment('web', 'v1'), deployment('web', 'v2'));
  await ns.rolledOut();
  await ns.splitIs('web');

  const weights = ['v1', 'v2'].map((version) => ({ version, weight: 50 }));
  await ns.patch('Split', 'web', { spec: { weights, sticky: { cookie: 'side' } } });
  await routeSays(ns, 'VirtualService', 'web', { v1: 50, v2: 50 });
  await eventually(async () => {
    const { status } = await ns.splitIs('web', 'Degraded');
    expect(status.findings).toMatchObject([{ message: expect.stringMatching(/sticky is left out: its annotations/) }]);
  });

  await ns.patch('Split', 'web', { spec: { weights: [{ version: 'v1', weight: 100 }] } });
  await routeSays(ns, 'VirtualService', 'web', { v1: 100 });

  await ns
    .kubectl('annotate virtualservices.networking.istio.io web kubectl.kubernetes.io/last-applied-configuration-')
    .ok();
  await ns.kubectl('apply --server-side --force-conflicts -f -', { stdin }).ok();
  await ns.patch('Split', 'web', { spec: { weights } });
  await ns.splitIs('web');
  expect((await ns.writes()).filter(({ code }) => code === 422)).toEqual([]);
});
