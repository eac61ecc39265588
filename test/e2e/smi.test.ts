import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { installCrds } from '../sandbox/crds.ts';
import type { Json } from '../sandbox/kinds.ts';
import {
  deployment,
  eventually,
  minimalCrd,
  service,
  split,
  startSandbox,
  TestNamespace,
  test,
  toYaml,
} from '../support/cluster.ts';

const OPT_OUT = { metadata: { annotations: { 'trafficsplit.dev/enabled': 'false' } } };

function trafficSplit(root: string, weights: Json, version = 'v1alpha4'): Json {
  const backends = Object.entries(weights).map(([name, weight]) => ({ service: name, weight }));
  return {
    apiVersion: `split.smi-spec.io/${version}`,
    kind: 'TrafficSplit',
    metadata: { name: root },
    spec: { service: root, backends },
  };
}

function ownService(version: string): Json {
  return service('web', { name: `web-${version}`, selector: { app: 'web', serviceVersion: version } });
}

/** Each backend's weight, by the version that its Service selects, or else by its name. */
async function weightsIn(ns: TestNamespace, route: Json): Promise<Json> {
  const { spec } = await ns.get(route, route.metadata.name);
  const pairs = spec.backends.map(async ({ service: name, weight }: Json) => [
    (await ns.find('Service', name))?.spec.selector.serviceVersion ?? name,
    weight,
  ]);
  return Object.fromEntries(await Promise.all(pairs));
}

test("a TrafficSplit is generated, refuses what SMI cannot do, and makes way for the user's", async ({
  ns,
  expect,
}) => {
  await ns.apply(split('web', { v1: 70, v2: 20, v3: 10 }, { providers: ['smi'] }), service('web'));
  await ns.apply(...['v1', 'v2', 'v3'].map((version) => deployment('web', version)));
  await ns.splitIs('web');
  const generated = await ns.get('TrafficSplit', 'web-trafficsplit');
  expect(generated.spec.service).toBe('web');
  expect(await weightsIn(ns, generated)).toEqual({ v1: 70, v2: 20, v3: 10 });

  const refused = await ns.plugin('mirror web v3=10');
  expect(refused.code).not.toBe(0);
  expect(refused.stderr + refused.stdout).toContain('smi cannot mirror');

  const theirs = trafficSplit('web', { web: 80, legacy: 20 });
  await ns.apply(theirs);
  await eventually(async () => !(await ns.find('TrafficSplit', 'web-trafficsplit')));
  expect(await weightsIn(ns, theirs)).toEqual({ v1: 56, v2: 16, v3: 8, legacy: 20 });
  await ns.kubectl('apply --server-side --force-conflicts -f -', { stdin: toYaml(theirs) }).ok();
  expect(await weightsIn(ns, theirs)).toEqual({ v1: 56, v2: 16, v3: 8, legacy: 20 });

  await ns.patch('Service', 'web', OPT_OUT);
  await eventually(async () => expect((await ns.get(theirs, 'web')).spec).toEqual(theirs.spec));
});

test('release never makes the root its own backend', async ({ ns, expect }) => {
  const theirs = trafficSplit('web', { 'web-v1': 0.75, 'web-v2': 0.25 });
  await ns.apply(ownService('v1'), ownService('v2'), theirs, service('web'));
  await ns.apply(...['v1', 'v2', 'v3'].map((version) => deployment('web', version)));
  expect((await ns.splitIs('web')).status.traffic).toMatch(/v1=75.*v2=25/);
  await ns.rolledOut();
  await ns.plugin('set web v1=30 v2=20 v3=50').ok();
  expect(await weightsIn(ns, theirs)).toEqual({ v1: 30, v2: 20, v3: 50 });
  await ns.patch('Service', 'web', OPT_OUT);
  await eventually(async () => expect(await weightsIn(ns, theirs)).toEqual({ v1: 30, v2: 20 }));
});

function linkerdCrd(): string | Json {
  const upstream = join(process.env.TRAFFICSPLIT_CRDS ?? '', 'alternatives', 'smi-linkerd.yaml');
  return existsSync(upstream) ? upstream : minimalCrd('split.smi-spec.io', 'TrafficSplit', ['v1alpha1', 'v1alpha2']);
}

test("Linkerd's CRD is picked up when it arrives, and its quantities keep their meaning", { timeout: 300_000 }, async ({
  expect,
  onTestFinished,
}) => {
  const cluster = await startSandbox({ parts: ['controllers', 'node'], crds: [] });
  onTestFinished(() => cluster.stop());
  await cluster.product.install([]);
  await cluster.product.launch();
  const ns = await TestNamespace.create(cluster);
  await ns.apply(service('web'), deployment('web', 'v1'));
  await eventually(async () => expect((await ns.splitIs('web', 'Pending')).status.message).toContain('no mesh'));

  await installCrds(cluster.api, [linkerdCrd()]);
  await ns.splitIs('web');
  const generated = trafficSplit('web-trafficsplit', {}, 'v1alpha1');
  expect(await weightsIn(ns, generated)).toEqual({ v1: 100 });

  const other = await TestNamespace.create(cluster);
  const theirs = trafficSplit('web', { 'web-v1': '1', 'web-v2': '250m' }, 'v1alpha1');
  await other.apply(ownService('v1'), ownService('v2'), theirs, service('web'));
  await other.apply(deployment('web', 'v1'), deployment('web', 'v2'));
  expect((await other.splitIs('web')).status.traffic).toMatch(/v1=80.*v2=20/);
  await other.plugin('set web v2=12.5').ok();
  await other.kubectl('apply --server-side --force-conflicts -f -', { stdin: toYaml(theirs) }).ok();
  for (const version of ['v1alpha1', 'v1alpha2']) {
    expect(await weightsIn(other, trafficSplit('web', {}, version))).toEqual({ v1: 875, v2: 125 });
  }

  await other.plugin('set web v2=20').ok();
  await other.patch('Service', 'web', OPT_OUT);
  await eventually(async () => expect((await other.get(theirs, 'web')).spec).toEqual(theirs.spec));
});
