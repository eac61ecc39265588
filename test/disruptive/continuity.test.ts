import { helmUpgrade } from '../support/chart.ts';
import { deployment, eventually, httpRoute, service, test } from '../support/cluster.ts';
import { gatewayHasJudged, routeSays } from '../support/routes.ts';

test('not one request fails, and no version at 0% answers, from first adoption to release', async ({
  ns,
  product,
  expect,
}) => {
  const route = (request) =>
    httpRoute('web', ns.host, { rules: [{ timeouts: { request }, backendRefs: [{ name: 'web', port: 80 }] }] });
  const stable = (version, image?) => deployment('web', version, { name: 'stable', replicas: 2, image });
  await ns.delayEndpoints(300);
  await ns.apply(service('web'), stable(undefined));
  await helmUpgrade(ns, route('10s'));
  await ns.rolledOut();
  await ns.reachable();
  const load = ns.load({ rate: 100 });
  /** Runs a step, and checks that only these versions answered during it. */
  const step = async (name, allowed, act) => {
    const began = Date.now();
    await act();
    await ns.sendMany(20);
    const tally = load.tally.between(began, Date.now());
    expect(tally.failures, name).toEqual([]);
    if (allowed)
      expect(
        Object.keys(tally.versions).filter((version) => !allowed.includes(version)),
        name,
      ).toEqual([]);
  };

  await step('first adoption', undefined, async () => {
    await ns.apply(stable('v1'));
    await routeSays(ns, 'HTTPRoute', 'web', { v1: 100 });
    await gatewayHasJudged(ns, 'web');
    await ns.dividesAs({ v1: 100 });
  });
  await step('new versions, one never ready', ['v1'], async () => {
    await ns.apply(deployment('web', 'v2'), deployment('web', 'idle'), deployment('web', 'broken', { ready: false }));
    await ns.rolledOut('web-v2', 'web-idle');
    await ns.plugin('wait web --for=ready=v2').ok();
    expect((await ns.plugin('set web broken=10 --force')).code).not.toBe(0);
    await ns.splitIs('web', 'Degraded');
  });
  await step('ten shifts', ['v1', 'v2'], async () => {
    const templates = async () => (await ns.list('Deployment')).map(({ metadata }) => metadata.generation);
    const before = await templates();
    for (const share of [5, 50, 100, 0, 0.5, 99, 33.33, 0, 75, 40])
      await ns.plugin(`set web v1=${100 - share} v2=${share}`).ok();
    await ns.dividesAs({ v1: 60, v2: 40 });
    expect(await templates()).toEqual(before);
  });
  await step('a rolling update', ['v1', 'v2'], async () => {
    await ns.apply(stable('v1', 'web:patched'));
    await ns.rolledOut('stable');
  });
  await step('a relabel in place', ['v1', 'v2', 'v3'], async () => {
    await ns.apply(stable('v3'));
    await ns.rolledOut('stable');
    await ns.dividesAs({ v3: 60, v2: 40 });
    await ns.splitIs('web');
  });
  await step('a relabel of a lone pod, and its undo', ['v2', 'v3', 'v4'], async () => {
    await ns.apply(deployment('web', 'v4', { name: 'web-v2' }));
    await ns.rolledOut('web-v2');
    await ns.dividesAs({ v3: 60, v4: 40 });
    await ns.kubectl('rollout undo deployment/web-v2').ok();
    await ns.rolledOut('web-v2');
    await ns.dividesAs({ v3: 60, v2: 40 });
    await ns.splitIs('web');
  });
  await step('a Helm upgrade of the route', ['v2', 'v3'], () => helmUpgrade(ns, route('20s')));
  await step('killing the server', ['v2', 'v3'], async () => {
    await product.stop('SIGKILL');
    await ns.dividesAs({ v3: 60, v2: 40 });
    await product.start();
    await ns.plugin('promote web v3').ok();
    await ns.dividesAs({ v3: 100 });
  });
  await step('removing drained versions', ['v3'], async () => {
    for (const name of ['web-v2', 'web-idle', 'web-broken']) await ns.delete('Deployment', name);
    await eventually(async () => expect(await ns.list('Service')).toHaveLength(2));
  });
  await step('release', ['v3'], async () => {
    await ns.plugin('release web').ok();
    await eventually(async () => expect(await ns.list('Service')).toHaveLength(1));
  });

  const { total, failures } = await load.stop();
  expect(failures).toEqual([]);
  expect(total).toBeGreaterThan(500);
}, 300_000);
