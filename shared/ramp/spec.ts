/** What a `spec.ramp` means: which ramp it is, the weights of each step, and its defaults. */
import { InputError } from '../errors.ts';
import { formatDuration, parseDuration } from '../model/duration.ts';
import { fingerprint } from '../model/json.ts';
import type { SplitSpec, VersionStatus } from '../model/split.ts';
import {
  aboveZero,
  FULL,
  formatWeights,
  percentOf,
  rebalance,
  rebalanceFrom,
  sum,
  totalOf,
  type Weights,
  weightOf,
} from '../model/weights.ts';
import { parseCheck } from './check.ts';
import { ACTIVE_PHASES, RAMP_LIMITS, type RampRun, type RampSpec, type RampStep } from './types.ts';

export const RAMP_DEFAULTS = { interval: '5m', minRequests: 20, failureLimit: 2 } as const;

/** Begins the `id` of each ramp that the plugin starts. */
export const PLUGIN_ID_PREFIX = 'run-';

const ROUNDS_IN_A_STEP = 5;
const CHECK_INTERVAL_MS = { least: 1000, most: 30_000 };
/** A rate needs two scrapes, and Prometheus scrapes once a minute unless told otherwise. */
const LEAST_NO_DATA_LIMIT_MS = 180_000;
const LONGEST_DURATION_MS = 365 * 24 * 3_600_000;
/** A step earns a warning when it loads the target's pods more than this many times as much as the others'. */
const OVERLOAD_FACTOR = 2;

export function rampKey({ id, version, from, steps }: RampSpec): string {
  return fingerprint([id ?? null, version, from ?? null, steps.map(({ percent }) => percent)]);
}

export function isActive(run: RampRun | undefined): boolean {
  return ACTIVE_PHASES.some((phase) => phase === run?.phase);
}

/** Whether `spec.ramp` is under way or yet to start, as opposed to absent or over. */
export function isOutstanding({ ramp }: SplitSpec, run: RampRun | undefined): boolean {
  if (!ramp) return false;
  const key = rampKey(ramp);
  return run?.key === key ? isActive(run) : !run?.displaced?.includes(key);
}

/** A duration as the CRD takes it. `least` is in milliseconds. */
export function rampDuration(text: string, what: string, least = 0): string {
  const milliseconds = parseDuration(text, what);
  if (milliseconds < least)
    throw new InputError(`${what}: ${text} is too short. Give at least ${formatDuration(least)}.`);
  if (milliseconds > LONGEST_DURATION_MS) throw new InputError(`${what}: ${text} is longer than a year.`);
  return formatDuration(milliseconds);
}

function parseStep(text: string): RampStep {
  const [, amount, suffix] = /^(\d{1,3}(?:\.\d{1,2})?)%?(?: *: *(\S+))?$/.exec(text) ?? [];
  const what = `--steps: ${JSON.stringify(text.slice(0, 40))}`;
  if (amount === undefined || Number(amount) > 100) {
    throw new InputError(
      `${what} is not a step. Give a percentage from 0 to 100 with at most two decimals, like 5, 25:2m or 50:pause.`,
    );
  }
  const percent = Number(amount);
  if (suffix === undefined) return { percent };
  return suffix === 'pause' ? { percent, pause: true } : { percent, duration: rampDuration(suffix, '--steps') };
}

/** Reads `5:2m,25:pause,100`. */
export function parseSteps(text: string): RampStep[] {
  const parts = text.split(',', RAMP_LIMITS.steps + 1);
  if (parts.length > RAMP_LIMITS.steps) throw new InputError(`--steps: a ramp has at most ${RAMP_LIMITS.steps} steps.`);
  return parts.map((part) => parseStep(part.trim()));
}

/** Each step is worked out from the origin, so that a version squeezed to 0 by one step comes back in a later one. */
export function weightsAt({ version, from }: RampSpec, origin: Weights, percent: number): Weights {
  const fixed = [{ version, weight: Math.round((percent * FULL) / 100) }];
  const weights = from === undefined ? rebalance(origin, fixed) : rebalanceFrom(origin, fixed, from);
  if (weights) return weights;
  const remedy =
    from === undefined
      ? 'no other version has traffic to take the rest. Name one with --from'
      : `${from} has too little to give. Lower the step, or leave out --from`;
  throw new InputError(`${version} cannot go to ${percent}% from ${formatWeights(origin)}: ${remedy}.`);
}

/** Throws an `InputError` unless every step and check can be carried out from these weights. */
export function validateRamp(ramp: RampSpec, origin: Weights): void {
  if (ramp.from === ramp.version) throw new InputError(`--from must name another version than ${ramp.version}.`);
  for (const check of ramp.checks ?? []) parseCheck(check);
  ramp.steps.forEach(({ percent }, index) => {
    weightsAt(ramp, origin, percent);
    timingOf(ramp, index + 1);
  });
}

export function hasChecks({ checks, minRequests }: RampSpec): boolean {
  return Boolean(checks?.length) || minRequests !== undefined;
}

/** At 0% the target has no requests to judge. Step 0 is the trial of the queries before the first step. */
export function isChecked(ramp: RampSpec, step: number): boolean {
  return hasChecks(ramp) && ramp.steps[step - 1]?.percent !== 0;
}

/** All in milliseconds. */
export interface Timing {
  duration: number;
  checkInterval: number;
  window: number;
  noDataLimit: number;
}

export function timingOf(ramp: RampSpec, step: number): Timing {
  const read = (text: string | undefined, field: string): number | undefined =>
    text === undefined ? undefined : parseDuration(text, `spec.ramp.${field}`);
  const interval = parseDuration(ramp.interval ?? RAMP_DEFAULTS.interval, 'spec.ramp.interval');
  const own = read(ramp.steps[step - 1]?.duration, 'steps');
  const span = own || interval;
  const hasNothingToWaitFor = step === ramp.steps.length && !isChecked(ramp, step);
  const { least, most } = CHECK_INTERVAL_MS;
  return {
    duration: own ?? (hasNothingToWaitFor ? 0 : interval),
    checkInterval:
      read(ramp.checkInterval, 'checkInterval') ?? Math.min(most, Math.max(least, span / ROUNDS_IN_A_STEP)),
    window: Math.max(least, Math.min(span, read(ramp.window, 'window') ?? span)),
    noDataLimit: read(ramp.noDataLimit, 'noDataLimit') ?? Math.max(LEAST_NO_DATA_LIMIT_MS, 2 * span),
  };
}

type Capacity = Pick<VersionStatus, 'name' | 'ready' | 'replicas'>;

/** Compares the target's pods at its highest step with the other versions' pods as the ramp found them. */
export function overloadWarning(ramp: RampSpec, origin: Weights, versions: Capacity[]): string | undefined {
  const podsOf = (version: string): number => {
    const found = versions.find(({ name }) => name === version);
    return Math.max(found?.replicas ?? 0, found?.ready ?? 0);
  };
  const others = aboveZero(origin).filter(({ version }) => version !== ramp.version && podsOf(version) > 0);
  const pods = podsOf(ramp.version);
  if (others.length === 0 || pods === 0) return undefined;

  const total = totalOf(origin);
  const usual = percentOf(totalOf(others), total) / sum(others.map(({ version }) => podsOf(version)));
  const tolerated = Math.max(OVERLOAD_FACTOR * usual * pods, percentOf(weightOf(origin, ramp.version), total));
  const highest = Math.max(...ramp.steps.map(({ percent }) => percent));
  if (highest <= tolerated) return undefined;
  return (
    `At ${highest}%, each pod of ${ramp.version} (it has ${pods}) takes ${Number((highest / pods / usual).toFixed(1))} times ` +
    `the load that the other versions' pods had before the ramp. Scale it to ${Math.ceil(highest / usual - 1e-9)} pods to match them.`
  );
}
