import { deployment, eventually, service, test, virtualService } from '../../support/cluster.ts';
import { deployWeb, grant, refused } from './web.ts';

async function examine(ns, args = 'web', options = {}) {
  const { code, stdout, stderr } = await ns.plugin(`doctor -o json --timeout 0 ${args}`.trim(), options);
  if (!stdout) throw new Error(stderr);
  const { checks } = JSON.parse(stdout);
  const having = (status) => checks.filter((one) => one.status === status);
  return { code, checks, having, names: (status) => having(status).map(({ name }) => name) };
}

test('doctor passes a sound Service, writes nothing, and skips what it may not read', async ({ ns, expect }) => {
  await deployWeb(ns);
  await eventually(async () => expect((await examine(ns)).checks.filter(({ status }) => status !== 'ok')).toEqual([]));
  expect(await ns.plugin('doctor')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Service web'),
    stderr: '',
  });
  expect(await ns.list('Deployment')).toHaveLength(2);
  expect(await ns.plugin('doctor wbe')).toMatchObject(refused(expect, 2, /no Service "wbe"/));

  await grant(ns, 'alice', { apiGroups: ['trafficsplit.dev'], resources: ['splits'], verbs: ['*'] });
  const limited = await examine(ns, 'web', { user: 'alice' });
  expect(limited.code).toBe(0);
  expect(limited.names('skipped')).toEqual([
    'installation',
    'controller',
    'certificate',
    'server-rights',
    'labels',
    'selectors',
  ]);
  expect(limited.names('ok')).toEqual(expect.arrayContaining(['webhook', 'routes']));
  expect(limited.names('warning')).toEqual(['your-rights']);
});

test('doctor names strays, overlapping selectors and bypassing routes, with remedies', async ({
  ns,
  newNamespace,
  expect,
}) => {
  await deployWeb(ns);
  const stray = deployment('web', undefined, { name: 'legacy' });
  stray.spec.selector.matchLabels = { app: 'web' };
  await ns.apply(stray);
  await (await newNamespace()).apply(virtualService(`web.${ns.name}.svc.cluster.local`, { name: 'outside' }));

  const { code, having } = await examine(ns);
  const finding = (name, message) =>
    expect.objectContaining({ name, message: expect.stringMatching(message), remedy: expect.any(String) });
  expect(code).toBe(1);
  expect(having('failed')).toEqual([finding('routes', /VirtualService\/outside .*bypasses/)]);
  expect(having('warning')).toEqual([
    finding('selectors', /legacy also matches.*web-v1/),
    finding('stray-pods', /legacy/),
  ]);
});

test('doctor finds a label on the template only, without being told the Service', async ({ ns, expect }) => {
  await ns.apply(service('web'), deployment('web', undefined, { podLabels: { serviceVersion: 'v1' } }));
  const { code, having } = await examine(ns, '');
  expect(code).toBe(1);
  expect(having('failed')).toMatchObject([
    { service: 'web', name: 'labels', remedy: expect.stringContaining('serviceVersion=v1') },
  ]);
});
