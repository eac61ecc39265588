/** What the contract offers beyond the needs of the built-in providers, tried with one made for the purpose. */
import { expect, test } from 'vitest';
import { plan } from '../../../shared/plan/index.ts';
import { smi } from '../../../shared/providers/smi/index.ts';
import { ROWS } from '../../contract/rows.ts';
import { split } from '../../support/builders.ts';
import { PLAIN, shop } from './world.ts';

const row = ROWS.find(({ provider }) => provider === 'smi');
const CANARY = 'example.com/canary-weight';

/** Like an Ingress: two versions, a weight in an annotation, and a second object beside the route. */
const twoWay = {
  ...smi,
  capabilities: { ...smi.capabilities, maxVersions: 2 },
  companions: {
    isCompanion: ({ metadata }) => metadata.name.endsWith('-canary'),
    wantedBy: ({ apiVersion, kind, metadata }, _record, { weights }) => [
      {
        apiVersion,
        kind,
        metadata: { name: `${metadata.name}-canary`, namespace: metadata.namespace },
        spec: { weights },
      },
    ],
  },
  generate: () => [],
  rewrite(route, record) {
    const annotations = { ...route.metadata.annotations, [CANARY]: String(record.services[0].weights.at(-1).weight) };
    return { route: { ...route, metadata: { ...route.metadata, annotations } }, record, overridden: [], omissions: [] };
  },
};

/** Plans with that provider alone, and stores the changes, until there are none. */
async function planned(weights) {
  const world = await shop(row, PLAIN, { versions: ['v1', 'v2', 'v3'] }).set({ v1: 100 });
  world.hasAdmission = false;
  world.change(split('shop', weights).spec);
  for (let pass = 0; pass < 8; pass++, world.now += 1000) {
    const { changes } = plan({ snapshot: world.source().snapshot(), providers: [twoWay] }, world.now);
    for (const { before, after } of changes) {
      if (after) world.put(after);
      else world.remove(before);
    }
  }
  return world;
}

test("a provider can change a route's metadata, and own an object beside it", async () => {
  const world = await planned({ v1: 80, v2: 20 });
  const companion = world.get('TrafficSplit', 'shop-canary');
  expect(world.route.metadata.annotations[CANARY]).toBe('20');
  expect([companion.metadata.labels['trafficsplit.dev/service'], companion.spec.weights.length]).toEqual(['shop', 2]);
  expect(world.status.traffic).toBe('v1=80 v2=20');
});

test('a route stays as it is while more versions have weight than its provider carries', async () => {
  const world = await planned({ v1: 50, v2: 30, v3: 20 });
  expect([world.route.metadata.annotations[CANARY], world.status.traffic]).toEqual([undefined, 'v1=100']);
  expect(world.status.message).toContain('3 versions have weight, and smi carries 2');
  expect(world.get('TrafficSplit', 'shop-canary')).toBeUndefined();
});
