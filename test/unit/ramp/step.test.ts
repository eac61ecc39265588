import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { settle, settledWeights, specWithWeights } from '../../../shared/model/settled.ts';
import type { Split, SplitSpec, SplitStatus, VersionState } from '../../../shared/model/split.ts';
import { formatWeights } from '../../../shared/model/weights.ts';
import { rampEvents } from '../../../shared/ramp/events.ts';
import { overloadWarning, parseSteps } from '../../../shared/ramp/spec.ts';
import { advanceRamp } from '../../../shared/ramp/step.ts';
import type { RampSpec, Reading, Verdict } from '../../../shared/ramp/types.ts';
import { nextRound } from '../../../webhook/analysis/round.ts';

const weights = (shares: Record<string, number>) =>
  Object.entries(shares).map(([version, weight]) => ({ version, weight }));
const ramp = (steps: string, more: Partial<RampSpec> = {}): RampSpec => ({
  version: 'v2',
  steps: parseSteps(steps),
  interval: '10s',
  ...more,
});
const checked = (steps: string, more: Partial<RampSpec> = {}) => ramp(steps, { checks: ['error-rate<1%'], ...more });

/** A Split under a given clock. Only what JSON carries lasts from one turn to the next, as across a restart. */
class World {
  now = 1_000_000;
  spec: SplitSpec;
  status: SplitStatus = {};
  states: Record<string, VersionState> = { v1: 'Ready', v2: 'Ready', v3: 'Ready' };
  /** What Prometheus leads to; undefined while no readings come. */
  verdict: Verdict | undefined = 'Pass';
  fault: Reading['fault'];
  applied = true;
  obstacle: string | undefined;
  reading: Reading | undefined;
  news: string[] = [];

  constructor(first: RampSpec, shares: Record<string, number> = { v1: 100 }) {
    this.spec = { weights: weights(shares), ramp: first };
  }

  get split(): Split {
    return { apiVersion: '', kind: 'Split', metadata: { name: 'web' }, spec: this.spec, status: this.status };
  }

  /** Such as `Running 2 v1=75 v2=25`. */
  get state() {
    const { phase, step } = this.status.ramp ?? {};
    return `${phase} ${step} ${formatWeights(settledWeights(this.spec, this.status) ?? [])}`;
  }

  edit(change: Partial<RampSpec>) {
    this.spec = { ...this.spec, ramp: { ...this.spec.ramp!, ...change } };
  }

  turn() {
    const { spec, status, reading, applied, obstacle } = this;
    const versions = Object.entries(this.states).map(([name, state]) => ({ name, state }));
    const stored = { decisions: status, progress: status.rampProgress, weights: settledWeights(spec, status) };
    const outcome = advanceRamp({ spec, ...stored, reading, versions, applied, obstacle }, this.now);
    const settled = outcome.weights ? settle(spec, outcome.weights) : status.settled;
    this.news.push(...rampEvents(status.ramp, outcome.run).map(({ message }) => message));
    this.status = JSON.parse(JSON.stringify({ settled, ramp: outcome.run, rampProgress: outcome.progress }));
    return outcome;
  }

  /** Lets time pass, with readings when the monitor would take them, and gives the state then. */
  after(seconds: number) {
    for (const end = this.now + seconds * 1000; ; this.now += 500) {
      for (let turn = 0; turn < 4; turn++) {
        this.#read();
        this.turn();
      }
      if (this.now >= end) return this.state;
    }
  }

  #read() {
    const round = nextRound(this.split, this.reading);
    if (!round || round.dueAt > this.now || !this.verdict) return;
    const value = { Pass: '0%', Fail: '7%', NoData: '3 of 20 requests', Inconclusive: '2%', Pending: 'later' }[
      this.verdict
    ];
    const results = [{ check: 'error-rate<1%', verdict: this.verdict, value }];
    const { key, step } = round.run;
    this.reading = { key, step, startedAt: round.startedAt, at: this.now, results, fault: this.fault };
  }
}

describe('a ramp without checks', () => {
  test('gives each step its time, and completes as soon as the last is routed', () => {
    const world = new World(ramp('5:2s,25,100'));
    expect([0, 1.5, 0.5, 9.5, 0.5].map((seconds) => world.after(seconds))).toEqual([
      'Running 1 v1=95 v2=5',
      'Running 1 v1=95 v2=5',
      'Running 2 v1=75 v2=25',
      'Running 2 v1=75 v2=25',
      'Completed 3 v2=100',
    ]);
    expect(world.news).toEqual([
      'Ramp of v2 started from v1=100',
      'Ramp of v2, step 1 of 3: v2 at 5%',
      'Ramp of v2, step 2 of 3: v2 at 25%',
      'Ramp of v2, step 3 of 3: v2 at 100%',
      'Ramp of v2 completed: v2=100',
    ]);
  });

  test('starts the clock only once the routes carry the step, and asks to be woken at its end', () => {
    const world = new World(ramp('5,100'));
    world.applied = false;
    expect(world.after(60)).toBe('Running 1 v1=95 v2=5');
    world.applied = true;
    expect(world.turn().wakeAt).toBe(world.now + 10_000);
  });

  test('moves one step after a long outage, not all that it missed', () => {
    const world = new World(ramp('5,25,50,100'));
    world.after(1);
    world.now += 3_600_000;
    expect(world.after(0)).toBe('Running 2 v1=75 v2=25');
  });

  test.each([
    ['in proportion', ramp('50'), { v1: 60, v3: 40 }, 'v1=30 v2=50 v3=20'],
    ['from one version', ramp('50', { from: 'v1' }), { v1: 60, v3: 40 }, 'v1=10 v2=50 v3=40'],
    ['by hundredths', ramp('0.07'), { v1: 100 }, 'v1=99.93 v2=0.07'],
    ['up and down again', ramp('100,50'), { v1: 60, v3: 40 }, 'v1=30 v2=50 v3=20'],
    ['down to a named version', ramp('50,0', { from: 'v1' }), { v2: 100 }, 'v1=100'],
  ])('shifts %s', (_, spec, shares, expected) => {
    expect(new World(spec, shares).after(30)).toBe(`Completed ${spec.steps.length} ${expected}`);
  });

  test('fails before it moves anything if a later step is impossible', () => {
    const world = new World(ramp('10,70', { from: 'v1' }), { v1: 60, v3: 40 });
    expect(world.after(0)).toBe('Failed 0 v1=60 v3=40');
    expect(world.status.ramp?.message).toContain('v1 has too little to give');
  });

  test('waits for the Split, for the target, and for any version that a step gives more', () => {
    const world = new World(ramp('100,50'));
    world.obstacle = 'the Split to leave Pending';
    expect(world.after(600)).toBe('Starting 0 v1=100');
    world.obstacle = undefined;
    world.states.v2 = 'Unready';
    expect(world.after(600)).toBe('Starting 0 v1=100');
    expect(world.status.rampProgress?.waitingFor).toBe('v2 to be ready');
    world.states = { v1: 'Unready', v2: 'Ready' };
    expect(world.after(60)).toBe('Running 1 v2=100');
    world.states.v1 = 'Ready';
    expect(world.after(0)).toBe('Completed 2 v1=50 v2=50');
  });
});

describe('checks', () => {
  test('watch the last step too', () => {
    const world = new World(checked('50,100'));
    expect([10, 9.5, 0.5].map((seconds) => world.after(seconds))).toEqual([
      'Running 2 v2=100',
      'Running 2 v2=100',
      'Completed 2 v2=100',
    ]);
  });

  test('roll back at the set number of failures, naming the check and its value', () => {
    const world = new World(checked('5,100', { failureLimit: 3 }));
    world.verdict = 'Fail';
    expect(world.after(5.5)).toBe('Running 1 v1=95 v2=5');
    expect(world.after(0.5)).toBe('RolledBack 1 v1=100');
    expect(world.news.at(-1)).toBe(
      'Ramp of v2 rolled back at step 1 of 2: error-rate<1% failed with 7%. Weights are back at v1=100',
    );
  });

  test('hold a step whose last round failed, until one passes', () => {
    const world = new World(checked('5,100'));
    world.after(9);
    world.verdict = 'Fail';
    expect(world.after(2)).toBe('Running 1 v1=95 v2=5');
    world.verdict = 'Pass';
    expect(world.after(1)).toBe('Running 2 v2=100');
  });

  test('hold without data, and roll back at the limit', () => {
    const world = new World(checked('5,100', { noDataLimit: '30s' }));
    world.verdict = 'NoData';
    expect(world.after(31)).toBe('Running 1 v1=95 v2=5');
    expect(world.after(1)).toBe('RolledBack 1 v1=100');
    expect(world.status.ramp?.message).toBe('no data for 30s: 3 of 20 requests');
  });

  test('do not let an early pass, or a reading for another step, end a step', () => {
    const world = new World(checked('5,25,100'));
    world.after(5);
    const early = world.reading!;
    world.verdict = undefined;
    expect(world.after(600)).toBe('Running 1 v1=95 v2=5');
    for (const other of [{ step: 2 }, { key: 'other' }, { startedAt: new Date(0).toISOString() }]) {
      world.reading = { ...early, at: world.now, ...other };
      expect(world.after(0)).toBe('Running 1 v1=95 v2=5');
    }
  });

  test('are tried first: a bad query fails the ramp, and an outage holds it, with no traffic moved', () => {
    const bad = new World(checked('5,100'));
    bad.fault = { message: 'parse error', permanent: true };
    expect(bad.after(0)).toBe('Failed 0 v1=100');

    const down = new World(checked('5,100', { noDataLimit: '30s' }));
    down.fault = { message: 'cannot reach Prometheus', permanent: false };
    expect(down.after(29)).toBe('Starting 0 v1=100');
    expect(down.after(1)).toBe('RolledBack 0 v1=100');
  });

  test('are left out at 0%, where there can be no data', () => {
    const world = new World(checked('0'), { v1: 50, v2: 50 });
    world.verdict = 'NoData';
    expect(world.after(0)).toBe('Completed 1 v1=100');
  });

  test('never let a step end unless the round before passed, whatever comes when', () => {
    const moment = fc.record({
      verdict: fc.constantFrom<Verdict | undefined>('Pass', 'Pass', 'Fail', 'NoData', undefined),
      state: fc.constantFrom<VersionState>('Ready', 'Ready', 'Ready', 'Unready'),
      gap: fc.integer({ min: 0, max: 12_000 }),
    });
    const holds = fc.property(fc.array(moment, { minLength: 20, maxLength: 60 }), (moments) => {
      const world = new World(checked('5,25,50,100', { failureLimit: 4 }));
      world.after(0);
      for (const { verdict, state, gap } of moments) {
        const { ramp: before, rampProgress } = world.status;
        Object.assign(world, { verdict, now: world.now + gap }).states.v2 = state;
        world.after(0);
        if (world.status.ramp?.step === before?.step) continue;
        expect(world.status.ramp?.step).toBe(before!.step + 1);
        expect([world.reading?.results[0]?.verdict, state]).toEqual(['Pass', 'Ready']);
        expect(world.reading!.at - Date.parse(rampProgress!.startedAt!)).toBeGreaterThanOrEqual(10_000);
      }
    });
    fc.assert(holds, { seed: 6, numRuns: 60 });
  });
});

describe('an estimate over the limit, without proof', () => {
  test('holds a step for three lengths, and never lets the last complete', () => {
    const world = new World(checked('5,100'));
    world.verdict = 'Inconclusive';
    expect([29.5, 0.5, 29.5, 0.5].map((seconds) => world.after(seconds))).toEqual([
      'Running 1 v1=95 v2=5',
      'Running 2 v2=100',
      'Running 2 v2=100',
      'RolledBack 2 v1=100',
    ]);
    expect(world.status.ramp?.reason).toBe('Inconclusive');
  });

  test('gives way to a pass at once', () => {
    const world = new World(checked('5,100'));
    world.verdict = 'Inconclusive';
    world.after(15);
    world.verdict = 'Pass';
    expect(world.after(2)).toBe('Running 2 v2=100');
  });
});

test('a ramp that f40265e left in mid-step goes on from there', () => {
  const world = new World(checked('50,100', { id: 'run-58b90d23', interval: '4s', minRequests: 5 }));
  const [origin, present] = [weights({ v1: 100 }), weights({ v1: 50, v2: 50 })];
  const ago = (seconds: number) => new Date(world.now - seconds * 1000).toISOString();
  const checks = [{ check: 'error-rate<1%', verdict: 'Pass' as const, value: '0%' }];
  world.status = {
    ramp: { key: '0c1ed0422ddb', version: 'v2', phase: 'Running', step: 1, steps: 2, origin, weights: present },
    settled: { basis: '33ebd5a80c7c', weights: present },
    rampProgress: { startedAt: ago(3), endsAt: ago(-1), checkedAt: ago(1), checks, requests: 28 },
  };
  expect([0.5, 0.5, 4].map((seconds) => world.after(seconds))).toEqual([
    'Running 1 v1=50 v2=50',
    'Running 2 v2=100',
    'Completed 2 v2=100',
  ]);
});

describe('gates', () => {
  const gated = () => new World(ramp('5,100', { before: ['web:approval'], noDataLimit: '30s' }));

  test('hold the first step for as long as they are pending, and are not asked before the version is ready', () => {
    const world = gated();
    world.states.v2 = 'Unready';
    expect([world.after(60), world.reading]).toEqual(['Starting 0 v1=100', undefined]);
    [world.states.v2, world.verdict] = ['Ready', 'Pending'];
    expect(world.after(600)).toBe('Starting 0 v1=100');
    world.verdict = 'Pass';
    expect(world.after(2)).toBe('Running 1 v1=95 v2=5');
  });

  test.each([
    ['Fail', 0, 'GateFailed'],
    ['NoData', 30, 'NoData'],
  ])('end the ramp on %s, with no traffic moved', (verdict, seconds, reason) => {
    const world = Object.assign(gated(), { verdict });
    expect([world.after(seconds), world.status.ramp?.reason]).toEqual(['RolledBack 0 v1=100', reason]);
  });
});

describe('interruptions', () => {
  test('a pause step lasts until its pause is removed, with or without data', () => {
    const world = new World(checked('25:pause,100', { noDataLimit: '5s' }));
    world.verdict = 'NoData';
    expect(world.after(60)).toBe('Paused 1 v1=75 v2=25');
    world.edit({ steps: parseSteps('25,100') });
    expect(world.after(2)).toBe('Running 1 v1=75 v2=25');
    world.verdict = 'Pass';
    expect(world.after(2)).toBe('Running 2 v2=100');
  });

  test('a paused ramp still rolls back', () => {
    const world = new World(checked('25,100'));
    world.after(1);
    world.edit({ paused: true });
    expect(world.after(60)).toBe('Paused 1 v1=75 v2=25');
    world.verdict = 'Fail';
    expect(world.after(4)).toBe('RolledBack 1 v1=100');
  });

  test.each([
    ['a suspension', (world: World, on: boolean) => (world.spec = { ...world.spec, suspend: on })],
    ['an unready target', (world: World, on: boolean) => (world.states.v2 = on ? 'Unready' : 'Ready')],
  ])('after %s the step starts again', (_, interrupt) => {
    const world = new World(ramp('25,100'));
    world.after(9);
    interrupt(world, true);
    world.after(60);
    interrupt(world, false);
    expect(world.after(9.5)).toBe('Running 1 v1=75 v2=25');
    expect(world.after(0.5)).toBe('Completed 2 v2=100');
  });

  test('a target that stays unready is rolled back', () => {
    const world = new World(ramp('25,100', { noDataLimit: '20s', onNoData: 'hold' }));
    world.after(1);
    world.states.v2 = 'Missing';
    expect([world.after(20), world.status.ramp?.reason]).toEqual(['RolledBack 1 v1=100', 'NotReady']);
  });

  test('a long hold without data leaves an unready target its whole limit', () => {
    const world = new World(checked('25,100', { noDataLimit: '20s', onNoData: 'hold' }));
    world.verdict = 'NoData';
    world.after(100);
    world.states.v2 = 'Unready';
    expect([world.after(19), world.after(1)]).toEqual(['Running 1 v1=75 v2=25', 'RolledBack 1 v1=100']);
  });

  test('other weights end it, even those that the spec lists already', () => {
    const world = new World(ramp('25,100'));
    world.after(1);
    world.spec = specWithWeights(world.split, weights({ v1: 100 }));
    expect(world.after(60)).toBe('Superseded 1 v1=100');
  });

  test('a relabel ends it', () => {
    const world = new World(ramp('25,100'));
    world.after(1);
    world.status.settled = settle(world.spec, weights({ v1: 75, v3: 25 }));
    expect(world.after(60)).toBe('Superseded 1 v1=75 v3=25');
  });
});

describe('one ramp after another', () => {
  test('an abort returns to where the earlier ramp finished, and the same spec does not start it again', () => {
    const world = new World(ramp('100'));
    world.after(0);
    const second = ramp('30,100', { version: 'v3' });
    world.spec = { ...world.spec, ramp: second };
    expect(world.after(1)).toBe('Running 1 v2=70 v3=30');
    world.spec = { ...world.spec, ramp: undefined };
    expect(world.after(0)).toBe('Aborted 1 v2=100');
    world.spec = { ...world.spec, ramp: second };
    expect(world.after(60)).toBe('Aborted 1 v2=100');
    world.edit({ id: 'again' });
    expect(world.after(0)).toBe('Running 1 v2=70 v3=30');
  });

  test("a manifest's finished ramp stays finished after the plugin's ramps", () => {
    const manifest = ramp('50');
    const world = new World(manifest);
    for (let count = 0; count < 20; count++) {
      world.after(0);
      world.spec = { ...world.spec, ramp: ramp('100', { version: 'v3', id: `run-${count}` }) };
    }
    world.after(0);
    world.spec = { ...world.spec, ramp: manifest };
    expect(world.after(60)).toBe('Completed 1 v3=100');
  });

  test("a ramp that replaces one of the same version does not roll back to that one's unproven share", () => {
    const world = new World(checked('25,100'));
    world.after(1);
    world.edit({ id: 'retry' });
    world.verdict = 'Fail';
    expect(world.after(10)).toBe('RolledBack 1 v1=100');
    expect(world.news).toContain('Ramp of v2 ended at step 1 of 2: another ramp took its place');
  });
});

test('a step that overloads the pods of the target earns a warning', () => {
  const pods = (count: number) => [
    { name: 'v1', ready: 10, replicas: 10 },
    { name: 'v2', ready: count, replicas: count },
  ];
  const origin = weights({ v1: 100 });
  expect(overloadWarning(ramp('5,50'), origin, pods(1))).toMatch(/At 50%.* 5 times .* 5 pods/);
  expect(overloadWarning(ramp('5,20'), origin, pods(1))).toBeUndefined();
  expect(overloadWarning(ramp('5,100'), origin, pods(10))).toBeUndefined();
});
