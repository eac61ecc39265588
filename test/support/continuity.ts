/** The life of a split Service under steady requests, for any proxy. */
import type { ExpectStatic } from 'vitest';
import type { Json } from '../sandbox/kinds.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { eventually } from '../sandbox/wait.ts';
import { deployment, service } from './builders.ts';
import type { Caller } from './caller.ts';
import { helmUpgrade } from './chart.ts';
import type { TestNamespace } from './namespace.ts';
import { generatedIn, versionsWithBackends } from './routes.ts';

export interface Setting {
  ns: TestNamespace;
  product: Sandbox['product'];
  expect: ExpectStatic;
  /** The user's routes to Service `web`, with this timeout. */
  routes: (timeout: string) => Json[];
  callers: Caller[];
  /** Waits until the proxies send everything to v1's backend, and nothing to the plain Service. */
  adopted: () => Promise<void>;
}

/** Not one request may fail, and no version at 0% may answer, from first adoption to release. */
export async function continuityStory({ ns, product, expect, routes, callers, adopted }: Setting): Promise<void> {
  const stable = (version: string | undefined, image?: string) =>
    deployment('web', version, { name: 'stable', replicas: 2, image });
  const dividesAs = async (shares: Record<string, number>) => {
    for (const caller of callers) await caller.dividesAs(shares);
  };
  await ns.apply(service('web'), stable(undefined));
  await helmUpgrade(ns, ...routes('10s'));
  await ns.rolledOut();
  for (const caller of callers) await caller.reachable();
  const loads = callers.map((caller) => caller.load({ rate: 100 / callers.length }));
  /** Runs a step, and checks that only these versions answered during it. */
  const step = async (name: string, allowed: string[] | undefined, act: () => Promise<unknown>) => {
    const began = Date.now();
    await act();
    for (const caller of callers) await caller.sendMany(20);
    for (const tally of loads.map((load) => load.tally.between(began, Date.now()))) {
      expect(tally.failures, name).toEqual([]);
      const undue = Object.keys(tally.versions).filter((version) => allowed && !allowed.includes(version));
      expect(undue, name).toEqual([]);
    }
  };

  await step('first adoption', undefined, async () => {
    await ns.apply(stable('v1'));
    await adopted();
    await dividesAs({ v1: 100 });
  });
  await step('new versions, one never ready', ['v1'], async () => {
    await ns.apply(deployment('web', 'v2'), deployment('web', 'idle'), deployment('web', 'broken', { ready: false }));
    await ns.rolledOut('web-v2', 'web-idle');
    await ns.plugin('wait web --for=ready=v2').ok();
    expect((await ns.plugin('set web broken=10 --force')).code).not.toBe(0);
    await ns.splitIs('web', 'Degraded');
  });
  await step('ten shifts', ['v1', 'v2'], async () => {
    const templates = async () => (await ns.list('Deployment')).map(({ metadata }) => metadata.generation);
    const before = await templates();
    for (const share of [5, 50, 100, 0, 0.5, 99, 33.33, 0, 75, 40])
      await ns.plugin(`set web v1=${100 - share} v2=${share}`).ok();
    await dividesAs({ v1: 60, v2: 40 });
    expect(await templates()).toEqual(before);
  });
  await step('a rolling update', ['v1', 'v2'], async () => {
    await ns.apply(stable('v1', 'web:patched'));
    await ns.rolledOut('stable');
  });
  await step('a relabel in place', ['v1', 'v2', 'v3'], async () => {
    await ns.apply(stable('v3'));
    await ns.rolledOut('stable');
    await dividesAs({ v3: 60, v2: 40 });
    await ns.splitIs('web');
  });
  await step('a relabel of a lone pod, and its undo', ['v2', 'v3', 'v4'], async () => {
    await ns.apply(deployment('web', 'v4', { name: 'web-v2' }));
    await ns.rolledOut('web-v2');
    await dividesAs({ v3: 60, v4: 40 });
    await ns.kubectl('rollout undo deployment/web-v2').ok();
    await ns.rolledOut('web-v2');
    await dividesAs({ v3: 60, v2: 40 });
    await ns.splitIs('web');
  });
  await step('a Helm upgrade of the route', ['v2', 'v3'], () => helmUpgrade(ns, ...routes('20s')));
  await step('killing the server', ['v2', 'v3'], async () => {
    await product.stop('SIGKILL');
    await dividesAs({ v3: 60, v2: 40 });
    await product.start();
    await ns.plugin('promote web v3').ok();
    await dividesAs({ v3: 100 });
  });
  await step('removing drained versions', ['v3'], async () => {
    for (const name of ['web-v2', 'web-idle', 'web-broken']) await ns.delete('Deployment', name);
    await eventually(async () => expect(await versionsWithBackends(ns)).toEqual(['v3']));
  });
  await step('release', ['v3'], async () => {
    await ns.plugin('release web').ok();
    await eventually(async () => expect(await generatedIn(ns)).toEqual([]));
  });

  for (const load of loads) {
    const { total, failures } = await load.stop();
    expect(failures).toEqual([]);
    expect(total).toBeGreaterThan(500 / callers.length);
  }
}
