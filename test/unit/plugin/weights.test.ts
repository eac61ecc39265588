import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { weightsAfter, withWeights } from '../../../plugin/operations/weights.ts';
import { parseMatch } from '../../../plugin/input/match.ts';
import { parseArenaShares, parseShares } from '../../../plugin/input/shares.ts';
import { InputError } from '../../../shared/errors.ts';
import { settle } from '../../../shared/model/settled.ts';
import type { Split } from '../../../shared/model/split.ts';
import { apportion, FULL, formatWeights, scaledTo, TOTALS, totalOf, weightOf } from '../../../shared/model/weights.ts';
import { appliedSplit } from './harness.ts';

const seeded = { seed: 20_260_105, numRuns: 500 };

function set(split: Split, words: string, donor?: string, force?: boolean) {
  return withWeights(split, weightsAfter(split, parseShares(words.split(' ')), donor), force).weights ?? [];
}

function acceptedOrRefused<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    return undefined;
  }
}

describe('the weight parser', () => {
  const likely = fc.string({ unit: fc.constantFrom(...'v12=:,.%+-e0 9"\''.split('')), maxLength: 12 });
  const anything = fc.oneof(
    likely,
    likely.map((text) => `v1=${text}`),
    fc.string({ unit: 'binary' }),
  );

  test('reads every hundredth of a percent exactly, with or without a sign', () => {
    for (let weight = 0; weight <= FULL; weight++) {
      const shares = parseShares([`a=${weight / 100}`, `b=${(weight / 100).toFixed(3)}%`, `c=+${weight / 100}`]);
      expect(shares.map((share) => share.weight)).toEqual([weight, weight, weight]);
    }
  });

  test.for([
    '',
    '-5',
    '-0',
    '1e1',
    '0x10',
    'NaN',
    'Infinity',
    '5%%',
    '5.',
    '.',
    '1,5',
    ' 5',
    '5\n',
    '0.001',
    '100.01',
    '٥',
  ])('refuses %j', (amount) => expect(() => parseShares([`v1=${amount}`])).toThrow(InputError));

  test('gives whole hundredths or an InputError, whatever the input', () => {
    const maybe = fc.option(anything, { nil: undefined });
    fc.assert(
      fc.property(fc.array(anything, { maxLength: 3 }), maybe, maybe, (words, servingVersions, weights) => {
        const parsers = [
          () => parseShares(words),
          () => parseArenaShares({ versionWeight: words }),
          () => parseArenaShares({ servingVersions, weights }),
        ];
        for (const { weight } of parsers.flatMap((parse) => acceptedOrRefused(parse) ?? [])) {
          expect(Number.isInteger(weight) && weight >= 0 && weight <= FULL).toBe(true);
        }
      }),
      { ...seeded, numRuns: 2000 },
    );
  });

  test("reads Arena's forms as the plain one, through spaces and quotes", () => {
    const plain = parseShares(['1=70', '2=20', '3=10']);
    expect(parseArenaShares({ servingVersions: ` "1, '2' ,3"`, weights: "'70 , 20,10 '" })).toEqual(plain);
    expect(parseArenaShares({ versionWeight: ['1:70', '"2: 20"', '3:10'] })).toEqual(plain);
  });

  test('a condition is split at its first equals sign, or refused with an InputError', () => {
    expect(parseMatch({ header: ['a=b~=c', 'd~=e=f'] })?.headers).toEqual([
      { name: 'a', value: 'b~=c' },
      { name: 'd', regex: 'e=f' },
    ]);
    fc.assert(
      fc.property(anything, (text) => {
        const [condition] = acceptedOrRefused(() => parseMatch({ query: [text] }))?.query ?? [];
        if (!condition) return;
        const { name, value, regex } = condition;
        expect(regex === undefined ? `${name}=${value}` : `${name}~=${regex}`).toBe(text);
      }),
      seeded,
    );
  });
});

describe('set', () => {
  const split = appliedSplit({ v1: 60, v2: 30, v3: 10, v4: 0 });

  test.for([
    ['v1=70 v2=20 v3=10', undefined, 'v1=70 v2=20 v3=10'],
    ['v4=50', undefined, 'v1=30 v2=15 v3=5 v4=50'],
    ['v1=50 v2=50', undefined, 'v1=50 v2=50'],
    ['v3=0.5', undefined, 'v1=66.33 v2=33.17 v3=0.5'],
    ['v3=+5', 'v1', 'v1=55 v2=30 v3=15'],
    ['v3=5', 'v4', 'v1=60 v2=30 v3=5 v4=5'],
  ])('%s from %s gives %s', ([words = '', donor, result]) => {
    expect(formatWeights(set(split, words, donor))).toBe(result);
  });

  test.for([
    ['v1=70 v2=40', undefined, /total 110/],
    ['v1=+50', undefined, /total 110/],
    ['v1=10 v2=10 v3=10 v4=10', undefined, /every version and total 40/],
    ['v1=10 v2=10 v3=10', undefined, /set web v1=10 v2=10 v3=10 v4=70/],
    ['v1=10 v1=20', undefined, /twice/],
    ['v9=10', undefined, /v1, v2, v3, v4/],
    ['constructor=10', undefined, /no version/],
    ['v4=+15', 'v3', /v3 has 10%, and cannot give 15%/],
    ['v4=+5', 'v4', /--from/],
    ['v4=+5', 'v9', /no version "v9"/],
  ] as const)('%s from %s is refused', ([words, donor, message]) => {
    expect(() => set(split, words, donor)).toThrow(message);
  });

  test('an unready version may lose weight, and gains it only by force, named or not', () => {
    const ailing = appliedSplit({ v1: 60, v2: 30, v3: 10 }, { v2: { state: 'Unready', ready: 0 } });
    expect(formatWeights(set(ailing, 'v2=0', 'v1'))).toBe('v1=90 v3=10');
    for (const words of ['v2=31', 'v3=0']) expect(() => set(ailing, words)).toThrow(/v2 is not ready.*--force/);
    expect(weightOf(set(ailing, 'v2=30 v3=0'), 'v2')).toBe(30);
    expect(formatWeights(set(ailing, 'v2=100', undefined, true))).toBe('v2=100');
  });

  test('starts from a spec that the status has not caught up with', () => {
    const ahead = {
      ...split,
      metadata: { ...split.metadata, generation: 2 },
      spec: appliedSplit({ v1: 50, v2: 50 }).spec,
    };
    expect(formatWeights(set(ahead, 'v2=+1'))).toBe('v1=49 v2=51');
  });

  test('puts listed weights in force again after the settled ones have moved on', () => {
    const moved = appliedSplit({ v1: 0, v2: 100 });
    moved.spec = { weights: [{ version: 'v1', weight: 100 }] };
    moved.status = { ...moved.status, settled: settle(moved.spec, [{ version: 'v2', weight: 100 }]) };
    expect(withWeights(moved, [{ version: 'v1', weight: 100 }])).toEqual({ ...moved.spec, epoch: 1 });
  });

  test('drops zeros to stay within 16 entries, and refuses a 17th version with weight', () => {
    const names = Array.from({ length: 17 }, (_, index) => `v${index + 1}`);
    const full = appliedSplit(
      Object.fromEntries(names.map((name, index) => [name, index === 0 ? 85 : Number(index < 16)])),
    );
    expect(set(full, 'v17=100')).toHaveLength(16);
    expect(() => set(full, 'v17=10')).toThrow(/limit is 16/);
  });

  test('a partial set totals exactly, keeps zeros at zero and the others in proportion', () => {
    const ratios = fc.array(fc.oneof(fc.constant(0), fc.integer({ min: 1, max: 50 })), { minLength: 2, maxLength: 16 });
    fc.assert(
      fc.property(ratios, fc.integer({ min: 0, max: 9000 }), (parts, share) => {
        fc.pre(parts.slice(1).some(Boolean));
        const before = apportion(parts, FULL);
        const weights = set(
          appliedSplit(Object.fromEntries(before.map((weight, index) => [`v${index}`, weight]))),
          `v0=${share / 100}`,
        );
        expect(TOTALS).toContain(totalOf(weights));
        const after = scaledTo(weights, FULL);
        expect(weightOf(after, 'v0')).toBe(share);
        for (const [index, had] of [...before.entries()].slice(1)) {
          const has = weightOf(after, `v${index}`);
          expect(has === 0).toBe(had === 0);
          expect(Math.abs(has - (had * (FULL - share)) / (FULL - (before[0] ?? 0)))).toBeLessThan(2);
        }
      }),
      seeded,
    );
  });
});
