/** Wanted and effective weights, situation by situation. */
import { describe, expect, test } from 'vitest';
import { gatewayRow, istioRow } from '../../contract/rows.ts';
import { service } from '../../support/builders.ts';
import { DRAIN_MS, isGenerated, PLAIN, SETTLE_MS, SITE, shop, World } from './world.ts';

const own = (weights) => [
  { to: Object.entries(weights).map(([version, weight]) => ({ service: 'shop', version, weight })) },
];
const stray = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'migrate', labels: { app: 'shop' } } };

describe.for([istioRow, gatewayRow])('on $provider', (row) => {
  const three = (weights, spec) => shop(row, PLAIN, { versions: ['v1', 'v2', 'v3'] }).set(weights, spec);
  const outcome = (world) => [world.status.phase, world.shares()];
  const handWritten = (weights, versions) =>
    shop(row, own(weights), { versions }).put(...row.ownBackends('shop', Object.keys(weights), SITE));

  describe('first sight', () => {
    test('gives the oldest Deployment everything', async () => {
      expect(outcome(await shop(row, PLAIN, { versions: ['v2', 'v1'] }).settle())).toEqual(['Ready', { v2: 100 }]);
    });

    test('waits for the oldest rather than promote a younger one', async () => {
      const world = await shop(row, PLAIN).deploy('v1', { ready: 0 }).settle();
      expect(outcome(world)).toEqual(['Pending', { shop: 100 }]);
      expect(outcome(await world.deploy('v1').settle())).toEqual(['Ready', { v1: 100 }]);
    });

    test("imports the routes' ratios, also for a version that is not deployed yet", async () => {
      const world = await handWritten({ v1: 7, v2: 1 }, ['v1']).settle();
      expect(world.get('Split').spec.weights).toEqual([
        { version: 'v1', weight: 875 },
        { version: 'v2', weight: 125 },
      ]);
      expect([world.status.phase, world.route.metadata.generation]).toEqual(['Pending', 1]);
      expect(outcome(await world.deploy('v2').settle())).toEqual(['Ready', { v1: 87.5, v2: 12.5 }]);
    });

    test('leaves routes that disagree alone, until someone chooses', async () => {
      const world = handWritten({ v1: 1, v2: 1 }, ['v1', 'v2']);
      world.put(row.route([{ ...own({ v1: 9, v2: 1 })[0], prefix: '/a' }, ...own({ v1: 1, v2: 1 })], SITE));
      await world.settle();
      expect([world.reasons[0], world.shares({ path: '/a' })]).toEqual(['RoutesDisagree', { v1: 90, v2: 10 }]);
      expect(outcome(await world.set({ v1: 70, v2: 30 }))).toEqual(['Ready', { v1: 70, v2: 30 }]);
    });

    test('does not hand a labelled canary the route while the stable Deployment has no label', async () => {
      const world = await shop(row, PLAIN, { versions: [undefined, 'v2'] }).drain();
      expect(outcome(world)).toEqual(['Pending', { shop: 100 }]);
      expect(world.status.message).toContain('Deployment/shop ');
      expect(outcome(await world.deploy('v1', { name: 'shop' }).settle())).toEqual(['Ready', { v1: 100 }]);
    });

    test('never rewrites a Split that came before its Service', async () => {
      const world = await new World(row).set({ v1: 30, v2: 70 });
      expect((await world.drain()).status.phase).toBe('Pending');
      await world.serve('shop').deploy('v1').deploy('v2').settle();
      expect([...outcome(world), world.get('Split').metadata.generation]).toEqual(['Ready', { v1: 30, v2: 70 }, 1]);
    });
  });

  test('a stray pod holds up adoption, and afterwards only earns a warning', async () => {
    const world = await shop(row, PLAIN).put(stray).settle();
    expect(outcome(world)).toEqual(['Pending', { shop: 100 }]);
    await world.remove(world.get('Pod', 'migrate')).settle();
    await world.put(stray).set({ v1: 50, v2: 50 });
    expect([...outcome(world), world.reasons.includes('StrayPods')]).toEqual(['Ready', { v1: 50, v2: 50 }, true]);
  });

  test('a new version gets a backend and no traffic, and the backend settles before a route names it', async () => {
    const world = await shop(row, PLAIN).set({ v1: 100 });
    const backends = row.mesh.defined(world.objects).length;
    await world.deploy('v3').step();
    expect([row.mesh.defined(world.objects).length, row.mesh.named(world.objects).length]).toEqual([backends + 1, 1]);
    const madeAt = world.now;
    await world.set({ v3: 100 });
    expect([world.shares(), world.now - madeAt]).toEqual([{ v3: 100 }, SETTLE_MS]);
  });

  test.for([
    ['unready', (world) => world.deploy('v1', { ready: 0 })],
    [
      'scaled to 0',
      (world) => world.edit(world.get('Deployment', 'shop-v1'), ({ spec }) => Object.assign(spec, { replicas: 0 })),
    ],
    ['deleted before its pods', (world) => world.remove(world.get('Deployment', 'shop-v1'))],
  ])('a version that is %s lends its share, and has it back', async ([, fail]) => {
    const world = await three({ v1: 70, v2: 20, v3: 10 });
    await fail(world).step();
    expect(outcome(world)).toEqual(['Degraded', { v2: 67, v3: 33 }]);
    await world.drain();
    expect(outcome(await world.deploy('v1').settle())).toEqual(['Ready', { v1: 70, v2: 20, v3: 10 }]);
  });

  test('with failover off an unready version keeps its share', async () => {
    const world = await three({ v1: 70, v2: 30 }, { failover: false });
    expect((await world.deploy('v2', { replicas: 0 }).drain()).shares()).toEqual({ v1: 70, v2: 30 });
  });

  test('a version at 0 is not promoted while those with weight are only unready', async () => {
    const world = await three({ v1: 70, v2: 30 });
    await world.deploy('v1', { ready: 0 }).deploy('v2', { ready: 0 }).drain();
    expect(outcome(world)).toEqual(['Degraded', { v1: 70, v2: 30 }]);
  });

  test.for([
    ['the one that last had traffic', [{ v2: 100 }, { v3: 100 }], {}, 'v3'],
    ['else the oldest', [], {}, 'v2'],
    ['never a mirror target', [], { mirror: { version: 'v2', percent: 5 } }, 'v3'],
  ])('when all versions with weight are missing, the borrower is %s', async ([, earlier, spec, borrower]) => {
    const world = await three({ v1: 100 }, spec);
    for (const weights of [earlier, { v1: 100 }].flat()) (await world.set(weights)).now += 1000;
    expect(outcome(await world.undeploy('shop-v1').settle())).toEqual(['Degraded', { [borrower]: 100 }]);
  });

  test('pods that a quota refuses get no traffic, and the status says why', async () => {
    const world = (await three({ v1: 100 })).deploy('v2', { ready: 0 });
    const conditions = [{ type: 'ReplicaFailure', status: 'True', message: 'exceeded quota: pods' }];
    await world.put({ ...world.get('Deployment', 'shop-v2'), status: { conditions } }).set({ v1: 50, v2: 50 });
    expect([world.shares(), world.status.message]).toEqual([{ v1: 100 }, expect.stringContaining('exceeded quota')]);
  });

  test("a relabelled Deployment's share follows its ready pods, there and back", async () => {
    const world = await shop(row, PLAIN).deploy('v1', { replicas: 4 }).set({ v1: 80, v2: 20 });
    const roll = async (from, to) => {
      const seen = [];
      for (const ready of [0, 1, 2, 4]) {
        world.deploy(to, { name: 'shop-v1', replicas: 4, ready, rollingUpdate: { maxUnavailable: 0 } });
        await world
          .edit(world.get('ReplicaSet', `shop-v1-${from}`), (set) => {
            [set.spec.replicas, set.status.readyReplicas] = [4 - ready, 4 - ready];
          })
          .drain();
        // A bridged backend reaches two versions, so the reader names it after the Service.
        seen.push([world.status.phase, world.shares()[from] ?? world.shares().shop, world.shares()[to]]);
      }
      return seen;
    };
    const steps = [
      [80, undefined],
      [60, 20],
      [40, 40],
      [undefined, 80],
    ].map((shares) => ['Ready', ...shares]);
    expect(await roll('v1', 'v3')).toEqual(steps);
    expect(await roll('v3', 'v1')).toEqual(steps);
    expect(world.get('Split').metadata.generation).toBe(1);
  });

  // The old ReplicaSet has not shrunk yet in any of these: the new pods have only just turned ready.
  test.for([
    { replicas: 1, letGoAt: 1 },
    { replicas: 2, letGoAt: 1 },
    { replicas: 3, letGoAt: 2 },
    { replicas: 4, letGoAt: 2 },
    { replicas: 7, letGoAt: 3 },
    { replicas: 10, letGoAt: 4 },
    { replicas: 10, rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }, letGoAt: 9 },
    { replicas: 10, rollingUpdate: { maxSurge: '100%', maxUnavailable: 0 }, letGoAt: 5 },
    { replicas: 3, rollingUpdate: { maxSurge: 0, maxUnavailable: '10%' }, letGoAt: 1 },
  ])('a relabel of $replicas pods ($rollingUpdate) leaves the old label at $letGoAt new ones', async (rollout) => {
    const { letGoAt, ...options } = rollout;
    const world = await shop(row, PLAIN).deploy('v1', options).set({ v1: 80, v2: 20 });
    const sharesAt = async (ready) =>
      (await world.deploy('v3', { ...options, name: 'shop-v1', ready }).drain()).shares();
    for (let ready = 0; ready < letGoAt; ready++) {
      // A bridged backend reaches two versions, so the reader names it after the Service.
      const { v1, shop: bridged, v2, v3 = 0 } = await sharesAt(ready);
      expect(v1 ?? bridged).toBeGreaterThan(0);
      expect([v2, (v1 ?? bridged) + v3]).toEqual([20, 80]);
    }
    expect(await sharesAt(letGoAt)).toEqual({ v2: 20, v3: 80 });
  });

  test('a deleted Split comes back as it was, and no route changes', async () => {
    const world = await three({ v1: 60, v2: 40 }, { sticky: { cookie: 'side' } });
    const [route, { spec }] = [world.route, world.get('Split')];
    await world.remove(world.get('Split')).drain();
    expect([world.route, world.get('Split').spec]).toEqual([route, spec]);
  });

  test('a Service that is replaced within the drain time loses nothing', async () => {
    const world = await three({ v1: 60, v2: 40 });
    const before = [world.route, world.objects.filter(isGenerated)];
    await world.remove(world.get('Service')).step();
    world.now += DRAIN_MS - 1;
    await world.step();
    await world.put(service('shop')).drain();
    expect([world.route, world.objects.filter(isGenerated)]).toEqual(before);
  });

  const withoutService = (world) => world.remove(world.get('Service'));
  const withoutVersions = (world) => world.undeploy('shop-v1').undeploy('shop-v2');

  test.for([
    ['the Service', withoutService, 'Pending'],
    ['every version', withoutVersions, 'Pending'],
    ['both', (world) => withoutVersions(withoutService(world)), undefined],
  ])('without %s, routes are held for the drain time and then released', async ([, remove, phase]) => {
    const world = shop(row, PLAIN);
    const original = world.route.spec;
    await remove(await world.settle()).step();
    world.now += DRAIN_MS - 1;
    await world.step();
    expect(world.route.spec).not.toEqual(original);
    await world.drain();
    expect([world.route.spec, world.objects.filter(isGenerated), world.get('Split')?.status.phase]).toEqual([
      original,
      [],
      phase,
    ]);
  });

  test.for([
    ['the Service', withoutService],
    ['every version', withoutVersions],
  ])('the weights return with %s, however long it was gone', async ([, remove]) => {
    const world = await shop(row, PLAIN).set({ v2: 100 });
    await remove(world).drain();
    await world.serve('shop').deploy('v1').deploy('v2').settle();
    expect(world.shares()).toEqual({ v2: 100 });
  });

  test('versions that come in the place of those long gone are split all the same', async () => {
    const world = await withoutVersions(await shop(row, PLAIN).set({ v2: 100 })).drain();
    await (await world.deploy('v3').settle()).deploy('v4').settle();
    expect(outcome(world)).toEqual(['Degraded', { v3: 100 }]);
  });

  test('a suspended Split leaves failures and hand edits alone, survives a re-apply, and resumes', async () => {
    const world = await three({ v1: 60, v2: 40 });
    await world.change({ suspend: true }).settle();
    await world.deploy('v2', { ready: 0 }).put(row.route(PLAIN, SITE)).drain();
    expect(world.shares()).toEqual({ v1: 60, v2: 40 });
    await world
      .put({ ...world.route, spec: JSON.parse(JSON.stringify(world.route.spec).replace(':40', ':20')) })
      .drain();
    expect(world.shares()).toEqual({ v1: 75, v2: 25 });
    expect((await world.change({ suspend: false }).settle()).shares()).toEqual({ v1: 100 });
  });
});
