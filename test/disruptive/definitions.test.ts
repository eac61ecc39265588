/** What the server learns from the CRDs themselves. These tests change them, so they have a cluster to themselves. */
import { refused } from '../e2e/plugin/web.ts';
import { statusWith } from '../e2e/web-split.ts';
import { acceptedBy, eventually, httpRoute, minimalCrd, test } from '../support/cluster.ts';
import { routeSays, runningSplit } from '../support/routes.ts';
import { grantServer } from '../support/scripts.ts';

const CRD = 'CustomResourceDefinition';

test("a kind of policy is found by its CRD's label, asked for while it cannot be read, and then holds adoption", async ({
  sandbox,
  ns,
  expect,
  onTestFinished,
}) => {
  const group = 'policies.example.com';
  const definition = minimalCrd(group, 'RetryPolicy', ['v1']);
  definition.metadata.labels = { 'gateway.networking.k8s.io/policy': 'Direct' };
  await sandbox.api.apply(definition);
  onTestFinished(() => sandbox.api.delete(CRD, definition.metadata.name));
  await runningSplit(ns, ['v1', 'v2']);
  await statusWith(ns, /Cannot list retrypolicies.policies.example.com.*Grant the server/);

  await grantServer(sandbox, group);
  const spec = { targetRef: { group: '', kind: 'Service', name: 'web' } };
  await ns.apply({ apiVersion: `${group}/v1`, kind: 'RetryPolicy', metadata: { name: 'thrice' }, spec });
  await statusWith(ns, /HTTPRoute\/web: RetryPolicy thrice names the Service/);
  await ns.apply(httpRoute('web', `new.${ns.host}`, { name: 'new' }));
  await statusWith(ns, /HTTPRoute\/new bypasses the split: RetryPolicy thrice/);
  await routeSays(ns, 'HTTPRoute', 'new', { plain: 1 });
  expect((await ns.plugin('doctor web')).stdout).toContain('RetryPolicy');
});

test('on CRDs that drop the percent of a mirror, one that was written is removed, and a new one is refused', async ({
  sandbox,
  ns,
  expect,
  onTestFinished,
}) => {
  const route = httpRoute('web', ns.host, {
    parentRefs: [{ group: '', kind: 'Service', name: 'web' }],
    hostnames: undefined,
  });
  await ns.patch('HTTPRoute', 'web/status', { status: acceptedBy('istio.io/mesh-controller', await ns.apply(route)) });
  await runningSplit(ns, ['v1', 'v2'], route);
  await ns.plugin('mirror web v2=10').ok();

  const name = 'httproutes.gateway.networking.k8s.io';
  const { metadata } = await sandbox.api.get(CRD, name);
  const define = (annotations) => sandbox.api.patch(CRD, name, { metadata: { annotations } });
  const older = {
    'gateway.networking.k8s.io/bundle-version': 'v1.2.1',
    'gateway.networking.k8s.io/channel': 'standard',
  };
  onTestFinished(async () => {
    await define(Object.fromEntries(Object.keys(older).map((key) => [key, metadata.annotations[key] ?? null])));
  });
  // What such a cluster holds: the filter without its percent, once for every time that the route was written.
  const [
    {
      requestMirror: { percent: _dropped, ...requestMirror },
      type,
    },
  ] = (await ns.get('HTTPRoute', 'web')).spec.rules[0].filters;
  await ns.patch('HTTPRoute', 'web', [
    {
      op: 'replace',
      path: '/spec/rules/0/filters',
      value: [
        { type, requestMirror },
        { type, requestMirror },
      ],
    },
  ]);
  await define(older);

  await statusWith(ns, /has no percent for a mirror/);
  await eventually(async () => expect((await ns.get('HTTPRoute', 'web')).spec.rules[0].filters).toBeUndefined());
  await ns.plugin('mirror web --off').ok();
  expect(await ns.plugin('mirror web v2=10')).toMatchObject(refused(expect, 2, /Gateway API 1.3 or later/));
});
