/** Which companions a route needs, which `plan` must know before it rewrites the route. */

import type { KubeObject } from '../../kube/objects.ts';
import type { RouteRecord, Routing } from '../../model/record.ts';
import { everythingTo, totalOf } from '../../model/weights.ts';
import { requestFor } from './companions.ts';
import type { CompanionRequest, Dialect } from './dialect.ts';
import { entriesOf, groupsOf } from './entries.ts';
import { divide } from './expand.ts';
import { recover } from './recover.ts';

/** Each share of the route that a companion could divide for `routing`: those of the user's rules, and of the ones that we add. */
export function companionRequests<Rule, D>(
  dialect: Dialect<Rule, D>,
  route: KubeObject,
  record: RouteRecord,
  routing: Routing,
): CompanionRequest<D>[] {
  const job = { dialect, route, routings: record.services };
  const rules = recover(job, record.edits).flatMap((section) => (section.seesRequests ? section.rules : []));
  return rules.flatMap(({ rule, claimed }) => {
    const groups = groupsOf(entriesOf(job, dialect.destinationsOf(rule)), [routing], claimed);
    // Only a mirror takes a companion into a rule that we add, since that has a single version.
    const pinned = (routing.mirror ? (routing.rules ?? []) : []).filter(
      ({ name, match }) =>
        dialect.narrow?.(rule, match, { route, siblings: [], rivals: [], label: name, outranking: [] }).rules.length,
    );
    return [undefined, ...new Set(pinned.map(({ version }) => version))].flatMap((only) => {
      const weights = only === undefined ? routing.weights : everythingTo(only, totalOf(routing.weights));
      return groups.map((group) => requestFor(job, divide(job, group, weights), only));
    });
  });
}
