/** Each of these changes the whole mesh: its defaults for `exportTo`, or whether istiod runs. */
import { statusWith } from '../e2e/web-split.ts';
import {
  deployment,
  eventually,
  exposedVirtualService,
  service,
  sleep,
  TestNamespace,
  test,
  virtualService,
} from '../support/mesh.ts';
import { runningSplit } from '../support/routes.ts';
import { putInEtcd, storedBy } from '../support/upgrade/stored.ts';

const PRIVATE_RULES = { settings: { defaultDestinationRuleExportTo: ['.'] } };
const SHARES = { v1: 70, v2: 30 };
const LIMIT = 50;
/** The server reads the mesh's settings every five seconds. */
const untilSettingsAreRead = () => sleep(6000);

const limitingRule = (exportTo?: string[]) => ({
  apiVersion: 'networking.istio.io/v1',
  kind: 'DestinationRule',
  metadata: { name: 'web' },
  spec: { host: 'web', exportTo, trafficPolicy: { connectionPool: { tcp: { maxConnections: LIMIT } } } },
});

/** For each of the proxy's clusters for a subset of the Service, whether it has the user's limit. */
async function limitsIn(proxy, ns, name = 'web'): Promise<boolean[]> {
  return (await proxy.configDump('dynamic_active_clusters'))
    .filter(({ cluster }) => new RegExp(`\\|subset-.*\\|${name}\\.${ns.name}\\.`).test(cluster.name))
    .map(({ cluster }) => cluster.circuit_breakers.thresholds[0].max_connections === LIMIT);
}

test.for([
  {
    mesh: 'rules are private by default',
    options: PRIVATE_RULES,
    exportTo: undefined,
    orders: ['never', 'before', 'after'],
  },
  { mesh: "the user's rule is private", options: {}, exportTo: ['.'], orders: ['before'] },
  { mesh: 'all is public', options: {}, exportTo: undefined, orders: ['before', 'after'] },
])(
  "where $mesh, no request fails from opt-in to release, and the user's policy applies to whom it did",
  async ({ options, exportTo, orders }, { newNamespace, newSidecar, configureMesh, gateway, expect }) => {
    await configureMesh(options);
    await untilSettingsAreRead();
    const isPublic = options !== PRIVATE_RULES && !exportTo;
    const play = async (order) => {
      const ns = await newNamespace();
      const stable = (version?: string) => deployment('web', version, { name: 'stable' });
      await ns.apply(
        service('web'),
        stable(),
        exposedVirtualService('web', ns.host),
        ...(order === 'before' ? [limitingRule(exportTo)] : []),
      );
      const sidecar = await newSidecar(ns);
      const callers = [sidecar, gateway.to(ns.host)];
      for (const caller of callers) await caller.reachable();
      const loads = callers.map((caller) => caller.load({ rate: 20 }));

      await ns.apply(stable('v1'));
      for (const proxy of [sidecar, gateway]) await proxy.hasSplit(ns, 'web');
      await ns.apply(deployment('web', 'v2'), ...(order === 'after' ? [limitingRule(exportTo)] : []));
      await ns.plugin('wait web --for=ready=v2').ok();
      await ns.plugin('set web v2=30').ok();
      for (const caller of callers) await caller.dividesAs(SHARES);
      expect(await limitsIn(sidecar, ns), order).toEqual([order !== 'never', order !== 'never']);
      expect(await limitsIn(gateway, ns), order).toEqual([isPublic, isPublic]);
      expect((await ns.splitIs('web')).status.findings).toBeUndefined();

      await ns.plugin('release web --force').ok();
      await eventually(async () => expect(await limitsIn(sidecar, ns)).toEqual([]));
      for (const load of loads) expect((await load.stop()).failures, order).toEqual([]);
    };
    await Promise.all(orders.map(play));
  },
);

test('where routes are private by default, the callers that do not see one are named', async ({
  ns,
  newNamespace,
  newSidecar,
  sidecar,
  configureMesh,
}) => {
  await configureMesh({ settings: { defaultVirtualServiceExportTo: ['.'] } });
  const outsider = (await newSidecar(await newNamespace())).to(`web.${ns.name}`);
  await runningSplit(ns, ['v1', 'v2'], virtualService('web'));
  await statusWith(ns, /Callers outside \S+ do not see VirtualService web, and reach every version/);
  await sidecar.dividesAs({ v1: 100 });
  await outsider.dividesAs({ v1: 50, v2: 50 }, { tolerance: 30 });
  await ns.apply(virtualService('web', { exportTo: ['*'] }));
  await outsider.dividesAs({ v1: 100 });
});

test('an upgrade mends the hidden subsets and the capturing rules that f40265e wrote, and fails no request', async ({
  sandbox,
  product,
  configureMesh,
  newSidecar,
  gateway,
  expect,
  onTestFinished,
}) => {
  const { namespace, objects } = storedBy('f40265e-faults');
  const ns = await TestNamespace.create(sandbox, namespace);
  onTestFinished(() => (ns.end(), ns.clear()));
  await Promise.all([product.stop(), configureMesh(PRIVATE_RULES)]);
  await putInEtcd(sandbox, objects);
  const sidecar = await newSidecar(ns);
  const edge = (name) => gateway.to(`${name}.${namespace}.test`);
  const hidden = ['hidden', 'hidden-older-rule', 'hidden-newer-rule'];
  const captured = { path: '/api/x?app=other', cookies: { side: 'v2' } };
  const reached = async (name) => Object.keys((await edge(name).sendMany(20, captured)).by('image'));

  for (const name of hidden) await sidecar.to(name).dividesAs({ v1: 80, v2: 20 });
  for (const name of hidden) expect((await edge(name).send()).status).toBe(503);
  for (const name of ['istio-captures', 'gateway-captures'])
    await eventually(async () => expect(await reached(name)).toEqual([`${name}:v2`]));
  const sound = [...hidden.map((name) => sidecar.to(name)), edge('istio-captures'), edge('gateway-captures')];
  const loads = sound.map((caller) => caller.load({ rate: 20 }));

  await product.start();
  for (const name of hidden) {
    await edge(name).dividesAs({ v1: 80, v2: 20 });
    expect(await limitsIn(sidecar, ns, name)).toEqual([name !== 'hidden', name !== 'hidden']);
    expect(await limitsIn(gateway, ns, name)).toEqual([false, false]);
  }
  for (const name of ['istio-captures', 'gateway-captures'])
    await eventually(async () => expect(await reached(name)).toEqual(['other:latest']));
  await edge('istio-captures').dividesAs({ v2: 100 }, { cookies: captured.cookies, count: 20 });
  for (const caller of sound) await caller.dividesAs({ v1: 80, v2: 20 });
  for (const load of loads) expect((await load.stop()).failures).toEqual([]);
});

test('doctor says so when istiod has no ready pod, and the traffic stays behind', async ({
  ns,
  newNamespace,
  sidecar,
  istiod,
  expect,
}) => {
  const system = await newNamespace();
  await system.apply(deployment('istiod'));
  await runningSplit(ns, ['v1', 'v2'], virtualService('web'));
  await Promise.all([system.rolledOut(), sidecar.dividesAs({ v1: 100 })]);
  expect((await ns.plugin('doctor web').ok()).stdout).toContain('istiod is running');

  await Promise.all([istiod.stop(), system.apply(deployment('istiod', undefined, { replicas: 0 }))]);
  await system.rolledOut();
  await ns.plugin('set web v2=100').ok();
  await sidecar.dividesAs({ v1: 100 });
  expect(await ns.plugin('doctor web')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('istiod has no ready pod'),
  });
});
