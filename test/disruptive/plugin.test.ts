import { deployWeb, refused, routed, weightsIn } from '../e2e/plugin/web.ts';
import { deployment, eventually, service, test } from '../support/cluster.ts';

test('with no controller, a change prints its --direct form, and rollback needs none', async ({
  ns,
  sandbox,
  product,
  expect,
}) => {
  await deployWeb(ns);
  await ns.plugin('set web v2=10').ok();
  await product.stop();

  const unanswered = await ns.plugin('set web v2=+10 --timeout 3s');
  expect(unanswered).toMatchObject(refused(expect, 3, /no controller has applied it/));
  expect(await routed(ns)).toEqual({ v1: 90, v2: 10 });
  await sandbox.run('sh', ['-c', unanswered.stderr.trim().split('\n').at(-1)]).ok();
  expect(await routed(ns)).toEqual({ v1: 80, v2: 20 });

  const overtaken = ns.plugin('set web v2=30');
  await eventually(async () => weightsIn(await ns.get('Split', 'web')).v2 === 30);
  const rollback = await ns.plugin('rollback web --to v1').ok();
  expect(rollback.stderr).toContain('writing the routes directly');
  expect(await routed(ns)).toEqual({ v1: 100 });
  expect(await overtaken).toMatchObject(refused(expect, 5, /superseded/));
  expect((await ns.plugin('history web').ok()).stdout).toMatch(/admin \(self-reported\) +rollback/);

  await ns.plugin('undo web --to-revision 2 --direct').ok();
  expect(await routed(ns)).toEqual({ v1: 90, v2: 10 });

  // With no admission either, the pod templates must carry the label themselves.
  const labelled = (version: string) => deployment('api', version, { podLabels: { serviceVersion: version } });
  await ns.apply(service('api'), labelled('v1'), labelled('v2'));
  await ns.rolledOut();
  expect(await ns.plugin('set api v9=1 --direct')).toMatchObject(refused(expect, 2, /Its versions: v1, v2/));
  expect((await ns.plugin('set api v2=5 --dry-run').ok()).stdout).toContain(`+++ Split/${ns.name}/api`);
  expect(await ns.find('Split', 'api')).toBeUndefined();
  await ns.plugin('set api v2=5 --direct').ok();
  expect(await routed(ns, 'api')).toEqual({ v1: 95, v2: 5 });
  await ns.plugin('undo api --direct').ok();
  expect(await routed(ns, 'api')).toEqual({ v1: 100 });
});

test('aborting a ramp that no controller has started keeps what an earlier ramp settled', async ({
  ns,
  product,
  expect,
}) => {
  await deployWeb(ns);
  await ns.plugin('ramp web v2 --steps 100 --interval 1s').ok();
  await product.stop();
  expect(await ns.plugin('ramp web v1 --steps 50,100 --detach --timeout 2s')).toMatchObject({ code: 3 });
  await ns.plugin('abort web --direct').ok();
  const aborted = await ns.get('Split', 'web');
  expect([weightsIn(aborted), aborted.spec.ramp]).toEqual([{ v2: 100 }, undefined]);
  expect(await routed(ns)).toEqual({ v2: 100 });
});
