import { sameJson } from '../../shared/model/json.ts';
import type { Split } from '../../shared/model/split.ts';
import { formatWeights, sameShares } from '../../shared/model/weights.ts';
import { rampEvents } from '../../shared/ramp/events.ts';
import { wantedWeights } from '../split/state.ts';
import { describeMirror, describeRule, describeSticky } from './routing.ts';
import { labelled } from './split.ts';
import type { Style } from './style.ts';

/** Before and after, for each thing that differs. */
export function changeLines(before: Split, after: Split, style: Style): string[] {
  const line = (label: string, from: string, to: string): string[] =>
    from === to ? [] : labelled(label, `${from} → ${to}`, style);
  const [old, next] = [before.spec, after.spec];
  const [oldWeights, nextWeights] = [wantedWeights(before), wantedWeights(after)];
  const ruleNames = new Set([...(old.rules ?? []), ...(next.rules ?? [])].map(({ name }) => name));
  const ruleLines = [...ruleNames].flatMap((name) => {
    const [was, is] = [old, next].map(({ rules }) => rules?.find((rule) => rule.name === name));
    if (sameJson(was, is)) return [];
    return [
      ...(was ? labelled('Rule', `removed ${describeRule(was)}`, style) : []),
      ...(is ? labelled('Rule', `added ${describeRule(is)}`, style) : []),
    ];
  });
  return [
    ...(sameShares(oldWeights, nextWeights)
      ? []
      : line('Weights', formatWeights(oldWeights) || 'none', formatWeights(nextWeights))),
    ...rampEvents(before.status?.ramp, after.status?.ramp).flatMap(({ message }) => labelled('Ramp', message, style)),
    ...ruleLines,
    ...line('Mirror', describeMirror(old.mirror), describeMirror(next.mirror)),
    ...line('Sticky', describeSticky(old.sticky), describeSticky(next.sticky)),
    ...line('Routing', old.suspend ? 'suspended' : 'active', next.suspend ? 'suspended' : 'active'),
  ];
}
