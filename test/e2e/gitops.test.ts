import { helmUpgrade } from '../support/chart.ts';
import { eventually, httpRoute, test, toYaml, virtualService } from '../support/cluster.ts';
import { gatewayHasJudged, routeSays, runningSplit, weightsIn } from '../support/routes.ts';

const ROUTES = {
  VirtualService: (_host, timeout) =>
    virtualService('web', { http: [{ timeout, route: [{ destination: { host: 'web' } }] }] }),
  HTTPRoute: (host, request) =>
    httpRoute('web', host, { rules: [{ timeouts: { request }, backendRefs: [{ name: 'web', port: 80 }] }] }),
};
const timeoutIn = ({ spec }) => spec.http?.[0].timeout ?? spec.rules[0].timeouts.request;
const kubectl =
  (command) =>
  (ns, ...routes) =>
    ns.kubectl(`${command} -f -`, { stdin: toYaml(...routes) }).ok();
/** Kubernetes refuses this if anyone writes the object between kubectl's read and its write, as Traefik does its status. */
const replace = async (ns, ...routes) => {
  await gatewayHasJudged(ns, 'web');
  return kubectl('replace')(ns, ...routes);
};
const TOOLS = {
  'kubectl apply': [kubectl('apply'), kubectl('apply')],
  'kubectl apply --server-side': [kubectl('apply --server-side'), kubectl('apply --server-side')],
  'kubectl replace': [kubectl('create'), replace],
  'helm upgrade': [helmUpgrade, helmUpgrade],
};

for (const [tool, [create, update]] of Object.entries(TOOLS)) {
  test(`${tool} of a plain route keeps the weights in every revision, and takes the other changes`, async ({
    ns,
    expect,
  }) => {
    const kinds = Object.keys(ROUTES) as (keyof typeof ROUTES)[];
    const both = (timeout) => kinds.map((kind) => ROUTES[kind](ns.host, timeout));
    await create(ns, ...both('5s'));
    await runningSplit(ns, ['v1', 'v2'], virtualService('unrelated'));
    await ns.plugin('set web v2=20').ok();
    const recordings = await Promise.all(kinds.map((kind) => ns.record(kind, 'web')));
    const generations = () => Promise.all(kinds.map(async (kind) => (await ns.get(kind, 'web')).metadata.generation));

    const before = await generations();
    expect((await update(ns, ...both('5s')))?.stderr ?? '').toBe('');
    expect(await generations()).toEqual(before);
    await update(ns, ...both('7s'));
    await ns.plugin('set web v2=30 --direct').ok();
    await ns.splitIs('web');
    await update(ns, ...both('9s'));

    for (const recording of recordings) {
      const seen = (await recording.stop()).map((route) => `${timeoutIn(route)} ${JSON.stringify(weightsIn(route))}`);
      expect([...new Set(seen)]).toEqual([
        '5s {"v1":80,"v2":20}',
        '7s {"v1":80,"v2":20}',
        '7s {"v1":70,"v2":30}',
        '9s {"v1":70,"v2":30}',
      ]);
    }

    await ns.kubectl('annotate service web trafficsplit.dev/enabled=false').ok();
    await eventually(async () => {
      for (const kind of kinds) {
        const { metadata } = await ns.get(kind, 'web');
        expect(JSON.stringify([metadata.labels, metadata.annotations])).not.toContain('trafficsplit');
      }
    });
    expect((await ns.get('VirtualService', 'web')).spec).toEqual(ROUTES.VirtualService(ns.host, '9s').spec);
    await routeSays(ns, 'HTTPRoute', 'web', { plain: 1 });
    await update(ns, ...both('11s'));
  });
}

test('a server-side diff of the plain route is empty', async ({ ns, expect }) => {
  const stdin = toYaml(httpRoute('web', ns.host), virtualService('web'));
  await ns.kubectl('apply --server-side -f -', { stdin }).ok();
  await runningSplit(ns, ['v1', 'v2'], virtualService('unrelated'));
  await ns.plugin('set web v2=20').ok();
  expect(await ns.kubectl('diff --server-side -f -', { stdin })).toMatchObject({ code: 0, stdout: '' });
});

test('weights edited by hand are overridden with a warning, and an old export cannot bring its weights back', async ({
  ns,
  expect,
}) => {
  await runningSplit(ns, ['v1', 'v2'], virtualService('web'));
  await ns.plugin('set web v2=20').ok();
  const { metadata, ...exported } = await ns.get('VirtualService', 'web');

  const patch = JSON.stringify([{ op: 'replace', path: '/spec/http/0/route/1/weight', value: 99 }]);
  const { stderr } = await ns
    .kubectl(['patch', 'virtualservice.networking.istio.io', 'web', '--type=json', '-p', patch])
    .ok();
  expect(stderr).toContain('the weights of web stay at v1=80 v2=20; change them with: kubectl trafficsplit set web');
  expect(weightsIn(await ns.get('VirtualService', 'web'))).toEqual({ v1: 80, v2: 20 });

  await ns.plugin('set web v2=60').ok();
  const { name, labels, annotations } = metadata;
  const stdin = JSON.stringify({ ...exported, metadata: { name, labels, annotations } });
  expect(weightsIn(JSON.parse((await ns.kubectl('replace -o json -f -', { stdin }).ok()).stdout))).toEqual({
    v1: 40,
    v2: 60,
  });
});
