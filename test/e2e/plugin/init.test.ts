import { deployment, httpRoute, service, test, toYaml, virtualService } from '../../support/cluster.ts';
import { deployWeb, refused, weightsIn } from './web.ts';

const versionOf = async (ns, name) => (await ns.get('Deployment', name)).spec.template.metadata.labels.serviceVersion;

test('init shows what is to come, and opts a running Service in with no failed request', async ({ ns, expect }) => {
  const optedOut = service('web', { annotations: { 'trafficsplit.dev/enabled': 'false' } });
  await ns.apply(optedOut, deployment('web'), httpRoute('web', ns.host));
  await ns.reachable();

  const rehearsal = await ns.plugin('init web --version 1.10 --dry-run').ok();
  expect(rehearsal.stdout).toMatch(/restarts its pods[^]*\+\+\+ HTTPRoute[^]*\+ +name: web-1-10-/);
  expect(await versionOf(ns, 'web')).toBeUndefined();

  const load = ns.load();
  const { stdout } = await ns.plugin('init web --version 1.10 --timeout 60s -o json').ok();
  expect(JSON.parse(stdout).status).toMatchObject({ phase: 'Ready', traffic: '1.10=100' });
  expect((await ns.get('Service', 'web')).metadata.annotations).toBeUndefined();
  await ns.dividesAs({ '1.10': 100 });
  expect((await load.stop()).failures).toEqual([]);
});

test('init never guesses which Deployment is meant', async ({ ns, expect }) => {
  await ns.apply(service('web'), ...['a', 'b'].map((name) => deployment('web', undefined, { name })));
  expect(await ns.plugin('init web --version v1')).toMatchObject(refused(expect, 2, /a, b.*--deployment a/));
  expect(await ns.plugin('init web --version v/1')).toMatchObject(refused(expect, 2, /label's value/));
  expect(await ns.plugin('init web')).toMatchObject(refused(expect, 2, /--version v1/));

  expect((await ns.plugin('init web --version v1 --deployment b').ok()).stderr).toContain(
    'Deployment/a has no version',
  );
  await ns.plugin('init web --version v1').ok();
  expect([await versionOf(ns, 'a'), await versionOf(ns, 'b')]).toEqual([undefined, 'v1']);
  expect(await ns.plugin('init web --version v2 --deployment b')).toMatchObject(refused(expect, 2, /v1 already/));
});

const subsets = {
  apiVersion: 'networking.istio.io/v1',
  kind: 'DestinationRule',
  metadata: { name: 'web' },
  spec: { host: 'web', subsets: ['v1', 'v2'].map((name) => ({ name, labels: { serviceVersion: name } })) },
};
const to = (subset, match?) => ({ match, route: [{ destination: { host: 'web', subset } }] });
const shares = ({ spec }) =>
  spec.http.map(({ route }) => route.map((one) => `${one.destination.subset}:${one.weight ?? 100}`).join());

test('init --take-over moves no traffic, keeps header pins, and outlasts a re-apply', async ({ ns, expect }) => {
  const pinned = virtualService('web', { http: [to('v1', [{ headers: { qa: { exact: '1' } } }]), to('v2')] });
  await ns.apply(subsets, pinned, service('web'), deployment('web', 'v1'), deployment('web', 'v2'));
  await ns.rolledOut();
  const recording = await ns.record('VirtualService', 'web');

  expect((await ns.plugin('init web --take-over --dry-run').ok()).stdout).toMatch(/^\+ +- version: v2$/m);
  await ns.plugin('init web --take-over').ok();
  expect(weightsIn(await ns.get('Split', 'web'))).toEqual({ v2: 100 });
  expect(new Set((await recording.stop()).map((route) => shares(route).join(' ')))).toEqual(new Set(['v1:100 v2:100']));

  await ns.plugin('set web v1=30').ok();
  await ns.kubectl('apply -f -', { stdin: toYaml(pinned) }).ok();
  expect(shares(await ns.get('VirtualService', 'web'))).toEqual(['v1:100', 'v2:70,v1:30']);
  expect((await ns.plugin('init web --take-over').ok()).stdout).toContain('nothing to take over');
});

test('init --take-over refuses to move traffic', async ({ ns, expect }) => {
  const edge = virtualService('web', { name: 'edge', gateways: ['edge'], http: [to('v2')] });
  await deployWeb(ns, ['v1', 'v2'], subsets, virtualService('web'), edge);
  expect(await ns.plugin('init web --take-over')).toMatchObject(
    refused(expect, 2, /would move traffic.*promote web v2/),
  );
});

test("doctor's suggestion labels every Deployment at once, and the preview has both Services", async ({
  ns,
  expect,
}) => {
  const versioned = (version) => deployment('web', undefined, { name: `web-${version}`, podLabels: { version } });
  const routes = [httpRoute('web', ns.host), httpRoute('external', `external.${ns.host}`)];
  await ns.apply(service('web'), service('web', { name: 'external' }), ...['v1', 'v2', 'v3'].map(versioned), ...routes);
  await ns.reachable();
  expect(await ns.plugin('init web --from-label tier')).toMatchObject(
    refused(expect, 2, /"tier".*--from-label version/),
  );
  expect(await ns.plugin('init web --from-label version --version v1')).toMatchObject({ code: 2 });

  const { checks } = JSON.parse((await ns.plugin('doctor web -o json')).stdout);
  const [, command] =
    /"kubectl (trafficsplit init .*)"/.exec(checks.find(({ name }) => name === 'labels').remedy) ?? [];
  const { stdout } = await ns.sandbox.kubectl(`${command} --timeout 60s`).ok();
  expect(stdout).toContain('The traffic of web will be v1=100, with v2, v3 cut to 0%');
  expect(stdout).toContain('Service external selects the same pods');
  for (const name of ['web', 'external']) expect(stdout).toContain(`+++ HTTPRoute/${ns.name}/${name}`);
  for (const version of ['v1', 'v2', 'v3']) expect(await versionOf(ns, `web-${version}`)).toBe(version);
  await ns.dividesAs({ v1: 100 });

  const { managedFields } = (await ns.get('Deployment', 'web-v1')).metadata;
  expect(managedFields.filter(({ manager }) => manager.startsWith('kubectl'))).toEqual([]);
  expect((await ns.plugin('init web --from-label version').ok()).stdout).not.toContain('gets the label');
});
