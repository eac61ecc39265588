/** A pod is ready some time before a gateway has its endpoint. A route that names it in between fails requests. */
import {
  deployment,
  eventually,
  httpRoute,
  service,
  sleep,
  split,
  type TestNamespace,
  test,
} from '../support/cluster.ts';

/**
 * Starts `web` behind an HTTPRoute, with EndpointSlices that lag from then on, and gives steady requests to it. The delay
 * is more than Traefik's own throttling hides, and less than the propagation delay of 1 s.
 */
async function underLoad(ns: TestNamespace, weights, deployments, delay = 500) {
  await ns.apply(split('web', weights), service('web'), httpRoute('web', ns.host), ...deployments);
  await ns.splitIs('web');
  await ns.dividesAs(weights);
  await ns.delayEndpoints(delay);
  return ns.load({ rate: 50 });
}

/** Stops the requests once v2 answers some of them. None may have failed. */
async function noneFailed(load, expect): Promise<void> {
  const now = Date.now();
  await eventually(() => 'v2' in load.tally.between(now).versions);
  const tally = await load.stop();
  expect(tally.by('status')).toEqual({ 200: tally.total });
}

for (const [pods, minReadySeconds] of [
  ['count as available after 3 s', 3],
  ['are ready at once', 0],
] as const) {
  test.concurrent(`a relabel in place of two pods that ${pods} fails no request`, async ({ ns, expect }) => {
    const labelled = (version) => deployment('web', version, { name: 'web', replicas: 2, minReadySeconds });
    const load = await underLoad(ns, { v1: 100 }, [labelled('v1')]);

    await ns.apply(labelled('v2'));
    await ns.rolledOut();
    // Until the old pods and the old label's Service are gone.
    await eventually(async () => (await ns.list('Pod')).length === 2 && (await ns.list('Service')).length === 2);
    await ns.dividesAs({ v2: 100 });

    await noneFailed(load, expect);
  });
}

test.concurrent('a relabel of a lone pod that is undone at once fails no request', async ({ ns, expect }) => {
  const labelled = (version) => deployment('web', version, { name: 'web' });
  const load = await underLoad(ns, { v2: 100 }, [labelled('v2')]);

  for (const version of ['v3', 'v2']) {
    await ns.apply(labelled(version));
    await ns.rolledOut();
  }
  await eventually(async () => (await ns.list('Service')).length === 2);

  await noneFailed(load, expect);
});

test.concurrent('a version that returns gets its share back without failing a request', async ({ ns, expect }) => {
  const load = await underLoad(ns, { v1: 50, v2: 50 }, [deployment('web', 'v1'), deployment('web', 'v2')]);
  await ns.apply(deployment('web', 'v2', { replicas: 0 }));
  await ns.splitIs('web', 'Degraded');
  await ns.dividesAs({ v1: 100 });
  await eventually(async () => (await ns.list('Pod')).length === 1);

  await ns.apply(deployment('web', 'v2'));
  await ns.splitIs('web');
  await ns.dividesAs({ v1: 50, v2: 50 });

  await noneFailed(load, expect);
});

test.concurrent('set, straight after wait --for=ready, fails no request', async ({ ns, expect }) => {
  // The longer delay outlasts the start of the second command.
  const load = await underLoad(
    ns,
    { v1: 100 },
    [deployment('web', 'v1'), deployment('web', 'v2', { ready: false })],
    700,
  );
  const waiting = ns.plugin('wait web --for=ready=v2');
  // A backend that was just made is not named at once, which would hide the race.
  await sleep(2000);

  await ns.setPods('web-v2', { ready: true });
  await waiting.ok();
  await ns.plugin('set web v2=50').ok();
  await ns.dividesAs({ v1: 50, v2: 50 });

  await noneFailed(load, expect);
});
