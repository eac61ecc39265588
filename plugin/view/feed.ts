import type { Split } from '../../shared/model/split.ts';
import { formatWeights } from '../../shared/model/weights.ts';
import { describeRun } from '../../shared/ramp/events.ts';
import { isActive } from '../../shared/ramp/spec.ts';
import { effectiveWeights, versionsOf } from '../split/state.ts';
import { phaseOf } from './split.ts';
import { printable } from './style.ts';

/** A Split's state on one line, for a log. */
export function stateLine(split: Split): string {
  const { status } = split;
  const ready = versionsOf(split).map((version) => `${version.name}:${version.ready}/${version.replicas}`);
  const parts = [
    phaseOf(split),
    formatWeights(effectiveWeights(split)),
    ready.length > 0 && `ready ${ready.join(' ')}`,
    `revision ${status?.revision ?? 0}`,
    status?.ramp && isActive(status.ramp) && describeRun(status.ramp),
    status?.phase !== 'Ready' && status?.message,
  ];
  return printable(parts.filter(Boolean).join('  '));
}
