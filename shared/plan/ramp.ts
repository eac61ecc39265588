/** Where a ramp meets the plan: it is told what the status knows, and its weights become the settled ones. */
import { settle } from '../model/settled.ts';
import {
  carriesSplit,
  type Finding,
  type Split,
  type SplitSpec,
  type SplitStatus,
  type VersionStatus,
} from '../model/split.ts';
import { aboveZero, sameShares, type Weight, type Weights } from '../model/weights.ts';
import { rampNews } from '../ramp/news.ts';
import { isActive, isOutstanding, overloadWarning } from '../ramp/spec.ts';
import { advanceRamp } from '../ramp/step.ts';
import type { RampProgress, RampRun } from '../ramp/types.ts';
import { stateOf, wantedIn } from './history.ts';
import type { Situation } from './situation.ts';
import { versionStatuses } from './status.ts';
import type { Note, Wanted } from './wanted.ts';
import { notAfter } from '../model/time.ts';
import { earliest } from './snapshot.ts';

export interface Ramped extends Wanted {
  /** What changes too often for the routes' records. */
  live: Pick<SplitStatus, 'rampProgress' | 'measured'>;
  findings: Finding[];
}

function obstacleIn({ phase = 'Pending', routes = [] }: SplitStatus): string | undefined {
  if (phase === 'Pending' || phase === 'Failed') return `the Split to leave ${phase}`;
  return routes.some(carriesSplit) ? undefined : 'a route to carry the split';
}

/** The status is written after the routes, so what it says of them has happened. */
function isRouted(status: SplitStatus, weights: Weights | undefined): boolean {
  const isApplied = status.conditions?.some((one) => one.type === 'Applied' && one.status === 'True') ?? false;
  return isApplied && weights !== undefined && sameShares(wantedIn(status) ?? [], weights);
}

function notesOf(
  { spec }: Split,
  earlier: RampRun | undefined,
  run: RampRun | undefined,
  from: Weights,
  to: Weights,
): Note[] {
  return rampNews(earlier, run).map(({ reason, message }) => {
    const isEnd = ['RampCompleted', 'RampRolledBack', 'RampAborted'].includes(reason);
    const hasMoved = isEnd || reason === 'RampStep' || reason === 'RampFailed';
    const after = hasMoved || (reason === 'RampPaused' && run?.step) ? to : from;
    const before = hasMoved ? from : after;
    return { type: 'ramp', summary: message, before, after, state: isEnd ? stateOf(to, spec) : undefined };
  });
}

function withoutFutureTimes(progress: RampProgress, now: number): RampProgress {
  const [startedAt, checkedAt, noDataSince] = [progress.startedAt, progress.checkedAt, progress.noDataSince].map(
    (time) => notAfter(time, now),
  );
  return { ...progress, startedAt, checkedAt, noDataSince };
}

/**
 * Whether removing the ramp should put the spec's weights in force, as reverting the commit that added it means to.
 * After a ramp that moved nothing, the settled weights may be a relabel's, and the spec's would name a version that is gone.
 */
function endsWithRamp(spec: SplitSpec, run: RampRun | undefined, versions: VersionStatus[]): boolean {
  if (!spec.ramp || !run || isOutstanding(spec, run)) return false;
  const exists = ({ version }: Weight): boolean =>
    versions.some(({ name, deployments }) => name === version && deployments);
  return run.phase === 'Completed' || aboveZero(spec.weights ?? []).every(exists);
}

/** `wanted.decisions.ramp` is the stored run. */
export function ramped(situation: Situation, split: Split, wanted: Wanted): Ramped {
  const { snapshot, now } = situation;
  const { spec, status = {} } = split;
  const { reading, measured = status.measured } = snapshot.observations ?? {};
  const versions = versionStatuses(situation, split, { wanted: [], effective: [], unable: [] });
  const { decisions, weights: settled } = wanted;
  const { run, progress, weights, wakeAt } = advanceRamp(
    {
      spec,
      decisions,
      versions,
      reading,
      weights: settled,
      progress: status.rampProgress && withoutFutureTimes(status.rampProgress, now),
      obstacle: obstacleIn(status),
      applied: isRouted(status, settled),
    },
    now,
  );
  const warning = spec.ramp && run && isActive(run) && overloadWarning(spec.ramp, run.origin, versions);
  const kept = weights ? settle(spec, [...weights]) : decisions.settled;
  const untilRampRemoved = endsWithRamp(spec, run, versions) || undefined;
  return {
    weights: weights ?? settled,
    asked: wanted.asked,
    decisions: { ...decisions, ramp: run, settled: kept && { ...kept, untilRampRemoved } },
    notes: [...wanted.notes, ...notesOf(split, decisions.ramp, run, settled ?? [], weights ?? settled ?? [])],
    wakeAt: earliest([wakeAt, wanted.wakeAt]),
    live: { rampProgress: progress, measured: measured ?? undefined },
    findings: warning ? [{ severity: 'Warning', reason: 'RampOverload', message: warning }] : [],
  };
}

/** For the status that goes ahead of the routes: whoever waits for a ramp's weights must not take them for routed. */
export function conditionsAhead(
  { conditions, ramp }: SplitStatus,
  { decisions }: Wanted,
  now: number,
): SplitStatus['conditions'] {
  const next = decisions.ramp;
  if (!next || sameShares(next.weights, ramp?.key === next.key ? ramp.weights : next.origin)) return conditions;
  const lastTransitionTime = new Date(now).toISOString().replace(/\.\d+Z$/, 'Z');
  const pending = {
    status: 'False',
    reason: 'Ramping',
    message: "The ramp's weights are being written.",
    lastTransitionTime,
  } as const;
  return conditions?.map((one) => (one.type === 'Applied' && one.status === 'True' ? { ...one, ...pending } : one));
}
