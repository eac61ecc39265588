/** With pods that are ready at once, a rollout is over before any proxy has heard of the new label. */
import { deployment, eventually, exposedVirtualService, httpRoute, service, test } from '../support/mesh.ts';
import { versionsWithBackends } from '../support/routes.ts';

test.for([
  { pushes: 'as Istio does by default', pushDelay: 100, drainTime: '2s' },
  { pushes: 'three seconds late', pushDelay: 3000, drainTime: '8s' },
])(
  'a relabel in place of 1, 2 or 6 pods fails no request when istiod pushes $pushes',
  async ({ pushDelay, drainTime }, { newNamespace, newSidecar, product, configureMesh, gateway, expect }) => {
    await Promise.all([configureMesh({ pushDelay }), product.launch({ flags: ['--drain-time', drainTime] })]);

    const prepare = async (replicas) => {
      const ns = await newNamespace();
      const labelled = (version) => deployment('web', version, { name: 'web', replicas });
      const routes = [exposedVirtualService('web', ns.host), httpRoute('web', `api.${ns.host}`)];
      await ns.apply(service('web'), labelled('v1'), ...routes);
      const callers = [await newSidecar(ns), gateway.to(ns.host), gateway.to(`api.${ns.host}`)];
      await ns.splitIs('web');
      await gateway.hasSplit(ns, 'web');
      for (const caller of callers) await caller.dividesAs({ v1: 100 }, { count: 20 });
      return { ns, labelled, callers, replicas };
    };
    const relabel = async ({ ns, labelled, callers, replicas }) => {
      const loads = callers.map((caller) => caller.load({ rate: 25 }));
      await ns.apply(labelled('v2'));
      await ns.rolledOut();
      await eventually(async () => expect(await versionsWithBackends(ns)).toEqual(['v2']));
      await eventually(async () => !(await callers[0].clusters()).some((name) => name.includes(`v1|web.${ns.name}.`)));
      for (const load of loads) {
        const tally = await load.stop();
        expect(tally.failures, `${replicas} pods`).toEqual([]);
        expect(tally.replies.at(-1).version).toBe('v2');
      }
    };
    await Promise.all((await Promise.all([1, 2, 6].map(prepare))).map(relabel));
  },
);
