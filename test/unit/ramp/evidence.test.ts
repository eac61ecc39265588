/** `npm run bench -- verdicts` measures the error rates. These are single ramps, and the test's own guarantee. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { countFrom, evidenceIn, weigh } from '../../../shared/ramp/evidence.ts';
import { againstLimit, againstOthers } from '../../../shared/ramp/sequential-test.ts';
import { parseSteps } from '../../../shared/ramp/spec.ts';
import { playRamp } from '../../bench/ramp-model.ts';

const play = (check, traffic, more = {}) => playRamp({ checks: [check], ...more }, traffic, 1);

const chanceOf = (bad, requests, rate) =>
  Array.from({ length: bad }, (_, index) => (requests - index) / (index + 1)).reduce((a, b) => a * b, 1) *
  rate ** bad *
  (1 - rate) ** (requests - bad);
const upTo = (most) => Array.from({ length: most + 1 }, (_, index) => index);
const expected = (outcomes) =>
  upTo(4).map((index) => outcomes.reduce((sum, [chance, gains]) => sum + chance * Math.exp(gains[index]), 0));

test('within its limit, a version is not expected to gain evidence', () => {
  const fraction = fc.integer({ min: 1, max: 100 }).map((percent) => percent / 100);
  const holds = fc.property(fc.integer({ min: 1, max: 30 }), fraction, fraction, (requests, most, part) => {
    const limit = most * 0.99;
    const outcomes = upTo(requests).map((bad) => [
      chanceOf(bad, requests, limit * part),
      againstLimit({ requests, bad }, limit),
    ]);
    for (const ratio of expected(outcomes)) expect(ratio).toBeLessThanOrEqual(1 + 1e-9);
  });
  fc.assert(holds, { seed: 15, numRuns: 100 });
});

test('nor is it against the others, however many errors the two have', () => {
  const count = fc.integer({ min: 1, max: 500 });
  const holds = fc.property(count, count, fc.integer({ min: 0, max: 12 }), (own, theirs, errors) => {
    const outcomes = upTo(errors).map((bad) => [
      chanceOf(bad, errors, (2 * own) / (2 * own + theirs)),
      againstOthers({ requests: own, bad }, { requests: theirs, bad: errors - bad }, 2),
    ]);
    for (const ratio of expected(outcomes)) expect(ratio).toBeCloseTo(1, 6);
  });
  fc.assert(holds, { seed: 15, numRuns: 100 });
});

test.each(['error-rate<1%', 'success-rate>99%', 'error-rate<2x'])(
  '%s says what it saw, and how sure it is',
  async (check) => {
    const { run, rounds } = await play(check, { rate: 100, errors: 0.3 });
    expect([run.phase, run.reason, rounds]).toEqual(['RolledBack', 'CheckFailed', 2]);
    expect(run.message).toMatch(
      /failed with [\d.]+%.*, as \d+ of \d+ requests failed \(.* in at most [\d.]+% of ramps\)$/,
    );
  },
);

test('one bad half minute rolls back by the plain threshold alone', async () => {
  const traffic = { rate: 100, errors: (_, seconds) => (seconds === 0 ? 0.05 : 0) };
  expect((await play('error-rate<1%', traffic)).run.phase).toBe('Completed');
  expect((await play('error-rate<1%', traffic, { confidence: 0 })).run.phase).toBe('RolledBack');
});

test('a healthy past does not hide a fault under load, or one that comes after a day at a pause', async () => {
  const underLoad = await play('error-rate<1%', { rate: 100, errors: (percent) => (percent === 100 ? 0.02 : 0) });
  expect([underLoad.run.reason, underLoad.seconds]).toEqual(['CheckFailed', 960]);
  const steps = parseSteps('50:pause');
  const late = await play(
    'error-rate<1%',
    { rate: 10, errors: (_, seconds) => (seconds >= 20_000 ? 0.2 : 0) },
    { steps },
  );
  expect(late.run.reason).toBe('CheckFailed');
  expect(late.seconds).toBeLessThanOrEqual(20_100);
});

test('an outage of every version fails no multiple', async () => {
  const errors = (_, seconds) => (seconds >= 330 && seconds < 450 ? 0.5 : 0.002);
  expect((await play('error-rate<2x', { rate: 100, errors, othersErrors: errors })).run.phase).toBe('Completed');
});

test('at 100%, a multiple is held against what the others had before', async () => {
  const { run } = await play('error-rate<2x', {
    rate: 100,
    errors: (percent) => (percent === 100 ? 0.05 : 0.005),
    othersErrors: 0.005,
  });
  expect([run.reason, run.step]).toEqual(['CheckFailed', 4]);
});

test('--failure-limit and --min-requests still count rounds and requests', async () => {
  const outright = { rate: 10, errors: 1 };
  expect((await play('error-rate<1%', outright)).rounds).toBe(1);
  expect((await play('error-rate<1%', outright, { failureLimit: 3 })).rounds).toBe(3);
  expect((await play('error-rate<1%', outright, { minRequests: 100 })).requests).toBeGreaterThanOrEqual(100);
});

test('a limit of none is not left to chance', async () => {
  const { run } = await play('error-rate<=0%', { rate: 100, errors: 0.01 });
  expect(run.message).toMatch(/requests failed$/);
});

test('a quiet night rolls back for want of data, unless the ramp is to hold', async () => {
  const quiet = { rate: 0.01, errors: 0 };
  expect((await play('error-rate<1%', quiet)).run).toMatchObject({ phase: 'RolledBack', reason: 'NoData' });
  const held = await play('error-rate<1%', quiet, { onNoData: 'hold', checkInterval: '1h', interval: '1h' });
  expect(held.run).toMatchObject({ phase: 'Running', step: 1 });
  expect(held.seconds).toBeGreaterThan(86_400);
});

const at = (seconds) => new Date(seconds * 1000).toISOString();
function weighAll(...rounds) {
  const run = { version: 'v2', weights: [{ version: 'v1', weight: 100 }] };
  return rounds.reduce((progress, [seconds, from, requests, bad]) => {
    const results = [
      { check: 'error-rate<1%', verdict: 'Pass', value: '', counted: { from: at(from), target: { requests, bad } } },
    ];
    return weigh({ steps: [] }, run, progress, { at: seconds * 1000, startedAt: at(0), results });
  }, {});
}

test.each([
  ['a round that repeats the last', [30, 0, 100, 1], [60, 0, 100, 1], [90, 0, 300, 2]],
  ['a new stretch', [30, 0, 100, 1], [60, 30, 200, 1]],
  ['an answer that lacks series', [30, 0, 100, 1], [60, 0, 40, 0], [90, 0, 300, 2]],
  ['a round that overlaps a closed stretch', [30, 0, 100, 1], [60, 0, 300, 2], [90, 30, 900, 9]],
])('no request counts twice after %s', (_, ...rounds) => {
  expect(weighAll(...rounds).checks).toMatchObject([{ requests: 300, bad: 2, verdict: 'Pass' }]);
});

test('a stretch lasts one window, and damaged evidence counts as lost', () => {
  const progress = weighAll([30, 0, 100, 1]);
  const [evidence] = evidenceIn(progress);
  expect([60_000, 30_000].map((window) => countFrom(evidence, at(0), window))).toEqual([at(0), at(30)]);
  expect(countFrom(evidence, at(40), 60_000)).toBe(at(40));
  for (const damaged of [7, [null], [{ ...evidence, whole: { sums: ['x'] } }]])
    expect(evidenceIn({ evidence: damaged })).toEqual([]);
});
