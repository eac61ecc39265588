import { continuityStory } from '../support/continuity.ts';
import { exposedVirtualService, httpRoute, test } from '../support/mesh.ts';

test.for([
  { pushes: 'as Istio does by default', pushDelay: 100, drainTime: '2s' },
  // From 4 s on, the propagation delay is that of a default installation.
  { pushes: 'a second late', pushDelay: 1000, drainTime: '4s' },
])(
  'not one request fails, and no version at 0% answers, when istiod pushes $pushes',
  { timeout: 400_000 },
  async ({ pushDelay, drainTime }, { ns, product, configureMesh, sidecar, gateway, expect }) => {
    await Promise.all([configureMesh({ pushDelay }), product.launch({ flags: ['--drain-time', drainTime] })]);
    const byGatewayApi = gateway.to(`api.${ns.host}`);
    await continuityStory({
      ns,
      product,
      expect,
      routes: (timeout) => [
        exposedVirtualService('web', ns.host, { http: [{ timeout, route: [{ destination: { host: 'web' } }] }] }),
        httpRoute('web', `api.${ns.host}`, {
          rules: [{ timeouts: { request: timeout }, backendRefs: [{ name: 'web', port: 80 }] }],
        }),
      ],
      callers: [sidecar, gateway, byGatewayApi],
      adopted: async () => {
        for (const proxy of [sidecar, gateway]) await proxy.hasSplit(ns, 'web');
      },
    });
  },
);
