import { deployment, eventually, service, split, test, toYaml, virtualService } from '../../support/cluster.ts';
import { deployWeb, grant, refused, routed, weightsIn } from './web.ts';

test('set and promote return once the routes are written', async ({ ns, expect }) => {
  await deployWeb(ns, ['v1', 'v2', 'v3']);
  const { stdout, stderr } = await ns.plugin('set web v2=20').ok();
  expect(await routed(ns)).toEqual({ v1: 80, v2: 20 });
  expect(stdout).toMatch(/^v2 +1\/1 +20% +█{4}░{16}$/m);
  expect(stdout).toContain('v1=100 → v1=80 v2=20');
  expect(stderr).not.toMatch(/Warning|error/);

  const moved = await ns.plugin('set web v3=+0.5% --from v1 -o json').ok();
  expect(weightsIn(JSON.parse(moved.stdout))).toEqual({ v1: 795, v2: 200, v3: 5 });
  await ns
    .plugin(['traffic-split', '--servingName', 'web', '--servingVersions', '"v1, v2,v3"', '--weights', '70,20,10 '])
    .ok();
  expect(await routed(ns)).toEqual({ v1: 70, v2: 20, v3: 10 });
  await ns.plugin('trs --name web -v v1:70 -v v2:30').ok();
  expect(await routed(ns)).toEqual({ v1: 70, v2: 30 });

  await ns.plugin('promote web v3').ok();
  expect(await routed(ns)).toEqual({ v3: 100 });
  const { generation } = (await ns.get('Split', 'web')).metadata;
  expect((await ns.plugin('promote web v3').ok()).stdout).toContain('unchanged');
  expect((await ns.get('Split', 'web')).metadata.generation).toBe(generation);
});

test('a refused set changes nothing, and a forced one that is not in force fails', async ({ ns, sandbox, expect }) => {
  await deployWeb(ns);
  await ns.apply(deployment('web', 'v3', { ready: false }));
  const before = (await ns.get('Split', 'web')).metadata.generation;
  const refusals: [string, RegExp][] = [
    ['web v1=70 v2=40', /total 110/],
    ['web v1=50 v2=20 v3=0', /must total 100/],
    ['web v1=80', /set web v1=80 v2=20/],
    ['web v2=-5', /negative/],
    ['web v9=5', /v1, v2, v3/],
    ['wbe v2=5', /no Service "wbe".*: web\./],
    ['web v3=5', /v3 is not ready.*--force/],
  ];
  for (const [args, message] of refusals) {
    expect(await ns.plugin(`set ${args}`), args).toMatchObject({ ...refused(expect, 2, message), stdout: '' });
  }
  const lost = await sandbox.kubectl(`trafficsplit -n=${ns.name}-lost trs --name web -v v1:100`);
  expect(lost).toMatchObject(refused(expect, 2, /namespace ".*-lost" does not exist/));
  expect(await sandbox.api.find('Namespace', `${ns.name}-lost`)).toBeUndefined();
  expect((await ns.get('Split', 'web')).metadata.generation).toBe(before);

  expect(await ns.plugin('set web v3=5 --force')).toMatchObject(refused(expect, 1, /say v1=100, not v1=95 v3=5/));
  expect(weightsIn(await ns.get('Split', 'web'))).toEqual({ v1: 95, v3: 5 });
});

test('set fails where only a pin points at the Service', async ({ ns, expect }) => {
  const pinned = virtualService('web', { http: [{ route: [{ destination: { host: 'web', subset: 'subset-v1' } }] }] });
  await ns.apply(pinned, service('web'), deployment('web', 'v1'), deployment('web', 'v2'));
  await ns.rolledOut();
  expect(await ns.plugin('set web v2=20')).toMatchObject(refused(expect, 1, /No route carries the split.*--take-over/));
});

test('--dry-run shows the diff and writes nothing; --direct writes it', async ({ ns, expect }) => {
  await deployWeb(ns);
  const { stdout } = await ns.plugin('set web v2=20 --dry-run').ok();
  expect(stdout).toContain(`+++ Split/${ns.name}/web`);
  expect(stdout.split(`+++ VirtualService/${ns.name}/web-trafficsplit`)[1]).toMatch(
    /^\+ +subset: subset-v2\n.* weight: 20$/m,
  );
  const coloured = await ns.plugin('promote web v2 --dry-run', { env: { FORCE_COLOR: '1', NO_COLOR: '' } }).ok();
  expect(coloured.stdout).toContain('\x1b[32m+');
  expect(weightsIn(await ns.get('Split', 'web'))).toEqual({ v1: 100 });
  expect(await routed(ns)).toEqual({ v1: 100 });

  await ns.plugin('set web v2=20 --direct').ok();
  expect(await routed(ns)).toEqual({ v1: 80, v2: 20 });
  expect((await ns.plugin('history web').ok()).stdout).toMatch(/admin \(self-reported\) +set/);
});

test('concurrent changes are all kept, and --if-revision lets one through', async ({ ns, expect }) => {
  await deployWeb(ns);
  const nudges = await Promise.all(Array.from({ length: 5 }, () => ns.plugin('set web v2=+2 --from v1')));
  for (const { code, stderr } of nudges) expect([0, 5], stderr).toContain(code);
  const { status } = await ns.splitIs('web');
  expect(await routed(ns)).toEqual({ v1: 90, v2: 10 });
  expect(status.history.filter(({ command }) => command === 'set')).toHaveLength(5);

  const shares = [30, 40, 50];
  const rivals = await Promise.all(
    shares.map((share) => ns.plugin(`set web v2=${share} --if-revision ${status.revision}`)),
  );
  const codes = rivals.map(({ code }) => code);
  expect(codes.toSorted((a, b) => a - b)).toEqual([0, 5, 5]);
  expect((await routed(ns)).v2).toBe(shares[codes.indexOf(0)]);
});

test('history tells who and why, and undo passes over a failover', async ({ ns, expect }) => {
  await deployWeb(ns);
  await grant(ns, 'alice', {
    apiGroups: ['trafficsplit.dev'],
    resources: ['splits'],
    verbs: ['get', 'list', 'watch', 'update'],
  });
  const alice = (args) => ns.plugin(args, { user: 'alice' });
  expect(await alice('undo web')).toMatchObject(refused(expect, 2, /no earlier state/));
  await alice('route web v2 --name qa --header x-qa=1').ok();
  await alice(['set', 'web', 'v2=20', '--reason', 'first canary']).ok();
  await ns.setPods('web-v2', { ready: false });
  await ns.splitIs('web', 'Degraded');
  await ns.setPods('web-v2', { ready: true });
  await alice('wait web --for=ready=v2 --for=applied').ok();
  await alice('rollback web --to v1').ok();
  expect((await ns.get('Split', 'web')).spec.rules).toBeUndefined();

  const { stdout } = await alice('history web').ok();
  expect(stdout).toMatch(/Z +alice +set +v1=100 +v1=80 v2=20 +first canary$/m);
  expect(stdout).toMatch(/controller +failover +v1=80 v2=20 +v1=100/);
  const restored = JSON.parse((await alice('undo web -o json').ok()).stdout);
  expect(restored.spec.rules).toMatchObject([{ name: 'qa' }]);
  expect(await routed(ns)).toEqual({ v1: 80, v2: 20 });

  const failover = restored.status.history.find(({ type }) => type === 'failover');
  expect(await alice(`undo web --to-revision ${failover.revision}`)).toMatchObject(refused(expect, 2, /is a failover/));
  await alice('undo web --to-revision 1').ok();
  expect(await routed(ns)).toEqual({ v1: 100 });
  expect(await alice('set web v9=1')).toMatchObject(refused(expect, 2, /Its versions: v1, v2/));
  expect(await ns.plugin('set web v2=1 --as bob')).toMatchObject(refused(expect, 1, /"bob" cannot get/));
});

test('suspend holds the routes until resume or rollback', async ({ ns, expect }) => {
  await deployWeb(ns);
  await ns.splitIs('web');
  await ns.plugin('suspend web').ok();
  expect(await ns.plugin('set web v2=20')).toMatchObject(refused(expect, 1, /suspended/));
  expect(await routed(ns)).toEqual({ v1: 100 });
  await ns.plugin('resume web').ok();
  expect(await routed(ns)).toEqual({ v1: 80, v2: 20 });

  await ns.plugin('suspend web').ok();
  expect((await ns.plugin('rollback web --to v1').ok()).stdout).toContain('suspended → active');
  expect(await routed(ns)).toEqual({ v1: 100 });
});

test('a change to a Split from Git warns that Git wins', async ({ ns, expect }) => {
  await ns.kubectl('apply -f -', { stdin: toYaml(split('web', { v1: 100 })) }).ok();
  await deployWeb(ns);
  expect((await ns.plugin('set web v2=20').ok()).stderr).toMatch(/Warning: .*Git wins/);
  const { stdout } = await ns.plugin('get web --export').ok();
  expect(stdout).not.toMatch(/status|resourceVersion|annotations|uid|suspend/);
  await ns.plugin('promote web v1').ok();
  await ns.kubectl('apply -f -', { stdin: stdout }).ok();
  await eventually(async () => expect(await routed(ns)).toEqual({ v1: 80, v2: 20 }));
});

test("kubectl's spellings of --dry-run and --request-timeout work, and take no other word", async ({ ns, expect }) => {
  await deployWeb(ns);
  for (const flag of ['--dry-run=server', '--dry-run=client', '--dry-run=none --dry-run']) {
    expect((await ns.plugin(`set ${flag} web v2=20 --request-timeout 20`).ok()).stderr).toContain('Dry run');
  }
  expect(await ns.plugin('set web v2=20 --dry-run=yes')).toMatchObject(refused(expect, 2, /client, server or none/));
  expect(await ns.plugin('get --request-timeout=1ms')).toMatchObject(refused(expect, 1, /did not answer in 0.001s/));
  expect(await routed(ns)).toEqual({ v1: 100 });
  await ns.plugin('set web v2=20 --dry-run=none --request-timeout=0 --reason --dry-run=server').ok();
  expect(await routed(ns)).toEqual({ v1: 80, v2: 20 });
  for (const word of ['status', 'list', 'describe']) {
    expect(await ns.plugin(`${word} web`)).toMatchObject(refused(expect, 2, /"kubectl trafficsplit get"/));
  }
});

test('versions that are gone leave the spec at the next change of weights', async ({ ns, expect }) => {
  await ns.apply(split('web', { v1: 100, v2: 0, gone: 0 }));
  await deployWeb(ns);
  const listed = async () => (await ns.get('Split', 'web')).spec.weights.map(({ version }) => version);
  expect((await ns.plugin('get web --export').ok()).stdout).not.toContain('gone');
  await ns.plugin('promote web v2').ok();
  expect(await listed()).toEqual(['v1', 'v2']);
  await ns.delete('Deployment', 'web-v1');
  await eventually(async () => (await ns.get('Split', 'web')).status.versions.length === 1);
  await ns.plugin('rollback web --to v2').ok();
  expect(await listed()).toEqual(['v2']);
});

test('rollback during a relabel says how to stop the rollout', async ({ ns, expect }) => {
  const web = (version, ready) => deployment('web', version, { name: 'web', ready });
  await ns.apply(service('web'), web('v1', true));
  await ns.splitIs('web');
  await ns.apply(web('v2', false));
  await eventually(async () => (await ns.get('Split', 'web')).status.versions.length === 2);
  expect((await ns.plugin('rollback web --to v1').ok()).stderr).toMatch(/Warning: .*kubectl rollout undo/);
  expect((await ns.plugin('get web').ok()).stdout).toContain('kubectl rollout undo');
});

test('history lists, and undo reaches past, more failovers than there are deliberate changes', async ({
  ns,
  expect,
}) => {
  await deployWeb(ns);
  const { history, revision } = JSON.parse((await ns.plugin('set web v2=20 -o json').ok()).stdout).status;
  const { time, before, after } = history.at(-1);
  const failovers = Array.from({ length: 30 }, (_, index) => ({
    type: 'failover',
    revision: revision + index + 1,
    summary: 'v2 cannot serve',
    time,
    before: after,
    after: before,
  }));
  const patch = JSON.stringify({ status: { history: [...history, ...failovers], revision: revision + 30 } });
  await ns.kubectl(['patch', 'split', 'web', '--subresource=status', '--type=merge', '-p', patch]).ok();
  expect(JSON.parse((await ns.plugin('history web -o json').ok()).stdout)).toHaveLength(history.length + 30);
  await ns.plugin('undo web').ok();
  expect(await routed(ns)).toEqual({ v1: 100 });
});
