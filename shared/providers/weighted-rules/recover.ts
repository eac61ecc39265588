/**
 * Works out the user's own rules from a route in any state: plain, as we wrote it, or edited since. It undoes
 * rewrite-rule.ts with the help of the record's slots, and keeps the user's edits (here, the timeout).
 *
 *     stored                                 recovered
 *     /api, x-qa: 1 -> web-v2
 *     /api -> web-v1 80, web-v2 20; 5s       /api -> web; 5s
 */
import { fingerprint, sameJson, uniqueBy } from '../../model/json.ts';
import { type Edits, type Routing, type Slot, serviceIdOf } from '../../model/record.ts';
import { aboveZero, sameShares } from '../../model/weights.ts';
import { usersRules } from './added.ts';
import { withoutCompanions } from './companions.ts';
import type { Section } from './dialect.ts';
import { type Entry, entriesOf, type RouteJob, ratiosOf, reaching, versionOf, weightOfAll } from './entries.ts';

export interface UserRule<Rule> {
  key: string;
  /** As it stands in the route. */
  stored: Rule;
  /** As the user would have it without us. */
  rule: Rule;
  slot?: Slot;
  /** Services whose lone version in `rule` is ours to split. */
  claimed: Set<Routing>;
  /** Services whose weights in it were set by hand. */
  overridden: Routing[];
}

export function versionMark(routing: Routing, version: string): string {
  return `${serviceIdOf(routing)}/${version}`;
}

function isInSlot(slot: Slot, routing: Routing): boolean {
  return slot.versions.some((mark) => mark.startsWith(versionMark(routing, '')));
}

interface Located<Rule> {
  key: string;
  stored: Rule;
  slot?: Slot;
}

function withoutOurRules<Rule, D>(job: RouteJob<Rule, D>, section: Section<Rule>, edits: Edits): Located<Rule>[] {
  const occurrences = new Map<string, number>();
  return usersRules(job.dialect, section, edits).map((stored) => {
    const match = fingerprint([section.name, job.dialect.matchOf(stored)]);
    const occurrence = occurrences.get(match) ?? 0;
    occurrences.set(match, occurrence + 1);
    return { key: occurrence === 0 ? match : `${match}.${occurrence}`, stored };
  });
}

/** Pairs slots with rules: by what a rule matches; then, where the user changed that, by what we wrote in it. */
function assignSlots<Rule, D>(job: RouteJob<Rule, D>, rules: Located<Rule>[], { slots = [], pins = [] }: Edits): void {
  const free = new Map(slots.map((slot) => [slot.rule, slot]));
  const assign = (choose: (rule: Located<Rule>, list: D[]) => Slot | undefined): void => {
    for (const rule of rules) {
      if (free.size === 0 || rule.slot || pins.includes(rule.key)) continue;
      rule.slot = choose(rule, job.dialect.destinationsOf(rule.stored));
      if (rule.slot) free.delete(rule.slot.rule);
    }
  };
  assign(({ key }) => free.get(key));
  assign((_, list) => {
    const written = fingerprint(list);
    return [...free.values()].find((slot) => slot.written === written || sameJson(slot.original, list));
  });
  assign((_, list) => {
    const entries = entriesOf(job, list);
    const splits = job.routings.filter((routing) => ratiosOf(reaching(entries, routing, 'version')).length > 1);
    return [...free.values()].find((slot) => splits.some((routing) => isInSlot(slot, routing)));
  });
}

/** Turns our versions back into the plain destinations that they came from, unless the user has made them differ. */
function folded<Rule, D>(job: RouteJob<Rule, D>, entries: Entry<D>[], ours: Entry<D>[], most: number): D[] | undefined {
  const { dialect } = job;
  const forms = ours.map((entry) => {
    const pointed = dialect.pointAt(entry.destination, entry.routing as Routing, undefined);
    const plain = dialect.withWeight(pointed, undefined);
    return { entry, plain, mark: fingerprint(plain) };
  });
  const firsts = uniqueBy(forms, ({ mark }) => mark);
  if (firsts.length > most) return undefined;
  return entries.flatMap((entry) => {
    if (!ours.includes(entry)) return [entry.destination];
    const first = firsts.find((form) => form.entry === entry);
    const alike = forms.filter(({ mark }) => mark === first?.mark).map((form) => form.entry);
    return first ? [dialect.withWeight(first.plain, weightOfAll(alike))] : [];
  });
}

/** The versions in an edited list that are our doing, or the user's rework of it. Pins beside them are left out. */
function ourVersions<D>(entries: Entry<D>[], original: Entry<D>[], routing: Routing, slot: Slot): Entry<D>[] {
  const hadPlain = reaching(original, routing, 'plain').length > 0;
  const earlier = reaching(original, routing, 'version');
  const named = reaching(entries, routing, 'version');
  const pins = (hadPlain ? earlier : []).map((pin) =>
    named.findLast((entry) => versionOf(entry) === versionOf(pin) && entry.weight === pin.weight * (slot.scale ?? 1)),
  );
  const candidates = named.filter((entry) => !pins.includes(entry));
  const [, second] = ratiosOf(candidates);
  // A lone version that takes the split's place carries it on. Beside the plain Service, it is a pin.
  return second || reaching(entries, routing, 'plain').length === 0 ? candidates : [];
}

function unscaled<Rule, D>({ dialect }: RouteJob<Rule, D>, list: D[], slot: Slot): D[] {
  const original = slot.original as D[];
  const [only, first] = [list[0], original[0]];
  if (only && first && list.length === 1 && original.length === 1) {
    return [dialect.withWeight(only, dialect.statedWeight(first))];
  }
  const { scale = 1 } = slot;
  const weights = list.map((destination) => dialect.weightOf(destination, false));
  if (scale === 1 || weights.some((weight) => weight % scale !== 0)) return list;
  return list.map((destination, index) =>
    weights[index] ? dialect.withWeight(destination, weights[index] / scale) : destination,
  );
}

type Recovered<D> = Pick<UserRule<unknown>, 'claimed' | 'overridden'> & { list: D[] };

function recoverEdited<Rule, D>(job: RouteJob<Rule, D>, stored: D[], slot: Slot): Recovered<D> {
  const { dialect } = job;
  const original = entriesOf(job, slot.original as D[]);
  const { cookies } = slot;
  const result: Recovered<D> = {
    list: stored.map((destination) => (cookies && dialect.cookies?.remove(destination, cookies)) ?? destination),
    claimed: new Set(),
    overridden: [],
  };
  let hasFolded = false;
  for (const routing of job.routings.filter((candidate) => isInSlot(slot, candidate))) {
    const entries = entriesOf(job, result.list);
    const ours = ourVersions(entries, original, routing, slot);
    if (ours.length === 0) continue;
    const isOverridden = !sameShares(ratiosOf(ours), routing.weights);
    if (isOverridden) result.overridden.push(routing);
    const plain = folded(job, entries, ours, reaching(original, routing, 'plain').length);
    if (plain) {
      result.list = plain;
      hasFolded = true;
      continue;
    }
    result.claimed.add(routing);
    // The user's destinations that we left out for having no weight are not the user's deletions.
    const leftOut = reaching(original, routing, 'version').filter(
      (entry) => !isOverridden && !ours.some((present) => versionOf(present) === versionOf(entry)),
    );
    if (leftOut.length === 0) continue;
    result.list = [
      ...entries.map(({ destination, weight }) => dialect.withWeight(destination, weight)),
      ...leftOut.map(({ destination }) => dialect.withWeight(destination, 0)),
    ];
  }
  return hasFolded ? { ...result, list: unscaled(job, result.list, slot) } : result;
}

function recoverList<Rule, D>(job: RouteJob<Rule, D>, stored: D[], slot: Slot | undefined): Recovered<D> {
  if (!slot) {
    const entries = entriesOf(job, stored);
    const overridden = job.routings.filter((routing) => {
      const ratios = ratiosOf(reaching(entries, routing, 'version'));
      return ratios.length > 1 && aboveZero(ratios).length > 0 && !sameShares(ratios, routing.weights);
    });
    return { list: stored, claimed: new Set(), overridden };
  }
  if (slot.written !== fingerprint(stored) && !sameJson(stored, slot.original)) return recoverEdited(job, stored, slot);
  const list = slot.original as D[];
  const entries = entriesOf(job, list);
  const claimed = job.routings.filter(
    (routing) => isInSlot(slot, routing) && reaching(entries, routing, 'plain').length === 0,
  );
  return { list, claimed: new Set(claimed), overridden: [] };
}

function withoutMirrors<Rule, D>({ dialect }: RouteJob<Rule, D>, mirrored: Rule, slot: Slot | undefined): Rule {
  return (slot?.mirrors ?? []).reduce<Rule>((rule, entry) => dialect.mirrors?.remove(rule, entry) ?? rule, mirrored);
}

function recoverRule<Rule, D>(
  job: RouteJob<Rule, D>,
  { key, stored, slot }: Located<Rule>,
  slots: Slot[],
): UserRule<Rule> {
  const { dialect } = job;
  const written = dialect.destinationsOf(stored);
  const isAsWeLeftIt = slot?.relayed !== undefined && slot.written === fingerprint(written);
  const direct = isAsWeLeftIt ? written : withoutCompanions(job, written, slot ? [slot, ...slots] : slots);
  const { list, claimed, overridden } = recoverList(job, direct, slot);
  const rule = withoutMirrors(job, sameJson(list, written) ? stored : dialect.withDestinations(stored, list), slot);
  for (const routing of job.routings.filter(({ takeOver }) => takeOver && !dialect.isTargeted(rule))) {
    if (reaching(entriesOf(job, list), routing, 'plain').length === 0) claimed.add(routing);
  }
  return { key, stored, rule, slot, claimed, overridden };
}

export function recover<Rule, D>(job: RouteJob<Rule, D>, edits: Edits): Section<UserRule<Rule>>[] {
  const sections = job.dialect
    .sections(job.route)
    .map((section) => ({ ...section, rules: withoutOurRules(job, section, edits) }));
  const located = sections.flatMap(({ rules }) => rules);
  assignSlots(job, located, edits);
  return sections.map((section) => ({
    ...section,
    rules: section.rules.map((rule) => recoverRule(job, rule, edits.slots ?? [])),
  }));
}
