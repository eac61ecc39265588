import { deployment, eventually, httpRoute, split, test } from '../../support/cluster.ts';
import { deployWeb, grant, refused } from './web.ts';

test('get prints each form, and says which routes cover whom', async ({ ns, expect }) => {
  expect(await ns.plugin('get')).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('No Splits') });
  await deployWeb(ns, ['v1', 'v2'], httpRoute('web', ns.host));
  await ns.plugin('set web v2=25').ok();
  const get = async (args: string) => (await ns.plugin(`get ${args}`).ok()).stdout;

  expect(await get('web')).toMatch(/^Ingress: +HTTPRoute\/web\nIn-cluster: VirtualService\/web-trafficsplit$/m);
  expect(await get('-A')).toMatch(new RegExp(`^${ns.name} +web +Ready +v2 +1/1 +25% .*█{5}░{15}$`, 'm'));
  expect(await get('svc/web -o wide')).toMatch(/^v1 +1\/1 +75% .*75% +web-v1 /m);
  expect(await get('-o name')).toBe('split.trafficsplit.dev/web\n');
  expect(JSON.parse(await get('-o json'))).toMatchObject({
    kind: 'List',
    items: [{ kind: 'Split', status: { phase: 'Ready' } }],
  });
  expect(await get('web -o yaml')).toMatch(/^kind: Split$/m);
});

test('get says that no mesh carries the split, and a change at the gateway does not repeat it', async ({
  ns,
  expect,
}) => {
  const gatewayOnly = split('web', { v1: 100 }, { providers: ['gateway-api'] });
  await ns.apply(gatewayOnly);
  await deployWeb(ns, ['v1', 'v2'], httpRoute('web', ns.host));
  await eventually(async () => expect((await ns.plugin('get web').ok()).stdout).toContain('No mesh has reported'));
  expect((await ns.plugin('set web v2=25').ok()).stderr).not.toContain('No mesh');

  await ns.delete('HTTPRoute', 'web');
  await eventually(async () => (await ns.get('Split', 'web')).status.routes.length === 1);
  expect(await ns.plugin('set web v2=30')).toMatchObject(refused(expect, 1, /No mesh has reported/));
});

test('get --watch prints a plain line for each change in a pipe', async ({ ns, expect }) => {
  await deployWeb(ns);
  const watch = ns.plugin('get web --watch');
  await eventually(() => /web +Ready +v1=100/.test(watch.output.stdout));
  await ns.plugin('set web v2=20').ok();
  await eventually(() => /web +Ready +v1=80 v2=20/.test(watch.output.stdout));
  watch.child.kill('SIGINT');
  const { code, stdout } = await watch;
  expect(code).toBe(0);
  expect(stdout).not.toContain('\x1b');
});

test('wait follows a version from its deployment until the old one has drained', async ({ ns, expect }) => {
  await deployWeb(ns, ['v1']);
  const ready = ns.plugin('wait web --for=ready=v2');
  await ns.apply(deployment('web', 'v2'));
  expect((await ready.ok()).stdout).toBe('web: v2 is ready\n');
  expect(await ns.plugin('wait web --for=drained=v11')).toMatchObject(refused(expect, 2, /no version "v11"/));
  expect(await ns.plugin('wait web --for=drained=v1 --timeout 0')).toMatchObject(
    refused(expect, 3, /still gets traffic/),
  );

  await ns.plugin('route web v1 --name old --header x-old=1').ok();
  await ns.plugin('promote web v2').ok();
  expect(await ns.plugin('wait web --for=drained=v1 --timeout 0')).toMatchObject(refused(expect, 3, /rule old/));
  const removedAt = Date.now();
  await ns.plugin('route web --remove old').ok();
  await ns.plugin('wait web --for=drained=v1').ok();
  expect((await ns.get('Split', 'web')).status.drainTimeMs).toBe(2000);
  expect(Date.now() - removedAt).toBeGreaterThanOrEqual(1000);
});

test('a namespace administrator can preview, write directly and complete', async ({ ns, sandbox, expect }) => {
  await deployWeb(ns);
  await grant(ns, 'carol', { apiGroups: ['*'], resources: ['*'], verbs: ['*'] });
  const carol = { user: 'carol' };
  expect((await ns.plugin('set web v2=20 --dry-run', carol).ok()).stdout).toContain('subset-v2');
  await ns.plugin('route web v2 --name qa --header x-qa=1 --direct', carol).ok();

  const offered = async (...words: string[]) =>
    (await sandbox.run('kubectl_complete-trafficsplit', ['-n', ns.name, ...words], carol).ok()).stdout
      .trim()
      .split('\n');
  expect(await offered('pro')).toEqual(['promote', ':4']);
  expect(await offered('set', '')).toEqual(['web', ':4']);
  expect(await offered('set', 'web', 'v1=5', '')).toEqual(['v2=', ':6']);
  expect(await offered('rollback', 'web', '--to', '')).toEqual(['v1', 'v2', ':4']);
  expect(await offered('route', 'web', '--remove', '')).toEqual(['qa', ':4']);
  expect(await offered('wait', 'web', '--for=dr')).toEqual(['drained=v1', 'drained=v2', ':4']);
  expect(await offered('get', '-n', 'default', '')).toEqual([':4']);

  const { stdout: script } = await ns.plugin('completion').ok();
  expect((await sandbox.run('sh', ['-c', script, 'sh', 'get', '--wa']).ok()).stdout).toBe('--watch\n:4\n');
});
