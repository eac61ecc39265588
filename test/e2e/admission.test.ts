import { deployment, eventually, service, split, test, toYaml } from '../support/cluster.ts';
import { routeSays, runningSplit } from '../support/routes.ts';

for (const flags of ['', '--server-side']) {
  test(`relabel, rollout undo and re-apply ${flags} keep the pods' label true to their code`, async ({
    ns,
    expect,
  }) => {
    const apply = (version) =>
      ns.kubectl(`apply -f - ${flags}`.trim(), { stdin: toYaml(deployment('web', version, { name: 'web' })) }).ok();
    const runs = async (version) => {
      const { metadata, spec } = await ns.get('Deployment', 'web');
      expect([metadata.labels.serviceVersion, spec.template.metadata.labels.serviceVersion]).toEqual([
        version,
        version,
      ]);
      await ns.rolledOut();
      await routeSays(ns, 'VirtualService', 'web-trafficsplit', { [version]: 100 });
      await ns.splitIs('web');
    };
    await ns.apply(service('web'));
    await apply('v1');
    await runs('v1');
    expect((await apply('v2')).stderr).toContain('this restarts the pods');
    await runs('v2');
    await ns.kubectl('rollout undo deployment/web').ok();
    await runs('v1');
    await apply('v1');
    await runs('v1');

    for (const { spec } of await ns.list('ReplicaSet')) {
      expect(`web:${spec.template.metadata.labels.serviceVersion}`).toBe(spec.template.spec.containers[0].image);
    }
    expect((await ns.get('Split', 'web')).spec.weights).toEqual([{ version: 'v1', weight: 100 }]);
  });
}

test('only a selector that pins another version is denied', async ({ ns, expect }) => {
  const pinned = deployment('web', 'v1', { podLabels: { serviceVersion: 'v1' } });
  pinned.spec.selector = { matchLabels: { app: 'web', serviceVersion: 'v1' } };
  await ns.apply(pinned);
  const { code, stderr } = await ns.kubectl('label deployment web-v1 serviceVersion=v2 --overwrite');
  expect(code).toBe(1);
  expect(stderr).toMatch(/selector requires another version.*create a new Deployment for v2/);
});

test('warnings say that no Service selects the pods, and that a deletion takes traffic with it', async ({
  ns,
  expect,
}) => {
  expect((await ns.kubectl('apply -f -', { stdin: toYaml(deployment('lonely', 'v1')) }).ok()).stderr).toContain(
    'no Service selects these pods',
  );
  await runningSplit(ns, ['v1', 'v2', 'v3']);
  await ns.plugin('set web v2=20').ok();
  expect((await ns.kubectl('delete deployment web-v3').ok()).stderr).toBe('');
  await eventually(async () => {
    const { stderr } = await ns.kubectl('delete deployment web-v2 --dry-run=server').ok();
    expect(stderr).toContain('this deletes v2, which has 20% of the traffic of web');
  });
});

test('a Split is refused a pattern that is not RE2, and its journal cannot be forged', async ({ ns, expect }) => {
  const rules = [{ name: 'qa', version: 'v1', match: { headers: [{ name: 'x', regex: '(?=a)' }] } }];
  await expect(ns.create(split('web', { v1: 100 }, { rules }))).rejects.toThrow(
    'rule qa: the pattern for x is not RE2',
  );

  const forged = split('web', { v1: 100 });
  const entry = { generation: 1, time: '2020-01-01T00:00:00Z', user: 'alice', reason: 'why', spec: {} };
  forged.metadata.annotations = { 'trafficsplit.dev/journal': JSON.stringify([entry]) };
  await ns.create(forged);
  expect((await ns.splitIs('web', 'Pending')).status.history).toMatchObject([{ user: 'admin', reason: 'why' }]);
});
