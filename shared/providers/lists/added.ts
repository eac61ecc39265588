/** Tells the rules that we added from the user's. */
import { fingerprint } from '../../model/json.ts';
import type { Edits, Slot } from '../../model/record.ts';
import type { Dialect, Section } from './dialect.ts';

/** `match/destinations`. It covers both, so that a rule of the user's with the same match is never taken for ours. */
export function addedRuleMark<Rule, D>(dialect: Dialect<Rule, D>, section: string, rule: Rule): string {
  return `${fingerprint([section, dialect.matchOf(rule)])}/${fingerprint(dialect.destinationsOf(rule))}`;
}

export function usersRules<Rule, D>(dialect: Dialect<Rule, D>, { name, rules }: Section<Rule>, edits: Edits): Rule[] {
  const { added = [], slots = [], pins = [] } = edits;
  if (added.length === 0) return rules;
  const marks = rules.map((rule) => addedRuleMark(dialect, name, rule));
  const missing = added.filter((mark) => !marks.includes(mark));
  const unplaced = new Set(slots);
  const takeSlot = (test: (slot: Slot) => boolean): boolean => {
    const slot = [...unplaced].find(test);
    return slot !== undefined && unplaced.delete(slot);
  };
  let isAboveEditedRule = false;
  const isUsers = (mark: string): boolean => {
    const [match = '', list] = mark.split('/');
    // This comes first, because a rule of ours for a wider path can equal the user's below it.
    const isAsWritten = takeSlot((slot) => slot.rule.startsWith(match) && slot.written === list);
    if (!isAsWritten && added.includes(mark)) return false;
    const isKnown = isAsWritten || [...pins, ...slots.map(({ rule }) => rule)].some((key) => key.startsWith(match));
    // Whoever changes a host or path throughout a live route changes it in our copies of that rule too.
    const copy = isAboveEditedRule && !isKnown ? missing.findLastIndex((other) => other.endsWith(`/${list}`)) : -1;
    if (copy >= 0) {
      missing.splice(copy, 1);
      return false;
    }
    const isMoved = (slot: Slot): boolean => !marks.some((other) => slot.rule.startsWith(other.replace(/\/.*/, '')));
    isAboveEditedRule = !isKnown && takeSlot((slot) => slot.written === list && isMoved(slot));
    return true;
  };
  // From the end, because our copies of a rule stand just above it.
  const verdicts = marks.toReversed().map(isUsers).toReversed();
  return rules.filter((_, index) => verdicts[index]);
}
