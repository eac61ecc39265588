/** The edits to a spec that steer a ramp. The controller never writes the spec, so this is all that they are. */
import type { Split, SplitSpec } from '../../shared/model/split.ts';
import { describeRun } from '../../shared/ramp/events.ts';
import { isOutstanding, rampKey } from '../../shared/ramp/spec.ts';
import { StatusRefusal } from '../change/change.ts';

export function noRampTo(verb: string, { metadata, status }: Split): StatusRefusal {
  const latest = status?.ramp ? ` ${describeRun(status.ramp)}.` : '';
  return new StatusRefusal(`${metadata.name} has no ramp to ${verb}.${latest}`);
}

/** Lifts a suspension and a pause. Whoever ends a suspension may not know of a pause step, so that takes a second go. */
export function resumed({ spec, status }: Split): SplitSpec {
  const { ramp } = spec;
  if (!ramp || !isOutstanding(spec, status?.ramp)) return { ...spec, suspend: false };
  const current = !spec.suspend && status?.ramp?.key === rampKey(ramp) ? status.ramp.step - 1 : -1;
  const steps = ramp.steps.map((step, index) =>
    index === current && step.pause ? { percent: step.percent, duration: step.duration ?? '0s' } : step,
  );
  return { ...spec, suspend: false, ramp: { ...ramp, steps, paused: undefined } };
}
