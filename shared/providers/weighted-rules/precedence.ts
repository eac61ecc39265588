/**
 * Where more conditions outrank list order, a rule that we add can take requests that another rule of the user's had.
 * That rule is then repeated with our conditions too, which puts it ahead again.
 */
import type { KubeObject } from '../../kube/objects.ts';
import { fingerprint } from '../../model/json.ts';
import type { Rival, Routing } from '../../model/record.ts';
import type { Match } from '../../model/split.ts';
import type { Dialect, Placed } from './dialect.ts';
import { capturesFrom, type Part, Refusal } from './refusals.ts';

/** A rule of the user's as we write it, and the Services that it splits. */
export interface Standing<Rule> extends Placed<Rule> {
  routings: Routing[];
}

/** A copy of the user's rule at `origin` that also asks for `match`. */
export interface Addition<Rule> extends Part {
  rule: Rule;
  origin: number;
  label: string;
  match: Match;
}

interface Ranked<Rule, D> {
  dialect: Dialect<Rule, D>;
  route: KubeObject;
}

export function rivalsIn<Rule>({ rivals = [] }: Routing): Rival<Rule>[] {
  return rivals as Rival<Rule>[];
}

/** The copies to put first in the list. */
export function repeatedRivals<Rule, D>(
  { dialect, route }: Ranked<Rule, D>,
  users: Standing<Rule>[],
  additions: Addition<Rule>[],
): Addition<Rule>[] {
  const { precedence } = dialect;
  if (!precedence || !dialect.narrow) return [];
  const isRepeated = new Set<string>();
  const matches = new Set(users.map(({ rule }) => fingerprint(dialect.matchOf(rule))));
  // A repeated rule is an addition too, and may overtake a third.
  const queue = [...additions];
  for (const [index, addition] of queue.entries()) {
    const { rule, routing, label, match } = addition;
    const owner = users[addition.origin] as Standing<Rule>;
    const added = index < additions.length ? { ...owner, rule } : { rule, place: -1, lead: users.length + 1 };
    // A rule that splits the same Service has had our conditions added already.
    for (const rival of users.filter(({ routings }) => !routings.includes(routing))) {
      const key = `${rival.place}/${fingerprint(match)}`;
      if (isRepeated.has(key) || !precedence.overtakes(route, added, owner, rival)) continue;
      isRepeated.add(key);
      const siblings = users.filter((other) => other !== rival).map((other) => other.rule);
      const context = { route, siblings, rivals: rivalsIn<Rule>(routing), label, outranking: [] };
      const { rules, refusal } = dialect.narrow(rival.rule, match, context);
      if (refusal) throw new Refusal(addition, refusal);
      const fresh = rules.filter((one) => !matches.has(fingerprint(dialect.matchOf(one))));
      queue.push(...fresh.map((copy) => ({ ...addition, rule: copy, origin: rival.place })));
    }
  }
  return queue.slice(additions.length);
}

/**
 * Judges the list as it is to be written, since a repeat does not always win, and a rule of another route has none.
 * @throws Refusal
 */
export function requireNoCapture<Rule, D>(
  { dialect, route }: Ranked<Rule, D>,
  users: Standing<Rule>[],
  additions: Addition<Rule>[],
  rules: Rule[],
): void {
  const last = additions.at(-1);
  if (!dialect.precedence || !last) return;
  const list = rules.flatMap((rule, place) => {
    const addition = additions.find((one) => one.rule === rule);
    const origin = users.find((one) => (addition ? one.place === addition.origin : one.rule === rule));
    const copiedFor = addition && fingerprint(addition.match);
    return origin ? { rule, place, lead: rules.length - place, origin, copiedFor } : [];
  });
  const rivals = [...new Set(additions.map(({ routing }) => routing))].flatMap(rivalsIn<Rule>);
  const capture = dialect.precedence.captureIn(route, list, rivals);
  // A rule of the user's can capture too, once enough of ours stand below it. The last of those goes first.
  if (capture)
    throw new Refusal(additions.find(({ rule }) => rule === capture.by.rule) ?? last, capturesFrom(capture.from));
}
