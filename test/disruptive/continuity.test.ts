import { httpRoute, test } from '../support/cluster.ts';
import { continuityStory } from '../support/continuity.ts';
import { gatewayHasJudged, routeSays } from '../support/routes.ts';

test('not one request fails, and no version at 0% answers, from first adoption to release', async ({
  ns,
  product,
  expect,
}) => {
  await ns.delayEndpoints(300);
  await continuityStory({
    ns,
    product,
    expect,
    routes: (request) => [
      httpRoute('web', ns.host, { rules: [{ timeouts: { request }, backendRefs: [{ name: 'web', port: 80 }] }] }),
    ],
    callers: [ns.gateway],
    adopted: async () => {
      await routeSays(ns, 'HTTPRoute', 'web', { v1: 100 });
      await gatewayHasJudged(ns, 'web');
    },
  });
}, 300_000);
