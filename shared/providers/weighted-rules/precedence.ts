/**
 * Where more conditions outrank list order, a rule that we add can take requests that another rule of the user's had.
 * That rule is then repeated with our conditions too, which puts it ahead again.
 */
import type { KubeObject } from '../../kube/objects.ts';
import { fingerprint } from '../../model/json.ts';
import type { Routing } from '../../model/record.ts';
import type { Match } from '../../model/split.ts';
import type { Dialect, Placed } from './dialect.ts';

/** A rule of the user's as we write it, and the Services that it splits. */
export interface Standing<Rule> extends Placed<Rule> {
  routings: Routing[];
}

/** A copy of `owner` that also asks for `match`. */
export interface Addition<Rule> {
  added: Placed<Rule>;
  owner: Placed<Rule>;
  routing: Routing;
  label: string;
  match: Match;
}

/** The rules to put first in the list, and the additions whose rivals could not be repeated. */
export function repeatedRivals<Rule, D>(
  { dialect, route }: { dialect: Dialect<Rule, D>; route: KubeObject },
  users: Standing<Rule>[],
  additions: Addition<Rule>[],
): { rules: Rule[]; unresolved: Addition<Rule>[] } {
  const result = { rules: [] as Rule[], unresolved: [] as Addition<Rule>[] };
  if (!dialect.overtakes || !dialect.narrow || additions.length === 0) return result;
  const isRepeated = new Set<string>();
  const matches = new Set(users.map(({ rule }) => fingerprint(dialect.matchOf(rule))));
  // A repeated rule is an addition too, and may overtake a third.
  const queue = [...additions];
  for (const addition of queue) {
    const { added, owner, routing, label, match } = addition;
    const ours = fingerprint(match);
    // A rule that splits the same Service has had our conditions added already.
    for (const rival of users.filter(({ routings }) => !routings.includes(routing))) {
      const key = `${rival.place}/${ours}`;
      if (isRepeated.has(key) || !dialect.overtakes(added, owner, rival)) continue;
      isRepeated.add(key);
      const siblings = users.filter((other) => other !== rival).map(({ rule }) => rule);
      const narrowed = dialect.narrow(rival.rule, match, { route, siblings, label, outranking: [] });
      if (narrowed.omission) result.unresolved.push(addition);
      for (const rule of narrowed.rules.filter((one) => !matches.has(fingerprint(dialect.matchOf(one))))) {
        result.rules.push(rule);
        queue.push({ ...addition, added: { rule, place: -1 }, owner: rival });
      }
    }
  }
  return result;
}
