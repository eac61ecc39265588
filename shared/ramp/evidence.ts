/**
 * What a ramp has learnt about each limit on errors or latency, and the verdict that follows. Two sequential tests run:
 * one over the whole ramp, and one over the present stretch, since a long healthy past would hide a fault that shows only
 * under load. A stretch begins with each step, and again whenever a step has lasted another window.
 */
import * as v from 'valibot';
import { count, object, time } from '../model/schema.ts';
import { aboveZero } from '../model/weights.ts';
import { type Check, isWithin, type Operator, parseCheck } from './check.ts';
import { formatValue, inWholeRequests, LEAST_BASELINE } from './judge.ts';
import { added, againstLimit, againstOthers, NO_EVIDENCE, ratioOf, type Sums } from './sequential-test.ts';
import { RAMP_DEFAULTS } from './spec.ts';
import type { CheckResult, Counted, Measurement, Ramp, RampProgress, RampRun, Reading, Tally } from './types.ts';

const amount = v.pipe(v.number(), v.finite());
const tally = object({ requests: amount, bad: amount });
const pair = { target: tally, others: tally };
const sequentialTest = object({ ...pair, sums: v.array(amount) });

const evidenceSchema = object({
  check: v.string(),
  /** That of the step. */
  startedAt: time,
  step: object(pair),
  whole: sequentialTest,
  stretch: sequentialTest,
  /** The stretch's number in the ramp, and the time that it covers. */
  stretches: count,
  from: time,
  until: time,
});

export type Evidence = v.InferInput<typeof evidenceSchema>;
type Pair = Evidence['step'];
type Test = Evidence['whole'];

const NONE: Tally = { requests: 0, bad: 0 };
const NO_REQUESTS: Pair = { target: NONE, others: NONE };
const NO_TEST: Test = { ...NO_REQUESTS, sums: NO_EVIDENCE };
const HIGHEST_CONFIDENCE = 99.9;

/** An entry that is damaged counts as lost. */
export function evidenceIn({ evidence }: RampProgress = {}): Evidence[] {
  return Array.isArray(evidence) ? evidence.filter((one): one is Evidence => v.is(evidenceSchema, one)) : [];
}

/** The share of requests that may be bad, or for a multiple of the others' error rate, that multiple. */
function allowanceOf({ metric, limit }: Check): number {
  if (metric.kind === 'latency') return 1 - metric.quantile;
  return metric.kind === 'success-rate' ? 1 - limit : limit;
}

function isRelative({ metric, unit }: Check): boolean {
  return metric.kind === 'error-rate' && unit === 'x';
}

/** A named query has no counts, and a limit of none or all leaves nothing to chance. */
export function isJudgedByEvidence(check: Check, { confidence = RAMP_DEFAULTS.confidence }: Ramp): boolean {
  const allowance = allowanceOf(check);
  return confidence > 0 && check.metric.kind !== 'template' && allowance > 0 && (allowance < 1 || isRelative(check));
}

/** Since when the next round should count. */
export function countFrom(earlier: Evidence | undefined, startedAt: string, windowMs: number): string {
  if (earlier?.startedAt !== startedAt) return startedAt;
  return Date.parse(earlier.until) - Date.parse(earlier.from) < windowMs ? earlier.from : earlier.until;
}

export function isAlone({ weights, version }: RampRun): boolean {
  return aboveZero(weights).every((one) => one.version === version);
}

const rounded = (value: number): number => Math.round(value * 1000) / 1000;

function plus(one: Pair, other: Pair, sign = 1): Pair {
  const both = (side: keyof Pair): Tally => ({
    requests: rounded(one[side].requests + sign * other[side].requests),
    bad: rounded(one[side].bad + sign * other[side].bad),
  });
  return { target: both('target'), others: both('others') };
}

interface Trial {
  check: Check;
  ramp: Ramp;
  /** What the others had, where they have no traffic now. */
  baseline?: Tally;
}

/**
 * The part of the error that each test may have: half for the whole ramp, and the other half over the stretches, as
 * 1/2 + 1/6 + 1/12 and so on, however many there are.
 */
function portionsOf({ stretches }: Pick<Evidence, 'stretches'>): Record<'whole' | 'stretch', number> {
  return { whole: 1 / 2, stretch: 1 / (2 * stretches * (stretches + 1)) };
}

function errorAllowed({ confidence = RAMP_DEFAULTS.confidence }: Ramp): number {
  return 1 - confidence / 100;
}

function gainsOf({ check, baseline }: Trial, fresh: Pair): Sums {
  if (!isRelative(check)) return againstLimit(fresh.target, allowanceOf(check));
  if (!baseline) return againstOthers(fresh.target, fresh.others, check.limit);
  // A past rate is an estimate, so the top of its likely range stands in for it.
  const highest = (Math.sqrt(Math.max(0, baseline.bad) + 1) + 1) ** 2 / baseline.requests;
  const limit = check.limit * Math.max(highest, LEAST_BASELINE['error-rate']);
  return limit < 1 ? againstLimit(fresh.target, limit) : NO_EVIDENCE;
}

/** The evidence with the stretch that `counted` belongs to. Undefined if it overlaps one that is closed. */
function withStretch(
  earlier: Evidence | undefined,
  { from }: Counted,
  step: Pick<Evidence, 'check' | 'startedAt'>,
): Evidence | undefined {
  const { whole = NO_TEST, stretches = 0 } = earlier ?? {};
  const next = { ...step, whole, stretch: NO_TEST, stretches: stretches + 1, from, until: from };
  if (earlier?.startedAt !== step.startedAt) return { ...next, step: NO_REQUESTS };
  if (from === earlier.from) return earlier;
  return from === earlier.until ? { ...next, step: earlier.step } : undefined;
}

function withCounts(trial: Trial, evidence: Evidence, counted: Counted, until: string): Evidence {
  const others = trial.baseline ? NONE : (counted.others ?? NONE);
  const fresh = plus({ target: counted.target, others }, evidence.stretch, -1);
  // Fewer than were counted before: some series are missing from this answer.
  if (fresh.target.requests < 0 || fresh.others.requests < 0) return { ...evidence, until };

  const gains = gainsOf(trial, fresh);
  const { requests, bad } = plus(evidence.whole, fresh).target;
  const next = (name: 'whole' | 'stretch'): Test => {
    // No burst explains a version that has never answered well.
    const needed = bad >= requests ? Number.MAX_VALUE : 1 / (errorAllowed(trial.ramp) * portionsOf(evidence)[name]);
    return { ...plus(evidence[name], fresh), sums: added(evidence[name].sums, gains, needed).map(rounded) };
  };
  return { ...evidence, until, step: plus(evidence.step, fresh), whole: next('whole'), stretch: next('stretch') };
}

const rateOf = ({ bad, requests }: Tally): number => Math.max(0, bad) / requests;

function isEstimateWithin({ check, baseline }: Trial, { target, others }: Pair): boolean {
  const isStrict = check.metric.kind !== 'latency' && !check.operator.endsWith('=');
  const operator: Operator = isStrict ? '<' : '<=';
  if (!isRelative(check)) return isWithin(rateOf(target), operator, allowanceOf(check));
  // Laplace's estimate: a few flawless requests do not show that the others never fail.
  const { requests, bad } = baseline ?? others;
  const theirs = Math.max((bad + 1) / (requests + 2), LEAST_BASELINE['error-rate']);
  return isWithin(rateOf(target), operator, check.limit * theirs);
}

function shown({ check, baseline }: Trial, plain: CheckResult, { target, others }: Pair): Omit<CheckResult, 'verdict'> {
  const result = { check: plain.check, ...inWholeRequests(target) };
  const percent = (counts: Tally): string => formatValue({ ...check, metric: { kind: 'error-rate' } }, rateOf(counts));
  if (check.metric.kind === 'latency')
    return { ...result, value: plain.verdict === 'NoData' ? `${percent(target)} slower` : plain.value };
  if (check.metric.kind === 'success-rate') return { ...result, value: formatValue(check, 1 - rateOf(target)) };
  const theirs = isRelative(check) ? ` (others: ${percent(baseline ?? others)})` : '';
  return { ...result, value: `${percent(target)}${theirs}` };
}

function failureIn(trial: Trial, evidence: Evidence, plain: CheckResult): CheckResult | undefined {
  const [surest] = (['whole', 'stretch'] as const)
    .map((name) => ({ test: evidence[name], chance: 1 / (ratioOf(evidence[name].sums) * portionsOf(evidence)[name]) }))
    .filter(({ test, chance }) => chance <= errorAllowed(trial.ramp) && !isEstimateWithin(trial, test))
    .sort((a, b) => a.chance - b.chance);
  if (!surest) return undefined;
  const confidence = Math.min(HIGHEST_CONFIDENCE, Math.floor(1000 * (1 - surest.chance)) / 10);
  return { ...shown(trial, plain, surest.test), verdict: 'Fail', confidence, conclusive: true };
}

/** `plain` is what the window's figure alone says. */
function resultOf(trial: Trial, evidence: Evidence, plain: CheckResult): CheckResult {
  const { minRequests, window } = trial.ramp;
  // Evidence can fail a version on fewer requests than it takes to pass one, unless the user has named a number.
  const failure =
    plain.verdict === 'NoData' && minRequests !== undefined ? undefined : failureIn(trial, evidence, plain);
  if (failure || plain.verdict === 'NoData') return failure ?? plain;
  if (window !== undefined || evidence.step.target.requests === 0)
    return { ...plain, verdict: plain.verdict === 'Pass' ? 'Pass' : 'Inconclusive' };
  return {
    ...shown(trial, plain, evidence.step),
    verdict: isEstimateWithin(trial, evidence.step) ? 'Pass' : 'Inconclusive',
  };
}

function baselineOf(run: RampRun, { others }: Counted, earlier: Evidence | undefined): Tally | undefined {
  if (!others || !isAlone(run)) return undefined;
  const seen = earlier?.whole.others ?? NONE;
  return seen.requests > others.requests ? seen : others;
}

export interface Weighed {
  checks: CheckResult[];
  evidence?: Evidence[];
}

/** Adds a reading of the present step to the evidence, and gives each check's verdict by it. */
export function weigh(
  ramp: Ramp,
  run: RampRun,
  progress: RampProgress,
  { results, at, startedAt = '' }: Reading,
): Weighed {
  const stored = evidenceIn(progress);
  const weighOne = ({ counted, ...plain }: Measurement): [CheckResult, Evidence?] => {
    const earlier = stored.find(({ check }) => check === plain.check);
    if (!counted) return [plain, earlier];
    const trial = { check: parseCheck(plain.check), ramp, baseline: baselineOf(run, counted, earlier) };
    const open = withStretch(earlier, counted, { check: plain.check, startedAt });
    const evidence = open ? withCounts(trial, open, counted, new Date(at).toISOString()) : (earlier as Evidence);
    return [resultOf(trial, evidence, plain), evidence];
  };
  const each = results.map(weighOne);
  const evidence = each.flatMap(([, one]) => one ?? []);
  return { checks: each.map(([result]) => result), evidence: evidence.length > 0 ? evidence : undefined };
}
