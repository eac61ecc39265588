import { eventually, httpRoute, ingressRoute, test } from '../../support/cluster.ts';
import { deployWeb, refused } from './web.ts';

test('rules reach a version at 0%, through an adopted HTTPRoute', async ({ ns, expect }) => {
  await deployWeb(ns, ['v1', 'v2'], httpRoute('web', ns.host));
  const literal = 'a.*`"(b';
  await ns.plugin('route web v2 --name team --cookie team~=dev|ops').ok();
  await ns.plugin(['route', 'web', 'v2', '--name', 'odd', '--header', `x-odd=${literal}`]).ok();
  await ns.plugin('route web v2 --name beta --query beta=1 --method post').ok();
  await ns.plugin('route web v2 --name qa --header x-qa=1 --path-prefix /api').ok();
  const qa = { path: '/api/orders', headers: { 'x-qa': '1' } };
  await ns.dividesAs({ v2: 100 }, { ...qa, count: 20 });

  const expected = [
    ['v1', {}],
    ['v1', { ...qa, path: '/other' }],
    ['v1', { ...qa, headers: { 'x-qa': '11' } }],
    ['v2', { cookies: { other: '1', team: 'ops' } }],
    ['v1', { cookies: { team: 'devops' } }],
    ['v2', { headers: { 'x-odd': literal } }],
    ['v1', { headers: { 'x-odd': 'axx`"(b' } }],
    ['v2', { path: '/?beta=1', method: 'POST' }],
    ['v1', { path: '/?beta=1' }],
  ] as const;
  for (const [version, request] of expected)
    expect((await ns.send(request)).version, JSON.stringify(request)).toBe(version);

  const { stdout } = await ns.plugin('route web').ok();
  expect(stdout.match(/^\S+/gm)).toEqual(['NAME', 'qa', 'beta', 'team', 'odd']);
  expect(await ns.plugin('route web --remove qaa')).toMatchObject(refused(expect, 2, /Its rules: team, odd, beta, qa/));
  await ns.plugin('route web --remove qa').ok();
  await ns.dividesAs({ v1: 100 }, { ...qa, count: 20 });
});

test('sticky keeps a client on its version until that is at 0%', async ({ ns, expect }) => {
  await deployWeb(ns, ['v1', 'v2'], httpRoute('web', ns.host));
  await ns.plugin('set web v2=50').ok();
  await ns.plugin('sticky web --cookie seat --ttl 1h').ok();
  const cookie = await eventually(async () => {
    const { version, responseHeaders } = await ns.send();
    expect(version).toBe('v2');
    expect(String(responseHeaders['set-cookie'])).toMatch(/^seat=.*Max-Age=3600/);
    return String(responseHeaders['set-cookie']).split(';')[0];
  });
  const client = { headers: { cookie }, count: 40 };
  await ns.dividesAs({ v2: 100 }, client);
  await ns.plugin('set web v2=10').ok();
  await ns.dividesAs({ v1: 90, v2: 10 });
  expect((await ns.sendMany(40, client)).versions).toEqual({ v2: 40 });
  await ns.plugin('promote web v1').ok();
  await ns.dividesAs({ v1: 100 }, client);
  await ns.plugin('sticky web --off').ok();
  await eventually(async () => expect((await ns.send()).responseHeaders['set-cookie']).toBeUndefined());
});

test('mirror works on Istio, and is refused once Traefik serves an HTTPRoute', async ({ ns, expect }) => {
  await deployWeb(ns);
  await ns.plugin('mirror web v2=10').ok();
  const mirrors = async () => JSON.stringify((await ns.get('VirtualService', 'web-trafficsplit')).spec);
  expect(await mirrors()).toMatch(/"mirrors?":.*subset-v2/);
  await ns.plugin('mirror web --off').ok();
  expect(await mirrors()).not.toContain('mirror');

  await ns.apply(httpRoute('web', ns.host));
  await eventually(async () =>
    (await ns.get('Split', 'web')).status.routes.some(({ controllers }) => controllers?.length > 0),
  );
  expect(await ns.plugin('mirror web v2=10')).toMatchObject(refused(expect, 2, /gateway-api/));
  expect((await ns.get('Split', 'web')).spec.mirror).toBeUndefined();
  await ns.dividesAs({ v1: 100 }, { count: 20 });
});

test.for([httpRoute, ingressRoute])(
  'the sticky cookie has Domain, Secure and SameSite, route %#',
  async (route, { ns, expect }) => {
    await deployWeb(ns, ['v1', 'v2'], route('web', ns.host));
    await ns.plugin('set web v2=50').ok();
    const hasAttributes = (...attributes: string[]) =>
      eventually(async () => {
        const header = String((await ns.send()).responseHeaders['set-cookie']);
        expect(header.split('; ').slice(1).sort()).toEqual([...attributes, 'HttpOnly', 'Path=/'].sort());
      });
    await ns.plugin('sticky web --secure --same-site none --domain .Shop.test').ok();
    await hasAttributes('Domain=shop.test', 'SameSite=None', 'Secure');
    expect((await ns.plugin('get web').ok()).stdout).toContain('Domain=shop.test, Secure, SameSite=None');
    expect((await ns.plugin('get web --export').ok()).stdout).toContain('sameSite: None');

    await ns.plugin('sticky web --no-secure --same-site= --domain=').ok();
    await hasAttributes();
    await ns.plugin('undo web').ok();
    await hasAttributes('Domain=shop.test', 'SameSite=None', 'Secure');
  },
);

test('neither the plugin nor the API server takes a cookie that browsers would drop or misread', async ({
  ns,
  expect,
}) => {
  await deployWeb(ns, ['v1']);
  expect(await ns.plugin('sticky web --same-site None')).toMatchObject(refused(expect, 2, /Give --secure/));
  expect(await ns.plugin('sticky web --domain a.test;Secure')).toMatchObject(refused(expect, 2, /--domain/));
  for (const bad of [
    { sameSite: 'None' },
    { sameSite: 'Lax; a' },
    { domain: 'a.test; Path=/x' },
    { domain: 'a.test\n' },
  ]) {
    await expect(ns.patch('Split', 'web', { spec: { sticky: { cookie: 'seat', ...bad } } })).rejects.toThrow(
      /spec.sticky/,
    );
  }
});
