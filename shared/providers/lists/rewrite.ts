/** `Provider.rewrite` for any dialect: recover the user's rules, then apply the record to them afresh. */
import type { KubeObject } from '../../kube/objects.ts';
import { type RouteRecord, type Routing, subjectOf } from '../../model/record.ts';
import { RewriteError, type Rewritten } from '../provider.ts';
import { addedRuleMark } from './added.ts';
import type { Dialect } from './dialect.ts';
import { entriesOf, groupsOf } from './entries.ts';
import { reinstatements } from './precedence.ts';
import { recover } from './recover.ts';
import { type Feature, type Ledger, orNothing, rewriteRule, routingsOf, type Work } from './rewrite-rule.ts';

/** What is left out, in turn, until a route is within its API's limits. The weights must go on whatever else does not. */
const RETREATS: Feature[][] = [[], ['sticky'], ['sticky', 'rules']];

class NoRoom extends RewriteError {}

function guardedNames(routings: Routing[]): string {
  const names = routings.flatMap(({ service, plain = [], backends, aliases = [], relays = [] }) => [
    service,
    ...plain.map((name) => name.slice(name.indexOf('/') + 1)),
    ...relays,
    ...[...backends, ...aliases].map(({ name }) => name),
  ]);
  return `|${[...new Set(names)].join('|')}|`;
}

function rewriteSection<Rule, D>(work: Work<Rule, D>): Rule[] {
  const { dialect, section, ledger } = work;
  const blocks = section.rules.map((owner) => rewriteRule(work, owner));
  const users = section.rules.map(({ rule, claimed }, place) => ({
    rule: blocks[place]?.at(-1) ?? rule,
    place,
    routings: routingsOf(groupsOf(entriesOf(work, dialect.destinationsOf(rule)), work.routings, claimed)),
  }));
  const { rules: repeated, unresolved } = reinstatements(work, users, work.additions);
  ledger.added.push(...repeated.map((rule) => addedRuleMark(dialect, section.name, rule)));
  for (const { routing, label } of unresolved) {
    const message = `${label} also takes requests from another rule, whose pattern cannot be combined with it`;
    ledger.omissions.push({ service: subjectOf(routing), message });
  }
  const rules = [...repeated, ...blocks.flat()];
  const sizes = { rules: rules.length, matches: rules.flatMap((rule) => dialect.matchOf(rule)).length };
  for (const what of rules.length > section.rules.length ? (['rules', 'matches'] as const) : []) {
    const most = dialect.limits[what] ?? Infinity;
    if (sizes[what] > most) throw new NoRoom(`it would need ${sizes[what]} ${what}, and its API allows ${most}`);
  }
  return rules;
}

function rewriteWithout<Rule, D>(
  dialect: Dialect<Rule, D>,
  route: KubeObject,
  record: RouteRecord,
  without: Feature[],
): Rewritten {
  const services = record.services.filter(({ leave }) => !leave).map(({ takeOver: _order, ...routing }) => routing);
  if (record.services.every(({ leave }) => leave === 'keep')) {
    return { route, record: { ...record, services, edits: {} }, overridden: [], omissions: [] };
  }
  const job = { dialect, route, routings: record.services };
  const ledger: Ledger = { slots: [], pins: [], added: [], overridden: new Set(), omissions: [] };
  let result = route;
  for (const section of recover(job, record.edits)) {
    const rules = rewriteSection({ ...job, ledger, section, additions: [], without });
    if (rules.length > 0) result = dialect.withSection(result, section.name, rules);
  }
  const edits = {
    slots: orNothing(ledger.slots),
    pins: orNothing(ledger.pins),
    added: orNothing(ledger.added),
    guarded: guardedNames(services),
  };
  return {
    route: result,
    record: { ...record, services, edits },
    overridden: [...ledger.overridden],
    omissions: ledger.omissions,
  };
}

export function rewriteLists<Rule, D>(dialect: Dialect<Rule, D>, route: KubeObject, record: RouteRecord): Rewritten {
  let cause = '';
  for (const without of RETREATS) {
    try {
      const rewritten = rewriteWithout(dialect, route, record, without);
      const refusals = record.services.flatMap((routing) =>
        without
          .filter((feature) => routing[feature] && !routing.leave)
          .map((feature) => ({
            service: subjectOf(routing),
            message: `spec.${feature} is left out: ${cause}. Remove a rule or stickiness, or divide the route`,
            finding: { severity: 'Degraded' as const, reason: 'Unsupported' },
          })),
      );
      return { ...rewritten, omissions: [...rewritten.omissions, ...refusals] };
    } catch (error) {
      if (!(error instanceof NoRoom)) throw error;
      cause = error.message;
    }
  }
  throw new RewriteError(cause);
}
