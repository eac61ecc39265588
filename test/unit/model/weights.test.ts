import fc from 'fast-check';
import { expect, test } from 'vitest';
import { apportion, formatWeights, rebalance, rebalanceFrom, simplest } from '../../../shared/model/weights.ts';

const options = { seed: 1, numRuns: 500 };
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
const listed = (weights) => Object.entries(weights).map(([version, weight]) => ({ version, weight }));
const ratios = fc
  .array(fc.oneof(fc.nat(3), fc.nat(1_000_000)), { minLength: 1, maxLength: 16 })
  .filter((all) => total(all) > 0);

test('apportion hands out exactly the total, keeps zeros, and starves nobody', () => {
  const property = fc.property(ratios, fc.constantFrom(100, 1000, 10_000), (given, whole) => {
    const shares = apportion(given, whole);
    const ideals = given.map((ratio) => (ratio * whole) / total(given));
    const tiny = ideals.filter((ideal) => ideal > 0 && ideal < 1).length;
    expect(total(shares)).toBe(whole);
    expect(shares.map((share) => Number.isInteger(share) && Math.sign(share))).toEqual(given.map(Math.sign));
    // Each share that is raised to 1 costs another share 1 at most.
    expect(Math.max(...shares.map((share, index) => Math.abs(share - ideals[index])))).toBeLessThan(1 + tiny);
  });
  fc.assert(property, options);
});

test('rebalance gives the named version exactly its share, and the others the rest', () => {
  const property = fc.property(ratios, fc.integer({ min: 0, max: 9900 }), (given, share) => {
    const current = simplest(given.map((weight, index) => ({ version: `v${index}`, weight })));
    const result = rebalance(current, listed({ new: share }));
    const whole = total(result.map(({ weight }) => weight));
    const others = result.filter(({ version }) => version !== 'new');
    expect([100, 1000, 10_000]).toContain(whole);
    expect(((whole - total(others.map(({ weight }) => weight))) * 10_000) / whole).toBe(share);
    expect(others.map(({ weight }) => weight > 0)).toEqual(given.map((ratio) => ratio > 0));
  });
  fc.assert(property, options);
});

test.for([
  [{ v1: 60, v2: 20, v3: 20 }, { v3: 6000 }, 'v1=30 v2=10 v3=60'],
  [{ v1: 100, v2: 0 }, { v10: 1 }, 'v1=99.99 v10=0.01'],
  [{ v1: 100, v2: 0 }, { v1: 5000 }, undefined],
  [{ v1: 100 }, { v2: 6000, v3: 5000 }, undefined],
])('rebalancing %j with %j gives %s', ([current, fixed, expected]) => {
  const result = rebalance(listed(current), listed(fixed));
  expect(result && formatWeights(result)).toBe(expected);
});

test('with a donor, only that gives way, and only as far as it can', () => {
  const current = listed({ v1: 60, v2: 30, v3: 10 });
  expect(rebalanceFrom(current, listed({ v3: 1500 }), 'v1')).toEqual(listed({ v1: 55, v2: 30, v3: 15 }));
  expect(rebalanceFrom(current, listed({ v3: 4001 }), 'v2')).toBeUndefined();
});
