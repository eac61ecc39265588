import { eventually, httpRoute, service, split, test } from '../../support/cluster.ts';
import { deployWeb, refused, routed } from './web.ts';

const generated = async (ns) => [
  ...(await ns.list('Service', 'trafficsplit.dev/service')),
  ...(await ns.list('VirtualService', 'trafficsplit.dev/service')),
  ...(await ns.list('DestinationRule', 'trafficsplit.dev/service')),
];

test('release asks for --force, and then hands the route back with no failed request', async ({ ns, expect }) => {
  await deployWeb(ns, ['v1', 'v2'], httpRoute('web', ns.host));
  await ns.dividesAs({ v1: 100 });

  expect(await ns.plugin('release web')).toMatchObject(refused(expect, 2, /v1, v2.*--force/));
  expect(await ns.plugin('release web --force --if-revision 9')).toMatchObject(refused(expect, 5, /not 9/));
  expect(await ns.plugin('release wbe')).toMatchObject(refused(expect, 2, /no Service "wbe"/));
  const rehearsal = await ns.plugin('release web --dry-run').ok();
  expect(rehearsal.stdout).toMatch(/^\+ +name: web$/m);
  expect(rehearsal.stdout).toContain('+++ /dev/null');
  expect((await ns.get('Service', 'web')).metadata.annotations).toBeUndefined();

  const load = ns.load();
  const { stderr } = await ns.plugin('release web --force --reason done').ok();
  expect(stderr).toContain('init web');
  const route = await ns.get('HTTPRoute', 'web');
  expect(route.spec.rules[0].backendRefs).toMatchObject([{ name: 'web', port: 80 }]);
  expect([route.metadata.labels, route.metadata.annotations]).toEqual([undefined, undefined]);
  await eventually(async () => (await generated(ns)).length === 0 && !(await ns.find('Split', 'web')));
  expect((await load.stop()).failures).toEqual([]);
  await ns.plugin('release web').ok();
});

test('release --keep-routes leaves the weights, and warns of what Git holds', async ({ ns, expect }) => {
  await deployWeb(ns, ['v1', 'v2'], split('web', { v1: 70, v2: 30 }));
  await ns.apply(service('web'));
  await eventually(async () => expect(await routed(ns)).toEqual({ v1: 70, v2: 30 }));

  const { stdout, stderr } = await ns.plugin('release web --keep-routes -o json').ok();
  expect(JSON.parse(stdout)).toMatchObject({ service: 'web', routes: 'kept' });
  expect(stderr).toMatch(/Service web is managed by[^]*Split web is managed by/);
  expect(await routed(ns)).toEqual({ v1: 70, v2: 30 });
  expect((await ns.get('Split', 'web')).status.phase).toBe('Pending');
});

test('doctor, release and uninstall survive damaged records and stamps', async ({ ns, newNamespace, expect }) => {
  await deployWeb(ns, ['v1'], httpRoute('web', ns.host));
  const other = await newNamespace();
  const routing = { namespace: ns.name, service: 'web', weights: [], backends: [] };
  const records = [{ aliases: {} }, { plain: 7 }, { split: { spec: null } }].map((damage) =>
    JSON.stringify({ format: 1, serial: 1, edits: {}, services: [{ ...routing, ...damage }] }),
  );
  await other.apply(
    ...[...records, '{'].map((record, index) =>
      httpRoute('api', other.host, { name: `damaged-${index}`, annotations: { 'trafficsplit.dev/record': record } }),
    ),
    service('api', {
      labels: { 'trafficsplit.dev/service': 'gone' },
      annotations: { 'trafficsplit.dev/stamps': '[null,{"name":7}]' },
    }),
  );
  const { checks } = JSON.parse((await ns.plugin('doctor web -o json')).stdout);
  expect(checks).toContainEqual(expect.objectContaining({ name: 'split', status: 'ok' }));
  const { stdout, stderr } = await ns.plugin('uninstall --dry-run -o json').ok();
  expect(JSON.parse(stdout).released).toContain(`${ns.name}/web`);
  expect(stderr).toContain(`HTTPRoute/damaged-0 in ${other.name} has a record that cannot be read`);
  await ns.plugin('release web --direct').ok();
  expect((await ns.get('HTTPRoute', 'web')).spec.rules[0].backendRefs).toMatchObject([{ name: 'web' }]);
});
