/** Whether a version has the pods for the share that it is given. */
import { deployment, eventually, httpRoute, service, split, test } from '../support/cluster.ts';
import { grant, refused } from './plugin/web.ts';

async function fourAndOne(ns, v2 = {}) {
  const workloads = [deployment('web', 'v1', { replicas: 4 }), deployment('web', 'v2', v2)];
  await ns.apply(split('web', { v1: 100 }), service('web'), httpRoute('web', ns.host), ...workloads);
  await ns.rolledOut();
  await ns.splitIs('web');
}

const replicasOf = async (ns, name) => (await ns.get('Deployment', name)).spec.replicas;

function autoscaler(name) {
  const spec = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, maxReplicas: 9 };
  return { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata: { name }, spec };
}

test('every command that puts the traffic on too few pods says so', async ({ ns, expect }) => {
  await fourAndOne(ns);
  const overload = /each pod of v2 \(it has 1\) takes [34] times the load .* Scale it to [34] pods/;
  const warns = async (command) => overload.test((await ns.plugin(command).ok()).stderr);
  for (const command of [
    'promote web v2',
    'undo web',
    'set web v2=75',
    'rollback web --to v2',
    'ramp web v2 --steps 5:1h,100 --detach',
  ]) {
    expect(await warns(command), command).toBe(true);
    expect(await warns('rollback web --to v1')).toBe(false);
  }
  expect(await warns('set web v2=25')).toBe(false);
});

test('--scale gives the version its pods before any traffic, also from none', async ({ ns, expect }) => {
  await fourAndOne(ns, { replicas: 0 });
  await ns.plugin('set web v2=50 --scale').ok();
  expect((await ns.get('Deployment', 'web-v2')).status.readyReplicas).toBe(2);
  expect((await ns.plugin('promote web v2 --scale --dry-run').ok()).stderr).toContain(
    'Would scale Deployment web-v2 from 2 to 4',
  );
  expect(await replicasOf(ns, 'web-v2')).toBe(2);

  const { stderr } = await ns.plugin('ramp web v2 --steps 100 --scale').ok();
  expect(stderr).not.toContain('times the load');
  expect([await replicasOf(ns, 'web-v1'), await replicasOf(ns, 'web-v2')]).toEqual([4, 4]);
  await ns.dividesAs({ v2: 100 });
});

test('--scale moves no traffic while the new pods are not ready', async ({ ns, expect }) => {
  await fourAndOne(ns);
  const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'full' }, spec: { hard: { pods: '5' } } };
  await ns.apply(quota);
  await eventually(async () => (await ns.get('ResourceQuota', 'full')).status.used?.pods === '5');
  expect(await ns.plugin('promote web v2 --scale --timeout 8s')).toMatchObject(
    refused(expect, 3, /v2 has 1 of 4 pods ready/),
  );
  expect((await ns.get('Split', 'web')).status.traffic).toBe('v1=100');
});

test('--scale changes nothing where it would not last, or where the caller may not scale', async ({ ns, expect }) => {
  await fourAndOne(ns, { labels: { 'kustomize.toolkit.fluxcd.io/name': 'shop' } });
  const promote = (options) => ns.plugin('promote web v2 --scale', options);
  expect(await promote()).toMatchObject(refused(expect, 2, /Flux owns its replicas.*Commit replicas: 4/));
  await ns.apply(deployment('web', 'v2'), autoscaler('web-v2'));
  expect(await promote()).toMatchObject(refused(expect, 2, /HorizontalPodAutoscaler web-v2 owns its replicas/));
  await ns.delete('HorizontalPodAutoscaler', 'web-v2');
  await grant(
    ns,
    'alice',
    { apiGroups: ['trafficsplit.dev'], resources: ['splits'], verbs: ['*'] },
    { apiGroups: ['apps', 'autoscaling'], resources: ['*'], verbs: ['get', 'list'] },
  );
  expect(await promote({ user: 'alice' })).toMatchObject(refused(expect, 1, /deployments\/scale/));
  expect([await replicasOf(ns, 'web-v2'), (await ns.get('Split', 'web')).metadata.generation]).toEqual([1, 1]);
});

test("doctor finds an autoscaler whose target is gone, and one that sees another version's pods", async ({
  ns,
  expect,
}) => {
  const broad = deployment('web', 'v1');
  broad.spec.selector = { matchLabels: { app: 'web' } };
  await ns.apply(service('web'), broad, deployment('web', 'v2'), ...['web', 'web-v1', 'web-v2'].map(autoscaler));
  await ns.splitIs('web');
  const { checks } = JSON.parse((await ns.plugin('doctor web -o json')).stdout);
  expect(checks.filter(({ name }) => name === 'autoscalers')).toMatchObject([
    { status: 'warning', message: expect.stringContaining('scales Deployment web, which does not exist') },
    { status: 'warning', message: expect.stringContaining('scales web-v1 by the load of the pods of web-v2 too') },
  ]);
});
