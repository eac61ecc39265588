import { versionServiceName } from '../../shared/model/names.ts';
import {
  consistently,
  deployment,
  eventually,
  service,
  split,
  test,
  toYaml,
  virtualService,
} from '../support/cluster.ts';
import { defineKind, grantServer, setScript } from '../support/scripts.ts';
import { twoWay } from '../unit/script/scripts.ts';

const [V1, V2, V3] = ['v1', 'v2', 'v3'].map((version) => versionServiceName('web', version));
const to = (host, weight, more) => ({ destination: { host }, weight, ...more });
const targetOf = ({ apiVersion, kind, metadata }) => ({ apiVersion, kind, name: metadata.name });
const ours = (route, weights, more) =>
  split('web', weights, { providers: ['script'], targets: [targetOf(route)], ...more });

async function deploy(ns, ...versions) {
  await ns.apply(service('web'));
  for (const version of versions) await ns.apply(deployment('web', version, { replicas: 1 }));
  await ns.rolledOut();
}

/** A kind of the test's own, with its script, and one object of it. */
async function arrange(ns, { source = twoWay, schema, granted = true } = {}) {
  const group = `${ns.name}.test`;
  await Promise.all([defineKind(ns.sandbox, 'Lane', group, schema), granted && grantServer(ns.sandbox, group)]);
  const useScript = (text) => setScript(ns.sandbox, 'Lane', group, text);
  await useScript(source);
  const lane = (spec = {}, name = 'main') => ({
    apiVersion: `${group}/v1`,
    kind: 'Lane',
    metadata: { name, labels: { app: 'web' } },
    spec: { hosts: ['web'], options: {}, filters: [], http: [{ route: [to('web')] }], ...spec },
  });
  return { group, lane, useScript, stored: (name = 'main') => ns.get(lane(), name) };
}

const says = (ns, pattern) =>
  eventually(async () => {
    const { status } = await ns.get('Split', 'web');
    if (pattern.test(JSON.stringify(status?.findings))) return status;
    throw new Error(`${pattern} is not in ${JSON.stringify(status)}`);
  });

test('a two-way script follows the weights, the user and the ConfigMap, and release restores the original', async ({
  ns,
  expect,
}) => {
  const { lane, stored, useScript } = await arrange(ns);
  const apply = (object, flags = '') => ns.kubectl(`apply -f - ${flags}`.trim(), { stdin: toYaml(object) }).ok();
  const holds = (spec) => eventually(async () => expect((await stored()).spec).toEqual(lane(spec).spec));
  await apply(lane());
  await ns.apply(ours(lane(), { v1: 80, v2: 20 }));
  await deploy(ns, 'v1', 'v2');
  await holds({ http: [{ route: [to(V1, 80), to(V2, 20)] }] });
  expect((await ns.splitIs('web')).status.routes).toMatchObject([
    { provider: 'script', kind: 'Lane', role: 'adopted' },
  ]);

  await ns.plugin('set web v2=50').ok();
  const route = [to(V1, 50), to(V2, 50)];
  await holds({ http: [{ route }] });

  await apply(lane({ http: [{ timeout: '1s', route: [to('web')] }] }));
  await holds({ http: [{ timeout: '1s', route }] });

  await ns.patch(lane(), 'main', [{ op: 'add', path: '/spec/http/0/retries', value: 3 }]);
  await useScript(`obj.data.spec.canary = obj.canaryWeight .. '%' obj.data.labels.split = 'yes' ${twoWay}`);
  await holds({ canary: '50%', http: [{ timeout: '1s', retries: 3, route }] });
  expect((await stored()).metadata.labels).toEqual({ app: 'web', split: 'yes' });

  await ns.delete('Split', 'web');
  await eventually(async () => expect((await ns.splitIs('web')).spec.targets).toEqual([targetOf(lane())]));

  await ns.patch('Split', 'web', { spec: { targets: null } });
  await holds({ http: [{ timeout: '1s', retries: 3, route: [to('web')] }] });
  const { labels, annotations } = (await stored()).metadata;
  expect(labels).toEqual({ app: 'web' });
  expect(Object.keys(annotations)).toEqual(['kubectl.kubernetes.io/last-applied-configuration']);
});

test("server-side apply does not conflict, and the API server's defaults are not taken for the user's", async ({
  ns,
  expect,
}) => {
  const open = (properties) => ({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true, properties });
  const schema = open({
    canary: { type: 'object', properties: { weight: { type: 'integer' }, mode: { type: 'string', default: 'fast' } } },
  });
  const source = `obj.data.spec.canary = { weight = obj.canaryWeight, unknown = true } ${twoWay}`;
  const { lane, stored } = await arrange(ns, { source, schema });
  const apply = (object) => ns.kubectl('apply --server-side -f -', { stdin: toYaml(object) }).ok();
  const expected = { canary: { weight: 20, mode: 'fast' }, http: [{ route: [to(V1, 80), to(V2, 20)] }] };
  await apply(lane());
  await ns.apply(ours(lane(), { v1: 80, v2: 20 }));
  await deploy(ns, 'v1', 'v2');
  await ns.splitIs('web');

  await apply(lane({ hosts: ['shop'] }));
  await eventually(async () => expect((await stored()).spec).toEqual(lane({ ...expected, hosts: ['shop'] }).spec));
  await eventually(async () => {
    const { resourceVersion } = (await stored()).metadata;
    await consistently(async () => (await stored()).metadata.resourceVersion === resourceVersion, 1000);
  });

  await ns.patch('Service', 'web', { metadata: { annotations: { 'trafficsplit.dev/enabled': 'false' } } });
  await eventually(async () => expect((await stored()).spec).toEqual(lane({ hosts: ['shop'] }).spec));
});

test('a script that fails on one target, or cannot take three versions, changes none', async ({ ns, expect }) => {
  const source = `if obj.data.spec.fussy and obj.canaryWeight == 50 then\nwhile true do end\nend ${twoWay}`;
  const { lane, stored } = await arrange(ns, { source });
  const lanes = [lane(), lane({ fussy: true }, 'fussy')];
  await ns.apply(...lanes, ours(lane(), { v1: 80, v2: 20 }, { targets: lanes.map(targetOf) }));
  await deploy(ns, 'v1', 'v2', 'v3');
  await ns.splitIs('web');
  const before = await Promise.all([stored(), stored('fussy')]);

  await ns.patch('Split', 'web', { spec: split('web', { v1: 50, v2: 50 }).spec });
  const { status } = await ns.splitIs('web', 'Failed');
  expect(status.message).toMatch(/Lane\/fussy.*lua\.traffic\.routing\.Lane\.\S+:2: it ran for more than 1s/);
  expect(status.traffic).toBe('v1=80 v2=20');

  const refused = await ns.plugin('set web v1=50 v2=30 v3=20');
  expect(refused.code).not.toBe(0);
  expect(refused.stderr).toMatch(/two-way script.*3 versions/);
  expect(await Promise.all([stored(), stored('fussy')])).toEqual(before);

  await ns.plugin('set web v1=0 v2=0 v3=100').ok();
  expect((await stored('fussy')).spec.http).toEqual([{ route: [to(V3, 100), to(V3, 0)] }]);
});

test('a target needs a script, rights and an object in its own namespace', async ({ ns, newNamespace, expect }) => {
  const { group, lane, useScript } = await arrange(ns, { source: null, granted: false });
  const other = await newNamespace();
  const foreign = await other.apply(lane());
  await ns.apply(ours(lane(), { v1: 100 }));
  await deploy(ns, 'v1');
  expect((await says(ns, /has no script.*lua\.traffic\.routing\.Lane/)).phase).toBe('Failed');
  await useScript(twoWay);
  await says(ns, /forbidden.*Grant get, list, watch and patch on lanes/);
  await grantServer(ns.sandbox, group);
  await says(ns, /does not exist in namespace/);
  await ns.apply(lane());
  await ns.splitIs('web');
  expect(await other.get(lane(), 'main')).toEqual(foreign);

  await ns.apply(service('api'), deployment('api', 'v1', { replicas: 1 }));
  await ns.apply(split('api', { v1: 100 }, { providers: ['script'], targets: [targetOf(lane())] }));
  await eventually(async () =>
    expect((await ns.get('Split', 'api')).status.message).toMatch(/manages it for Split web/),
  );
});

test('the bundled script splits an HTTPProxy three ways, in a dry run, by the server and directly', async ({
  ns,
  expect,
}) => {
  const proxy = {
    apiVersion: 'projectcontour.io/v1',
    kind: 'HTTPProxy',
    metadata: { name: 'web' },
    spec: { virtualhost: { fqdn: ns.host }, routes: [{ services: [{ name: 'web', port: 80 }] }] },
  };
  const entries = async () =>
    (await ns.get(proxy, 'web')).spec.routes[0].services.map(({ name, weight }) => [name, weight]);
  await ns.apply(proxy, ours(proxy, { v1: 100 }));
  await deploy(ns, 'v1', 'v2', 'v3');
  await ns.splitIs('web');

  expect((await ns.plugin('set web v2=20 v3=10 --dry-run').ok()).stdout).toMatch(new RegExp(`^\\+.*name: ${V3}`, 'm'));
  expect(await entries()).toEqual([[V1, 100]]);
  await ns.plugin('set web v2=20 v3=10').ok();
  expect(await entries()).toEqual([
    [V1, 70],
    [V2, 20],
    [V3, 10],
  ]);
  await ns.plugin('set web v1=0 v2=50 v3=50 --direct').ok();
  expect(await entries()).toEqual([
    [V2, 50],
    [V3, 50],
  ]);
});

test('a user who may not read the scripts can shift traffic through the server, but not directly', async ({
  ns,
  expect,
}) => {
  const { group, lane, stored } = await arrange(ns);
  await ns.kubectl(`create role lanes --verb get,list,patch --resource lanes.${group}`).ok();
  await ns.kubectl('create rolebinding lanes --role lanes --user alice').ok();
  await ns.kubectl('create rolebinding edit --clusterrole edit --user alice').ok();
  await ns.apply(lane(), ours(lane(), { v1: 100 }));
  await deploy(ns, 'v1', 'v2');
  await ns.splitIs('web');

  await ns.plugin('set web v2=20', { user: 'alice' }).ok();
  expect((await stored()).spec.http).toEqual([{ route: [to(V1, 80), to(V2, 20)] }]);
  const direct = await ns.plugin('set web v2=30 --direct', { user: 'alice' });
  expect(direct.code).not.toBe(0);
  expect(direct.stderr).toContain('cannot read ConfigMap trafficsplit-system/trafficsplit-scripts');
});

test('a VirtualService passes from the istio provider to a script without ever being unsplit', async ({
  ns,
  expect,
}) => {
  await setScript(ns.sandbox, 'VirtualService', 'networking.istio.io', twoWay);
  await ns.apply(virtualService('web'), split('web', { v1: 80, v2: 20 }));
  await deploy(ns, 'v1', 'v2');
  await ns.splitIs('web');
  const recording = await ns.record('VirtualService', 'web');

  await ns.patch('Split', 'web', { spec: { targets: [targetOf(virtualService('web'))] } });
  const { status } = await ns.splitIs('web');
  expect(status.routes).toMatchObject([{ provider: 'script', name: 'web', callers: ['mesh'] }]);
  const revisions = await recording.stop();
  for (const { spec } of revisions) expect(spec.http[0].route.map(({ weight }) => weight)).toEqual([80, 20]);
  expect(revisions.at(-1).spec).toMatchObject({ hosts: ['web'], http: [{ route: [to(V1, 80), to(V2, 20)] }] });
  expect(revisions.at(-1).metadata.labels).toBeUndefined();
  expect(await ns.list('VirtualService')).toHaveLength(1);
  await eventually(async () => expect(await ns.list('DestinationRule')).toEqual([]));
});
