/** What we add to a route takes no request that went elsewhere, and keeps what the route did. Through Traefik. */
import { deployment, eventually, httpRoute, ingressRoute, service, test } from '../support/cluster.ts';
import { runningSplit } from '../support/routes.ts';
import { refused } from './plugin/web.ts';
import { statusWith } from './web-split.ts';

const rule = (name: string, value: string, more = {}) => ({
  matches: [{ path: { value }, ...more }],
  backendRefs: [{ name, port: 80 }],
});

async function besideBilling(ns, route, ...others) {
  await ns.apply(service('billing'), deployment('billing'), ...others);
  await runningSplit(ns, ['v1', 'v2'], route);
  await ns.plugin('set web v2=20').ok();
}

const reaches = (ns, expect, image: string, request) =>
  eventually(async () => expect((await ns.sendMany(10, request)).by('image')).toEqual({ [image]: 10 }));

test("neither a cookie nor a rule takes another HTTPRoute's requests, whichever came first", async ({ ns, expect }) => {
  const byQuery = rule('billing', '/', { queryParams: [{ name: 'app', value: 'billing' }] });
  const billing = (...rules) => httpRoute('billing', ns.host, { rules: [rule('billing', '/billing'), ...rules] });
  await besideBilling(ns, httpRoute('web', ns.host), billing());
  await ns.plugin('route web v2 --name qa --header x-qa=1 --path-prefix /billing').ok();
  await ns.plugin('sticky web').ok();
  const cookies = { 'trafficsplit-web': 'v2' };
  await reaches(ns, expect, 'web:v2', { cookies });
  await reaches(ns, expect, 'billing:latest', { path: '/billing/x', cookies, headers: { 'x-qa': '1' } });

  await ns.apply(billing(byQuery));
  await statusWith(ns, /spec.sticky is left out: it would take requests from HTTPRoute\/billing/);
  await reaches(ns, expect, 'billing:latest', { path: '/?app=billing', cookies });
  await ns.plugin('sticky web --off').ok();
  expect(await ns.plugin('sticky web')).toMatchObject(
    refused(expect, 2, /would take requests from HTTPRoute\/billing/),
  );
});

test('a rule for a method leaves a longer path to its own Service', async ({ ns, expect }) => {
  await besideBilling(ns, httpRoute('web', ns.host, { rules: [rule('web', '/api'), rule('billing', '/api/billing')] }));
  await ns.plugin('route web v2 --name writes --method POST').ok();
  await reaches(ns, expect, 'web:v2', { method: 'POST', path: '/api/x' });
  expect((await ns.sendMany(10, { method: 'POST', path: '/api/billing/pay' })).by('image')).toEqual({
    'billing:latest': 10,
  });
});

test('a rule on the Host header matches in an IngressRoute', async ({ ns }) => {
  const [www, beta] = ['www', 'beta'].map((name) => `${name}.${ns.host}`);
  const routes = [
    { kind: 'Rule', match: `Host(\`${www}\`) || Host(\`${beta}\`)`, services: [{ name: 'web', port: 80 }] },
  ];
  await runningSplit(ns, ['v1', 'v2'], ingressRoute('web', ns.host, { routes }));
  await ns.plugin(`route web v2 --name beta --header Host=${beta}`).ok();
  await ns.dividesAs({ v2: 100 }, { host: beta, count: 20 });
  await ns.dividesAs({ v1: 100 }, { host: www, count: 20 });
});

test("a shift warns that the route's own affinity needs sticky, which then keeps each client on its pod", async ({
  ns,
  expect,
}) => {
  const services = [{ name: 'web', port: 80, sticky: { cookie: { name: 'affinity' } } }];
  await runningSplit(
    ns,
    ['v1', 'v2'],
    ingressRoute('web', ns.host, { routes: [{ kind: 'Rule', match: `Host(\`${ns.host}\`)`, services }] }),
  );
  await ns.apply(...['v1', 'v2'].map((version) => deployment('web', version, { replicas: 2 })));
  await ns.rolledOut();
  expect(await ns.plugin('set web v2=50')).toMatchObject(refused(expect, 0, /kubectl trafficsplit sticky web/));
  expect(await ns.plugin('sticky web --cookie affinity')).toMatchObject(
    refused(expect, 2, /Choose another with --cookie/),
  );
  expect(await ns.plugin('sticky web')).toMatchObject({ code: 0, stderr: '' });

  const cookies = await eventually(async () => {
    const given = (await ns.send()).responseHeaders['set-cookie'];
    expect(given).toHaveLength(2);
    return Object.fromEntries(given.map((cookie) => cookie.split(';')[0].split('=')));
  });
  expect(Object.values((await ns.sendMany(40, { cookies })).by('pod'))).toEqual([40]);
});
