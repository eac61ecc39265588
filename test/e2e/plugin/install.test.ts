import { deployment, httpRoute, productNamespace, service, test } from '../../support/cluster.ts';
import { deployWeb, refused } from './web.ts';

test('install lists the Services that another label would split, before it changes anything', async ({
  ns,
  sandbox,
  expect,
}) => {
  const labels = (track) => ({ name: `reviews-${track}`, labels: { track }, podLabels: { track } });
  await ns.apply(
    service('reviews'),
    service('reviews', { name: 'left-out', annotations: { 'trafficsplit.dev/enabled': 'false' } }),
    httpRoute('reviews', ns.host),
    ...['v1', 'v2', 'v3'].map((track) => deployment('reviews', undefined, labels(track))),
  );
  await deployWeb(ns, ['v1']);
  await ns.rolledOut();
  const listing = `\n  ${ns.name}/reviews: v1=100, with v2, v3 cut to 0%\n`;

  const refusal = await ns.plugin('install --version-label track');
  expect(refusal).toMatchObject({ ...refused(expect, 2, /Add --force/), stdout: '' });
  expect(refusal.stderr).toContain(listing);
  expect(refusal.stderr).not.toContain('left-out');

  const rehearsal = await ns.plugin('install --version-label track --force --dry-run=server').ok();
  expect(rehearsal.stderr).toContain(listing);
  expect(rehearsal.stdout).toContain('configmap/trafficsplit-config configured (server dry run)');
  const { data } = await sandbox.api.in(productNamespace).get('ConfigMap', 'trafficsplit-config');
  expect(data.versionLabel).not.toBe('track');

  const same = await ns.plugin('install --dry-run=server').ok();
  expect(same.stdout + same.stderr).not.toMatch(/configured|created|deleted|Warning/);
});
