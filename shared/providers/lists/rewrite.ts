/** `Provider.rewrite` for any dialect: recover the user's rules, then apply the record to them afresh. */
import type { KubeObject } from '../../kube/objects.ts';
import { canonicalJson, orNothing, uniqueBy } from '../../model/json.ts';
import { type RouteRecord, type Routing, serviceIdOf } from '../../model/record.ts';
import type { Rewritten } from '../provider.ts';
import { addedRuleMark } from './added.ts';
import type { Dialect, Section } from './dialect.ts';
import { entriesOf, groupsOf, type Job } from './entries.ts';
import { reinstatements } from './precedence.ts';
import { recover, type UserRule } from './recover.ts';
import { asMuchAsFits } from './retreat.ts';
import { type Feature, type Ledger, rewriteRule, routingsOf, type Work } from './rewrite-rule.ts';
import { NoRoom } from './room.ts';
import { type Shadow, shadowsOf } from './shadows.ts';

function guardedNames(routings: Routing[]): string {
  const names = routings.flatMap(({ service, plain = [], backends, aliases = [], relays = [] }) => [
    service,
    ...plain.map((name) => name.slice(name.indexOf('/') + 1)),
    ...relays,
    ...[...backends, ...aliases].map(({ name }) => name),
  ]);
  return `|${[...new Set(names)].join('|')}|`;
}

function requireWithin(what: 'rules' | 'matches', count: number, most = Infinity): void {
  if (count > most) throw new NoRoom(`it would need ${count} ${what}, and its API allows ${most}`);
}

function rewriteSection<Rule, D>(work: Work<Rule, D>): Rule[] {
  const { dialect, section, ledger } = work;
  const blocks = section.rules.map((owner) => rewriteRule(work, owner));
  // Ranking our rules against the user's takes long where there are many, and then they do not fit anyway.
  if (work.additions.length > 0) requireWithin('rules', blocks.flat().length, dialect.limits.rules);
  const users = section.rules.map(({ rule, claimed }, place) => ({
    rule: blocks[place]?.at(-1) ?? rule,
    place,
    routings: routingsOf(groupsOf(entriesOf(work, dialect.destinationsOf(rule)), work.routings, claimed)),
  }));
  const { rules: repeated, unresolved } = reinstatements(work, users, work.additions);
  ledger.added.push(...[...work.copies, ...repeated].map((rule) => addedRuleMark(dialect, section.name, rule)));
  for (const { routing, label } of unresolved) {
    const message = `${label} also takes requests from another rule, whose pattern cannot be combined with it`;
    ledger.omissions.push({ service: serviceIdOf(routing), message });
  }
  const rules = [...repeated, ...blocks.flat()];
  if (rules.length > section.rules.length) {
    requireWithin('rules', rules.length, dialect.limits.rules);
    requireWithin('matches', rules.flatMap((rule) => dialect.matchOf(rule)).length, dialect.limits.matches);
  }
  return rules;
}

function shadowsIn<Rule, D>(job: Job<Rule, D>, without: Feature[], ledger: Ledger): Map<Routing, Shadow[]> {
  const lacking = Object.fromEntries(without.map((feature) => [feature, undefined]));
  return new Map(
    job.routings.map((routing) => {
      const omit = (message: string): void => void ledger.omissions.push({ service: serviceIdOf(routing), message });
      return [routing, shadowsOf({ ...routing, ...lacking }, job.dialect, omit)];
    }),
  );
}

function matchesIn<Rule, D>(dialect: Dialect<Rule, D>, { rules }: Section<UserRule<Rule>>): Map<string, number> {
  const counts = new Map<string, number>();
  for (const text of rules.map(({ rule }) => canonicalJson(dialect.matchOf(rule)))) {
    counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  return counts;
}

function rewriteWithout<Rule, D>(
  job: Job<Rule, D>,
  sections: Section<UserRule<Rule>>[],
  record: RouteRecord,
  without: Feature[],
): Rewritten {
  const services = record.services.filter(({ leave }) => !leave).map(({ takeOver: _order, ...routing }) => routing);
  const ledger: Ledger = { slots: [], pins: [], added: [], overridden: new Set(), omissions: [], addedBytes: 0 };
  const shadows = shadowsIn(job, without, ledger);
  let { route } = job;
  for (const section of sections) {
    const usersMatches = matchesIn(job.dialect, section);
    const rules = rewriteSection({
      ...job,
      ledger,
      section,
      additions: [],
      copies: [],
      without,
      shadows,
      usersMatches,
    });
    if (rules.length > 0) route = job.dialect.withSection(route, section.name, rules);
  }
  const edits = {
    slots: orNothing(ledger.slots),
    pins: orNothing(ledger.pins),
    added: orNothing(ledger.added),
    guarded: guardedNames(services),
  };
  return {
    route,
    record: { ...record, services, edits },
    overridden: [...ledger.overridden],
    omissions: uniqueBy(ledger.omissions, ({ service, message }) => `${service} ${message}`),
  };
}

export function rewriteLists<Rule, D>(dialect: Dialect<Rule, D>, route: KubeObject, record: RouteRecord): Rewritten {
  if (record.services.every(({ leave }) => leave === 'keep')) {
    return { route, record: { ...record, services: [], edits: {} }, overridden: [], omissions: [] };
  }
  const job = { dialect, route, routings: record.services };
  const sections = recover(job, record.edits);
  const hasRelays = dialect.relays !== undefined;
  return asMuchAsFits({ route, record, hasRelays }, (without) => rewriteWithout(job, sections, record, without));
}
