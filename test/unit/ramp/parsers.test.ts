import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../../shared/errors.ts';
import { normalCheck, parseCheck, parseGate } from '../../../shared/ramp/check.ts';
import { parseSteps } from '../../../shared/ramp/spec.ts';
import { badChecks } from './examples.ts';

test.each([
  ['error-rate<1%', { metric: { kind: 'error-rate' }, operator: '<', limit: 0.01 }],
  [' error-rate <= 0% ', { text: 'error-rate<=0%', operator: '<=', limit: 0 }],
  ['error-rate<2x', { unit: 'x', limit: 2 }],
  ['p99<500ms', { metric: { kind: 'latency', quantile: 0.99 }, limit: 0.5 }],
  ['p50<1.5s', { metric: { quantile: 0.5 }, limit: 1.5 }],
  ['checkout.success>=99.5%', { metric: { kind: 'template', name: 'checkout.success' }, limit: 0.995 }],
  ['success-rate>99%', { metric: { kind: 'success-rate' }, limit: 0.99 }],
  ['success-rate>0.99', { metric: { kind: 'template' } }],
  ['payments>-3', { metric: { kind: 'template' }, limit: -3 }],
])('reads the check %s', (text, expected) => {
  expect(parseCheck(text)).toMatchObject(expected);
});

test.each(badChecks)('refuses the check %j', (text) => {
  expect(() => normalCheck(text)).toThrow(InputError);
});

test.each([
  [' job:smoke ', { text: 'job:smoke', kind: 'job', name: 'smoke', comparison: undefined }],
  ['web:errors <= 1%', { text: 'web:errors<=1%', name: 'errors', comparison: { operator: '<=', limit: 0.01 } }],
])('reads the gate %s', (text, expected) => {
  expect(parseGate(text)).toMatchObject(expected);
});

test('reads steps', () => {
  expect(parseSteps('0.5, 5%:90s ,25:pause,100')).toEqual([
    { percent: 0.5 },
    { percent: 5, duration: '1m30s' },
    { percent: 25, pause: true },
    { percent: 100 },
  ]);
});

test.each(['', '5,', '101', '-5', '1.234', '1e2', '5:', '5:2', '5:soon', '5:9999999h', '5 25', '5,'.repeat(100_000)])(
  'refuses bad steps (%#)',
  (text) => expect(() => parseSteps(text)).toThrow(InputError),
);

function nearly(...pieces: string[]) {
  const glued = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(''));
  return fc.oneof(fc.string({ unit: 'binary' }), glued, glued);
}

/** How many inputs the parser accepted. Any other outcome than a sound result or an InputError fails. */
function accepted<T>(inputs: fc.Arbitrary<string>, parse: (text: string) => T, isSound: (result: T) => boolean) {
  let count = 0;
  const property = fc.property(inputs, (text) => {
    try {
      const result = parse(text);
      count += 1;
      return isSound(result);
    } catch (error) {
      return error instanceof InputError;
    }
  });
  fc.assert(property, { seed: 6, numRuns: 5000 });
  return count;
}

test('any text is a sound check or an InputError', () => {
  const inputs = nearly('error-rate<', 'p99<', 'p', 'q>', '0', '1', '.', '5%', '2x', '9ms', '=', '-', ' ', '\n', '"');
  const count = accepted(inputs, parseCheck, ({ text, limit, metric }) => {
    const isQuantile = metric.kind !== 'latency' || (metric.quantile > 0 && metric.quantile < 1);
    return Number.isFinite(limit) && isQuantile && parseCheck(text).limit === limit;
  });
  expect(count).toBeGreaterThan(10);
});

test('any text is sound steps or an InputError', () => {
  const inputs = nearly('0', '5', '100', '.', ',', ':', ':pause', ':2m', '%', '-', ' ', 'h');
  const count = accepted(inputs, parseSteps, (steps) => steps.every(({ percent }) => percent >= 0 && percent <= 100));
  expect(count).toBeGreaterThan(10);
});
