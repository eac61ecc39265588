/** Where a ramp meets the plan: it is told what the status knows, and its weights become the settled ones. */
import { settle } from '../model/settled.ts';
import { carriesSplit, type Finding, type Split, type SplitStatus } from '../model/split.ts';
import { sameShares, type Weights } from '../model/weights.ts';
import { rampNews } from '../ramp/news.ts';
import { isActive, overloadWarning } from '../ramp/spec.ts';
import { advanceRamp } from '../ramp/step.ts';
import type { RampRun } from '../ramp/types.ts';
import { stateOf, wantedIn } from './history.ts';
import type { Situation } from './situation.ts';
import { versionStatuses } from './status.ts';
import type { Note, Wanted } from './wanted.ts';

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

/** `wanted.decisions.ramp` is the stored run. */
export function ramped({ snapshot, versions: found, now }: Situation, split: Split, wanted: Wanted): Ramped {
  const { spec, status = {} } = split;
  const { reading, measured = status.measured } = snapshot.observations ?? {};
  const versions = versionStatuses(split, { versions: found, wanted: [], effective: [], unable: [] }, now);
  const { decisions, weights: settled } = wanted;
  const { run, progress, weights, wakeAt } = advanceRamp(
    {
      spec,
      decisions,
      versions,
      reading,
      weights: settled,
      progress: status.rampProgress,
      obstacle: obstacleIn(status),
      applied: isRouted(status, settled),
    },
    now,
  );
  const warning = spec.ramp && run && isActive(run) && overloadWarning(spec.ramp, run.origin, versions);
  return {
    weights: weights ?? settled,
    asked: wanted.asked,
    decisions: { ...decisions, ramp: run, settled: weights ? settle(spec, [...weights]) : decisions.settled },
    notes: [...wanted.notes, ...notesOf(split, decisions.ramp, run, settled ?? [], weights ?? settled ?? [])],
    wakeAt,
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
