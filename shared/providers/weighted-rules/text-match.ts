/** Combining a condition of ours with one that the user's rule already has on the same header, parameter or path. */
import { sameJson } from '../../model/json.ts';
import type { Condition } from '../../model/split.ts';
import { coversWithinEffort } from './effort.ts';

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

/** Why `value` cannot stand for both itself and the condition; undefined if it can. */
function failureOn({ exact, prefix, regex }: TextMatch, value: string): Failure | undefined {
  if (prefix !== undefined) return value.startsWith(prefix) ? undefined : 'never';
  const isAccepted = regex === undefined ? value === exact : coversWithinEffort(regex, value);
  if (isAccepted === undefined) return 'inexpressible';
  return isAccepted ? undefined : 'never';
}

function acceptsAnything({ exact, prefix, regex }: TextMatch): boolean {
  return exact === undefined && !prefix && (regex === undefined || regex === '.*');
}

/** Returns one of its arguments itself, so that callers can tell which prevailed. */
export function bothOf(theirs: TextMatch | undefined, ours: TextMatch): TextMatch | Failure {
  if (!theirs || acceptsAnything(theirs)) return ours;
  if (sameJson(theirs, ours)) return theirs;
  if (theirs.exact !== undefined) return failureOn(ours, theirs.exact) ?? theirs;
  if (ours.exact !== undefined) return failureOn(theirs, ours.exact) ?? ours;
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
