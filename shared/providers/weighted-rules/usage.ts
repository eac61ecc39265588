import type { KubeObject } from '../../kube/objects.ts';
import { type RouteRecord, type Routing, routingIn } from '../../model/record.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { aboveZero, compareVersions } from '../../model/weights.ts';
import type { Usage } from '../provider.ts';
import type { Dialect } from './dialect.ts';
import { type Entry, entriesOf, groupsOf, ratiosOf, reaching, versionOf } from './entries.ts';
import { recover } from './recover.ts';

export type RuleUsage = Pick<Usage, 'carries' | 'splits' | 'pins' | 'bypass' | 'edited'>;

function bypassAmong(entries: Entry<unknown>[], routing: Routing): string | undefined {
  const reach = reaching(entries, routing, 'mixture').findLast(({ weight }) => weight !== 0)?.reach;
  return reach?.to === 'mixture'
    ? `it sends traffic to ${reach.name}, which is not one version. Point it at the plain Service`
    : undefined;
}

/** The part of `Provider.inspect` that is the same for every dialect. */
export function usageOfRules<Rule, D>(
  dialect: Dialect<Rule, D>,
  route: KubeObject,
  record: RouteRecord,
  state: ServiceState,
): RuleUsage {
  const usage: RuleUsage = { carries: false, splits: [], pins: [] };
  const routing = routingIn(record, state.namespace, state.name);
  if (!routing) return usage;
  const job = { dialect, route, routings: record.services };
  const pins = new Set<string>();
  for (const { rule, stored, claimed, overridden } of recover(job, record.edits).flatMap(({ rules }) => rules)) {
    const entries = entriesOf(job, dialect.destinationsOf(rule));
    const groups = groupsOf(entries, [routing], claimed);
    if (overridden.includes(routing))
      usage.edited = aboveZero(ratiosOf(reaching(entriesOf(job, dialect.destinationsOf(stored)), routing, 'version')));
    usage.carries ||= groups.length > 0;
    const split = groups.find(({ isPlain }) => !isPlain);
    if (split) usage.splits.push(ratiosOf(split.members));
    for (const entry of split ? [] : reaching(entries, routing, 'version')) {
      if (entry.weight > 0) pins.add(versionOf(entry) ?? '');
    }
    usage.bypass = bypassAmong(entries, routing) ?? usage.bypass;
  }
  return { ...usage, pins: [...pins].sort(compareVersions) };
}

export function isUsed({ carries, pins, bypass }: RuleUsage): boolean {
  return carries || pins.length > 0 || bypass !== undefined;
}
