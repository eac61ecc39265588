/**
 * Applies the record to one of the user's rules: its destinations, its mirrors, and the rules that we add above it.
 * With v1=80 v2=20, and a Split rule that sends `x-qa: 1` to v2:
 *
 *     the user's       written
 *                      /api, x-qa: 1 -> web-v2
 *     /api -> web      /api -> web-v1 80, web-v2 20
 */
import type { Match } from '../../model/split.ts';
import { Refusal } from './refusals.ts';
import { canonicalJson, fingerprint, orNothing } from '../../model/json.ts';
import { type Routing, type Slot, serviceIdOf } from '../../model/record.ts';
import { stickyCookie } from '../../model/sticky.ts';
import { everythingTo, totalOf } from '../../model/weights.ts';
import type { Feature, Rewritten } from '../provider.ts';
import { throughCompanion } from './companions.ts';
import type { Section, Narrowed, NarrowingContext } from './dialect.ts';
import { spend } from './effort.ts';
import { type Entry, entriesOf, type Group, groupsOf, type RouteJob, versionOf } from './entries.ts';
import { type Division, destinationFor, divide, expand, handBack } from './expand.ts';
import { type Addition, rivalsIn } from './precedence.ts';
import { type UserRule, versionMark } from './recover.ts';
import { bytesOf, ROUTE_BYTES, TooLarge } from './size-limits.ts';
import { anyCookieOf, STICKY, type VersionMatch } from './version-matches.ts';

/** What a rewrite gathers as it goes. */
export interface RewriteLog {
  slots: Slot[];
  pins: string[];
  added: string[];
  overridden: Set<string>;
  omissions: Rewritten['omissions'];
  /** The size of the rules added so far. */
  addedBytes: number;
}

export interface SectionRewrite<Rule, D> extends RouteJob<Rule, D> {
  log: RewriteLog;
  section: Section<UserRule<Rule>>;
  additions: Addition<Rule>[];
  /** The rules added to the section. They are fingerprinted only once all are known to fit. */
  copies: Rule[];
  /** What the route has no room for. */
  without: Feature[];
  versionMatches: Map<Routing, VersionMatch[]>;
  /** How many of the user's rules in the section have each match, as canonical JSON. */
  usersMatches: Map<string, number>;
}

/** What adding one condition to one match costs; see effort.ts. */
const STEPS_PER_CONDITION = 30;

/** Divides the groups by their weights, or those of `only` wholly to one version. */
function divisionsOf<Rule, D>(
  work: SectionRewrite<Rule, D>,
  groups: Group<D>[],
  only?: { routing: Routing; version: string },
): Division<D>[] {
  const cookies = work.without.includes('sticky') ? undefined : work.dialect.cookies;
  const divisions = groups.map((group) => {
    const { weights, sticky } = group.routing;
    if (only?.routing === group.routing) return divide(work, group, everythingTo(only.version, totalOf(weights)));
    if (!sticky || !cookies || !work.section.seesRequests) return divide(work, group, weights);
    return divide(work, group, weights, (destination, version) =>
      cookies.add(destination, stickyCookie(sticky, version)),
    );
  });
  if (!work.section.seesRequests || work.without.includes('sticky')) return divisions;
  return divisions.map((division) =>
    throughCompanion(work, division, only?.routing === division.group.routing ? only.version : undefined),
  );
}

export function routingsOf(groups: Group<unknown>[]): Routing[] {
  return [...new Set(groups.map(({ routing }) => routing))];
}

function withMirrors<Rule, D>(
  work: SectionRewrite<Rule, D>,
  rule: Rule,
  groups: Group<D>[],
): { rule: Rule; entries: unknown[] } {
  const result = { rule, entries: [] as unknown[] };
  const mirrors = work.without.includes('mirror') ? undefined : work.dialect.mirrors;
  for (const routing of routingsOf(groups)) {
    const group = groups.find((candidate) => candidate.routing === routing);
    if (!mirrors || !group || !routing.mirror || !work.section.seesRequests) continue;
    const entry = mirrors.entry(destinationFor(work, group, routing.mirror.version), routing.mirror.percent);
    const mirrored = mirrors.add(result.rule, entry);
    if (typeof mirrored === 'string') {
      work.log.omissions.push({ service: serviceIdOf(routing), message: `one rule is not mirrored: ${mirrored}` });
    } else {
      result.rule = mirrored;
      result.entries.push(entry);
    }
  }
  return result;
}

/** Gives up as soon as the rules that we add cannot fit, instead of first making them all. */
function grow(log: RewriteLog, rules: unknown[]): void {
  log.addedBytes += bytesOf(rules);
  if (log.addedBytes > ROUTE_BYTES) throw new TooLarge();
}

function narrowedOrRefused<Rule, D>(
  { dialect }: SectionRewrite<Rule, D>,
  rule: Rule,
  { match, part, reinforces, routing }: VersionMatch & { routing: Routing },
  context: NarrowingContext<Rule>,
): Narrowed<Rule> {
  const narrow = (wanted: Match): Narrowed<Rule> => dialect.narrow?.(rule, wanted, context) ?? { rules: [] };
  if (reinforces && routing.sticky) {
    const [[plain], [held]] = [narrow(reinforces).rules, narrow(anyCookieOf(routing.sticky)).rules];
    const [below, above] = [
      { place: 1, lead: 0 },
      { place: 0, lead: 1 },
    ];
    const isBeaten =
      plain && held && dialect.precedence?.outranks(context.route, { rule: held, ...below }, { rule: plain, ...above });
    if (!isBeaten) return { rules: [] };
  }
  const narrowed = narrow(match);
  const refusal = narrowed.refusal ?? (part === STICKY ? dialect.cookies?.obstacle?.(rule) : undefined);
  if (refusal) throw new Refusal({ routing, part }, refusal);
  return narrowed;
}

/** The rules to put above `rule`, which already has its mirrors, so that matching requests reach one version. */
function addedRules<Rule, D>(
  work: SectionRewrite<Rule, D>,
  owner: UserRule<Rule>,
  rule: Rule,
  { entries, groups }: { entries: Entry<D>[]; groups: Group<D>[] },
): Rule[] {
  const { dialect, route, section, log } = work;
  if (!section.seesRequests) return [];
  const versionMatches = routingsOf(groups).flatMap((routing) =>
    (work.versionMatches.get(routing) ?? []).map((one) => ({ ...one, routing })),
  );
  if (versionMatches.length === 0) return [];
  const siblings = section.rules.filter((other) => other !== owner).map((other) => other.rule);
  const place = section.rules.indexOf(owner);
  const ownMatch = canonicalJson(dialect.matchOf(owner.rule));
  const isSiblings = (text: string): boolean => (work.usersMatches.get(text) ?? 0) > Number(text === ownMatch);
  const alternatives = [dialect.matchOf(rule)].flat().length || 1;
  spend(siblings.length);
  return versionMatches.flatMap((wanted, index) => {
    const { label, part, version, match, family = match, routing } = wanted;
    const outranking = versionMatches.slice(0, index).map((earlier) => earlier.match);
    const conditions = 2 + Object.values(match).flat().length;
    spend(index + ownMatch.length + STEPS_PER_CONDITION * alternatives * conditions);
    const narrowed = narrowedOrRefused(work, rule, wanted, {
      route,
      siblings,
      rivals: rivalsIn(routing),
      label,
      outranking,
    });
    const omit = (why: string): void =>
      void log.omissions.push({
        service: serviceIdOf(routing),
        message: `${label} is left out of one rule: ${why}`,
      });
    if (narrowed.omission) omit(narrowed.omission);
    const fresh = narrowed.rules.filter((added) => !isSiblings(canonicalJson(dialect.matchOf(added))));
    if (fresh.length < narrowed.rules.length) omit('the route has a rule of its own for the same requests');
    if (fresh.length === 0) return [];
    const { list } = expand(work, entries, divisionsOf(work, groups, { routing, version }));
    const copies = fresh.map((added) => dialect.withDestinations(added, list));
    for (const copy of routing.leave ? [] : copies) {
      work.additions.push({ rule: copy, origin: place, routing, part, label, match: family });
    }
    grow(log, copies);
    return copies;
  });
}

/** Carries out the orders to leave. What comes back is the user's own from now on. */
function afterLeaving<Rule, D>(
  work: SectionRewrite<Rule, D>,
  owner: UserRule<Rule>,
): { rule: Rule; keptAdded: Rule[] } {
  const { dialect } = work;
  const entries = entriesOf(work, dialect.destinationsOf(owner.rule));
  const groups = groupsOf(entries, work.routings, owner.claimed);
  const kept = groups.filter(({ routing }) => routing.leave === 'keep');
  const restored = groups.filter(({ routing }) => routing.leave === 'restore');
  const divisions = [...divisionsOf(work, kept), ...restored.flatMap((group) => handBack(work, group) ?? [])];
  if (divisions.length === 0) return { rule: owner.rule, keptAdded: [] };
  const { rule } = withMirrors(work, owner.rule, kept);
  return {
    rule: dialect.withDestinations(rule, expand(work, entries, divisions).list),
    keptAdded: addedRules(work, owner, rule, { entries, groups: kept }),
  };
}

function slotFor<D>(key: string, original: D[], written: D[], groups: Group<D>[], without: Feature[]): Slot {
  const routings = routingsOf(groups);
  const cookies = routings.flatMap(({ sticky, weights }) =>
    sticky && !without.includes('sticky') ? weights.map(({ version }) => stickyCookie(sticky, version)) : [],
  );
  return {
    rule: key,
    original,
    written: fingerprint(written),
    versions: routings.flatMap((routing) => routing.weights.map(({ version }) => versionMark(routing, version))),
    cookies: orNothing(cookies),
  };
}

export function rewriteRule<Rule, D>(work: SectionRewrite<Rule, D>, owner: UserRule<Rule>): Rule[] {
  const { dialect, log } = work;
  if (owner.overridden.some(({ suspended, leave }) => suspended && !leave)) {
    if (owner.slot) log.slots.push({ ...owner.slot, rule: owner.key });
    return [owner.stored];
  }
  const { rule, keptAdded } = afterLeaving(work, owner);
  const original = dialect.destinationsOf(rule);
  const entries = entriesOf(work, original);
  const staying = work.routings.filter(({ leave }) => !leave);
  const groups = groupsOf(entries, staying, owner.claimed);
  if (groups.length === 0) {
    if (entries.some((entry) => versionOf(entry) !== undefined)) log.pins.push(owner.key);
    return [...keptAdded, rule];
  }
  for (const routing of owner.overridden) log.overridden.add(serviceIdOf(routing));
  const divisions = divisionsOf(work, groups);
  const { list, scale } = expand(work, entries, divisions);
  const mirrored = withMirrors(work, rule, groups);
  const added = addedRules(work, owner, mirrored.rule, { entries, groups });
  work.copies.push(...added);
  log.slots.push({
    ...slotFor(owner.key, original, list, groups, work.without),
    scale: scale === 1 ? undefined : scale,
    mirrors: orNothing(mirrored.entries),
    relayed: orNothing(divisions.flatMap(({ relayed }) => relayed ?? [])),
  });
  return [...keptAdded, ...added, dialect.withDestinations(mirrored.rule, list)];
}
