/** Tells the rules that we added from the user's. */
import { fingerprint } from '../../model/json.ts';
import type { Edits } from '../../model/record.ts';
import type { Dialect, Section } from './dialect.ts';

/** `match/destinations`. It covers both, so that a rule of the user's with the same match is never taken for ours. */
export function addedRuleMark<Rule, D>(dialect: Dialect<Rule, D>, section: string, rule: Rule): string {
  return `${fingerprint([section, dialect.matchOf(rule)])}/${fingerprint(dialect.destinationsOf(rule))}`;
}

/** The fingerprint of what a rule matches, from its mark or from a slot's or pin's key. */
function matchIn(key: string): string {
  return key.replace(/[./].*/, '');
}

function groupedBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

export function usersRules<Rule, D>(dialect: Dialect<Rule, D>, { name, rules }: Section<Rule>, edits: Edits): Rule[] {
  const { slots = [], pins = [] } = edits;
  const added = new Set(edits.added);
  if (added.size === 0) return rules;
  const marks = rules.map((rule) => addedRuleMark(dialect, name, rule));
  const [present, presentMatches] = [new Set(marks), new Set(marks.map(matchIn))];
  const knownMatches = new Set([...pins, ...slots.map(({ rule }) => rule)].map(matchIn));
  const missing = groupedBy(
    (edits.added ?? []).filter((mark) => !present.has(mark)),
    (mark) => mark.slice(mark.indexOf('/') + 1),
  );
  // Each slot is taken once, by whichever of these holds it.
  const inPlace = groupedBy(slots, (slot) => `${matchIn(slot.rule)}/${slot.written}`);
  const moved = groupedBy(
    slots.filter((slot) => !presentMatches.has(matchIn(slot.rule))),
    (slot) => slot.written,
  );
  let isAboveEditedRule = false;
  const isUsers = (mark: string): boolean => {
    const [match = '', list = ''] = mark.split('/');
    // This comes first, because a rule of ours for a wider path can equal the user's below it.
    const isAsWritten = inPlace.get(mark)?.pop() !== undefined;
    if (!isAsWritten && added.has(mark)) return false;
    const isKnown = knownMatches.has(match);
    // Whoever changes a host or path throughout a live route changes it in our copies of that rule too.
    if (isAboveEditedRule && !isKnown && missing.get(list)?.pop()) return false;
    isAboveEditedRule = !isKnown && moved.get(list)?.pop() !== undefined;
    return true;
  };
  // From the end, because our copies of a rule stand just above it.
  const verdicts = marks.toReversed().map(isUsers).toReversed();
  return rules.filter((_, index) => verdicts[index]);
}
