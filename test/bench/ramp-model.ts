/** One ramp under a clock of its own: the product's schedule, queries and verdicts, and requests drawn from a seed. */
import { settle, settledWeights } from '../../shared/model/settled.ts';
import type { Split } from '../../shared/model/split.ts';
import { totalOf, weightOf } from '../../shared/model/weights.ts';
import { isActive, parseSteps } from '../../shared/ramp/spec.ts';
import { advanceRamp } from '../../shared/ramp/step.ts';
import type { RampRun, RampSpec, Reading } from '../../shared/ramp/types.ts';
import type { MetricSource } from '../../webhook/analysis/metric-source.ts';
import { nextRound, type RoundTools, takeReading } from '../../webhook/analysis/round.ts';
import { Dice } from '../unit/simulation/dice.ts';

export interface Traffic {
  /** Requests a second, to all versions. */
  rate: number;
  /** The share of v2's requests that fail, which may depend on its share of the traffic and on the time. */
  errors: number | ((percent: number, seconds: number) => number);
  /** The same for v1; none by default. */
  othersErrors?: Traffic['errors'];
  /** v2's errors come this many in a row. */
  burst?: number;
}

export interface Ending {
  run: RampRun;
  /** Of checks, since traffic first moved. */
  rounds: number;
  /** All that v2 had. */
  requests: number;
  seconds: number;
}

const START = Date.parse('2030-01-01');
const VERSIONS = ['v1', 'v2'] as const;
const LONGEST_RAMP_MS = 7 * 86_400_000;

/** Requests by the time that they were counted, as Prometheus would have them with no lag. */
class Counters implements MetricSource {
  now = START;
  readonly #spans: { until: number; version: string; requests: number; errors: number }[] = [];
  /** What is left of a burst that a round's end cut short. */
  #owed = 0;

  constructor(
    private readonly traffic: Traffic,
    private readonly dice: Dice,
  ) {}

  get requests(): number {
    return this.#spans.reduce((sum, span) => sum + (span.version === 'v2' ? span.requests : 0), 0);
  }

  #uniform(): number {
    return (this.dice.below(2 ** 30) + 0.5) / 2 ** 30;
  }

  /** By the gaps between events, which is quick where they are rare. */
  #draw(trials: number, chance: number, run = 1): { hits: number; owed: number } {
    if (chance <= 0 || chance >= 1) return { hits: chance <= 0 ? 0 : trials, owed: 0 };
    const gap = (): number => Math.floor(Math.log(this.#uniform()) / Math.log(1 - chance / run));
    let [hits, owed] = [0, 0];
    for (let at = gap(); at < trials; at += run + gap()) {
      owed = Math.max(0, at + run - trials);
      hits += run - owed;
    }
    return { hits, owed };
  }

  passTo(until: number, percent: number): void {
    const { rate, errors, othersErrors = 0, burst } = this.traffic;
    const chanceOf = (given: Traffic['errors']): number =>
      typeof given === 'number' ? given : given(percent, (this.now - START) / 1000);
    const all = Math.round((rate * (until - this.now)) / 1000);
    const requests = this.#draw(all, percent / 100).hits;
    const paid = Math.min(this.#owed, requests);
    const { hits, owed } = this.#draw(requests - paid, chanceOf(errors), burst);
    this.#owed += owed - paid;
    const others = { requests: all - requests, errors: this.#draw(all - requests, chanceOf(othersErrors)).hits };
    this.#spans.push({ until, version: 'v2', requests, errors: paid + hits }, { until, version: 'v1', ...others });
    this.now = until;
  }

  async query(query: string, time = this.now): ReturnType<MetricSource['query']> {
    const [, amount, unit] = /offset (\d+)(m?s)/.exec(query) ?? [];
    const from = time - Number(amount) * (unit === 's' ? 1000 : 1);
    return VERSIONS.flatMap((name) => {
      const spans = this.#spans.filter(({ until, version }) => version === name && until > from && until <= time);
      const total = (field: 'requests' | 'errors'): number => spans.reduce((sum, span) => sum + span[field], 0);
      return [
        { labels: { deployment: name, classification: 'success' }, value: total('requests') - total('errors') },
        { labels: { deployment: name, classification: 'failure' }, value: total('errors') },
      ];
    });
  }
}

/** Steps 5, 25, 50 and 100 of five minutes each, unless `given` says otherwise. */
export async function playRamp(given: Partial<RampSpec>, traffic: Traffic, seed: number): Promise<Ending> {
  const counters = new Counters(traffic, new Dice(seed, 15));
  const tools = { metrics: counters, templates: async () => ({}) } as Partial<RoundTools> as RoundTools;
  const ramp: RampSpec = { version: 'v2', steps: parseSteps('5,25,50,100'), source: 'linkerd', ...given };
  const spec = { weights: [{ version: 'v1', weight: 100 }], ramp };
  const versions = VERSIONS.map((name) => ({
    name,
    state: 'Ready' as const,
    ready: 1,
    replicas: 1,
    weight: 0,
    effectiveWeight: 0,
    deployments: [{ name }],
  }));
  const split: Split = { apiVersion: '', kind: 'Split', metadata: { name: 'web' }, spec, status: {} };
  let [reading, rounds]: [Reading | undefined, number] = [undefined, 0];
  for (;;) {
    const { status = {} } = split;
    const stored = { decisions: status, progress: status.rampProgress, weights: settledWeights(spec, status) };
    const {
      run,
      progress,
      weights = [],
    } = advanceRamp({ spec, ...stored, reading, versions, applied: true }, counters.now);
    const elapsed = counters.now - START;
    if (!run) throw new Error('The ramp has not started');
    if (!isActive(run) || elapsed > LONGEST_RAMP_MS)
      return { run, rounds, requests: counters.requests, seconds: elapsed / 1000 };
    split.status = { settled: settle(spec, weights), ramp: run, rampProgress: progress, versions };
    const round = nextRound(split, reading);
    if (!round) continue;
    counters.passTo(Math.max(counters.now, round.dueAt), (100 * weightOf(weights, 'v2')) / totalOf(weights));
    reading = await takeReading(round, tools, counters.now);
    rounds += Number(run.step > 0);
  }
}
