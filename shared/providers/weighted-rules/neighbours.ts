/** The other routes for a host, whose rules a provider turns into a routing's rivals. */
import { identityOf, isKind, groupOf, type KubeObject } from '../../kube/objects.ts';
import { orNothing } from '../../model/json.ts';
import { readRecord, type Rival } from '../../model/record.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Usage } from '../provider.ts';
import { usersRules } from './added.ts';
import type { Dialect } from './dialect.ts';
import { withBoundedEffort } from './effort.ts';
import { bytesOf, NoRoom } from './size-limits.ts';

/** They go into the record, which must keep its room for the weights. */
const MOST_RIVAL_BYTES = 16 * 1024;

/** Those of the route's own kind, oldest first. */
export function neighboursOf<Route extends KubeObject>(route: Route, { neighbours }: ServiceState): Route[] {
  const kind = { group: groupOf(route), kind: route.kind };
  return neighbours.filter((one): one is Route => isKind(one, kind) && identityOf(one) !== identityOf(route));
}

/** The rules that see requests, without those that we added. */
export function ownRulesOf<Rule, D>(dialect: Dialect<Rule, D>, route: KubeObject): Rule[] {
  const { edits = {} } = readRecord(route) ?? {};
  return dialect
    .sections(route)
    .flatMap((section) => (section.seesRequests ? usersRules(dialect, section, edits) : []));
}

/** The usage with the rivals that `find` gives. Where those are too many to allow for, the route gets no added rules. */
export function withRivals(usage: Usage, { neighbours }: ServiceState, find: () => Rival[]): Usage {
  if (neighbours.length === 0 || !usage.carries) return usage;
  try {
    const rivals = withBoundedEffort(find);
    if (bytesOf(rivals) <= MOST_RIVAL_BYTES) return { ...usage, rivals: orNothing(rivals) };
  } catch (error) {
    if (!(error instanceof NoRoom)) throw error;
  }
  const crowded = 'too many rules of other routes share its host. Give it a host or a path of its own';
  return { ...usage, unsupported: { ...usage.unsupported, rules: crowded, sticky: crowded } };
}
