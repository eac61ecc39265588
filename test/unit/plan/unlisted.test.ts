/** A kind that cannot be listed holds back only what needs it. */
import { expect, test } from 'vitest';
import { MemorySource } from '../../../shared/reconcile/source.ts';
import { gatewayRow, istioRow } from '../../contract/rows.ts';
import { split } from '../../support/builders.ts';
import { DRAIN_MS, isGenerated, PLAIN, SITE, shop } from './world.ts';

const KINDS = [...gatewayRow.kinds, ...istioRow.kinds];

/** Runs the controller until it rests, blind to one kind. */
async function without(kind, world) {
  for (let round = 0; round < 3; round++, world.now += DRAIN_MS) {
    const resources = world.resources.filter((resource) => resource.kind !== kind);
    const objects = world.objects.filter((object) => object.kind !== kind);
    const source = MemorySource.of({ namespace: SITE.namespace, name: 'shop' }, objects, resources, world.settings);
    source.index.unlisted = [
      { resource: world.resources.find((resource) => resource.kind === kind), cause: 'it is down' },
    ];
    await world.step(source);
  }
  return world;
}

const applied = (world) => world.status.conditions.find(({ type }) => type === 'Applied').status;
const shifted = async (row) =>
  (await shop(row, PLAIN, { kinds: KINDS }).set({ v1: 100 })).change(split('shop', { v2: 100 }).spec);

test("another provider's kind changes nothing", async () => {
  const world = await without('BackendTLSPolicy', await shifted(istioRow));
  expect([world.shares(), world.reasons]).toEqual([{ v2: 100 }, []]);
});

test('an adopted route goes on following without the policies that first adoption needs', async () => {
  const adopted = await without('BackendTLSPolicy', await shifted(gatewayRow));
  expect([adopted.shares(), applied(adopted)]).toEqual([{ v2: 100 }, 'True']);

  const fresh = await without('BackendTLSPolicy', shop(gatewayRow, PLAIN, { kinds: KINDS }));
  expect([fresh.shares(), fresh.status.phase]).toEqual([{ shop: 100 }, 'Degraded']);
  expect(fresh.status.message).toContain('it is down');
  expect((await fresh.settle()).shares()).toEqual({ v1: 100 });
});

test.for(['VirtualService', 'DestinationRule'])(
  'without %s, nothing is made or removed, and nothing is claimed',
  async (kind) => {
    const world = await shifted(istioRow);
    const before = [world.route, world.objects.filter(isGenerated)];
    await without(kind, world);
    expect([world.route, world.objects.filter(isGenerated)]).toEqual(before);
    expect([world.status.traffic, applied(world), world.reasons]).toEqual(['v1=100', 'False', ['KindUnlisted']]);
  },
);
