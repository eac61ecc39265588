/** Combining a condition of ours with one that the user's rule already has on the same header, parameter or path. */
import { sameJson } from '../../model/json.ts';
import { satisfies } from '../../model/rules.ts';
import type { Condition } from '../../model/split.ts';

/** At most one of these. With none, any value will do. */
export interface TextMatch {
  exact?: string;
  prefix?: string;
  regex?: string;
}

/** `never`: no value satisfies both. `inexpressible`: some may, but no single condition says which. */
export type Failure = 'never' | 'inexpressible';

export function textMatchOf({ value, regex }: Condition): TextMatch {
  return regex === undefined ? { exact: value } : { regex };
}

function accepts({ exact, prefix, regex }: TextMatch, value: string): boolean {
  return prefix === undefined ? satisfies(value, { value: exact, regex }) : value.startsWith(prefix);
}

function acceptsAnything({ exact, prefix, regex }: TextMatch): boolean {
  return exact === undefined && !prefix && (regex === undefined || regex === '.*');
}

/** Returns one of its arguments itself, so that callers can tell which prevailed. */
export function bothOf(theirs: TextMatch | undefined, ours: TextMatch): TextMatch | Failure {
  if (!theirs || acceptsAnything(theirs)) return ours;
  if (sameJson(theirs, ours)) return theirs;
  if (theirs.exact !== undefined) return accepts(ours, theirs.exact) ? theirs : 'never';
  if (ours.exact !== undefined) return accepts(theirs, ours.exact) ? ours : 'never';
  if (theirs.prefix === undefined || ours.prefix === undefined) return 'inexpressible';
  if (theirs.prefix.startsWith(ours.prefix)) return theirs;
  return ours.prefix.startsWith(theirs.prefix) ? ours : 'never';
}

export function isFailure(value: unknown): value is Failure {
  return value === 'never' || value === 'inexpressible';
}

/** `never` settles the matter, whatever else could not be expressed. */
export function worstOf(results: unknown[]): Failure | undefined {
  return results.includes('never') ? 'never' : results.find(isFailure);
}

export function omissionAmong(results: unknown[]): string | undefined {
  return results.includes('inexpressible')
    ? 'that rule has a pattern on the same header, parameter or path, and the two cannot be combined'
    : undefined;
}
