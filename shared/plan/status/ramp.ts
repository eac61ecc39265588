/** What Git tools and `kubectl get` are told of a ramp. */
import type { RampRun } from '../../model/spec.ts';
import type { Split, SplitStatus, StatusCondition } from '../../model/split.ts';
import { describeRun } from '../../ramp/events.ts';
import { isActive, isStalled } from '../../ramp/spec.ts';
import { inWholeSeconds } from './conditions.ts';

function summaryOf(run: RampRun): string {
  const { version, phase, step, steps } = run;
  return `${version} ${phase}${isActive(run) && step > 0 ? ` ${step}/${steps}` : ''}`;
}

/** `next` is the Split's new status, short of these. */
export function withRampStatus({ spec, metadata, status }: Split, next: SplitStatus, now: number): SplitStatus {
  const { ramp: run, conditions = [] } = next;
  if (!run || (!spec.ramp && !isActive(run))) return { ...next, rampSummary: undefined };
  const condition = (type: StatusCondition['type']): StatusCondition => ({
    type,
    status: 'True',
    reason: `Ramp${run.phase}`,
    message: `${describeRun(run)}.`,
    observedGeneration: metadata.generation ?? 1,
    lastTransitionTime: status?.conditions?.find((one) => one.type === type)?.lastTransitionTime ?? inWholeSeconds(now),
  });
  const more = [
    ...(isActive(run) ? [condition('Reconciling')] : []),
    ...(isStalled(spec, run) ? [condition('Stalled')] : []),
  ];
  return { ...next, conditions: [...conditions, ...more], rampSummary: summaryOf(run) };
}
