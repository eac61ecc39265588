import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasNewerRecord, readRecord } from '../../../shared/model/record.ts';
import { istioRow } from '../../contract/rows.ts';
import { PLAIN, shop } from '../plan/world.ts';

/** A route as a cluster holds it. Never write this file anew: every later release must still be able to take it over. */
const stored = JSON.parse(readFileSync(new URL('format-1-route.json', import.meta.url), 'utf8'));
const withRecord = (text) => ({
  ...stored,
  metadata: { ...stored.metadata, annotations: { 'trafficsplit.dev/record': text } },
});
const record = JSON.parse(stored.metadata.annotations['trafficsplit.dev/record']);

test('a route with a format 1 record gives its Split back, can be shifted, and is released as it was', async () => {
  const world = await shop(istioRow).put(stored).settle();
  expect(world.get('Split').spec).toMatchObject({
    rules: [{ name: 'qa' }],
    mirror: { percent: 5 },
    sticky: { cookie: 'side' },
  });
  expect(world.route.spec).toEqual(stored.spec);
  expect((await world.set({ v1: 50, v2: 50 })).shares()).toEqual({ v1: 37.5, v2: 37.5, legacy: 25 });
  const route = [
    { destination: { host: 'shop' }, weight: 3 },
    { destination: { host: 'legacy' }, weight: 1 },
  ];
  expect((await world.release()).route.spec).toEqual({ hosts: ['shop'], http: [{ route, timeout: '3s' }] });
});

test('a route with a later format is left alone', async () => {
  const world = shop(istioRow).put(withRecord(JSON.stringify({ ...record, format: 2 })));
  const before = world.route;
  expect(hasNewerRecord(before)).toBe(true);
  expect((await world.set({ v1: 100 })).route).toBe(before);
});

test.for([
  ['cut short', JSON.stringify(record).slice(0, -1)],
  ['null', 'null'],
  ['without edits', JSON.stringify({ ...record, edits: undefined })],
  [
    'with a broken routing',
    JSON.stringify({ ...record, services: [{ ...record.services[0], weights: [{ version: 1 }] }] }),
  ],
  ['with a broken slot', JSON.stringify({ ...record, edits: { slots: [null] } })],
])('a record that is %s counts as none', ([, text]) => {
  expect(readRecord(withRecord(text))).toBeUndefined();
});

function placesIn(value, path = []) {
  const children = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return [path, ...children.flatMap(([key, child]) => placesIn(child, [...path, key]))];
}

function replaced(value, [key, ...rest], replacement) {
  if (key === undefined) return replacement;
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: replaced(value[key], rest, replacement),
  });
}

test("whatever is wrong anywhere in another namespace's record, the Service's own route follows", async () => {
  const { route } = await (await shop(istioRow).put(stored).settle()).set({ v1: 50, v2: 50 });
  const written = readRecord(route);
  const damage = fc.tuple(
    fc.constantFrom(...placesIn(written)),
    fc.constantFrom(null, 7, -1, 'x', [], {}, [null], [{}]),
  );
  const property = fc.asyncProperty(damage, async ([place, value]) => {
    const foreign = withRecord(JSON.stringify(replaced(written, place, value)));
    const world = await shop(istioRow, PLAIN).settle();
    world.put({ ...foreign, metadata: { ...foreign.metadata, namespace: 'other' } });
    expect([(await world.set({ v2: 100 })).shares(), world.status.phase]).toEqual([{ v2: 100 }, 'Ready']);
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.RUNS ?? 60) });
});
