/** Splits and routes at the product's limits. */
import { LIMITS } from '../../shared/model/split.ts';
import type { Outline } from '../contract/rows.ts';

const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));

export const VERSIONS = times(LIMITS.versions, (index) => `v${index + 1}`);
export const EVEN = Object.fromEntries(VERSIONS.map((version) => [version, 10_000 / VERSIONS.length]));

/** A rule for each of so many paths, all to the Service `shop`. */
export const paths = (count: number): Outline[] =>
  times(count, (index) => ({ prefix: `/p${index}/`, to: [{ service: 'shop' }] }));

/** As many rules as a Split takes. `match` is given a text that no other rule has. */
export const rulesWith = (match: (unique: string) => object) =>
  times(LIMITS.rules, (index) => ({ name: `r${index}`, version: 'v2', match: match(`r${index}`) }));

const conditions = (count: number, unique: string) =>
  times(count, (index) => ({
    name: `k${index}`.padEnd(128, 'k'),
    regex: `${unique}-${index}`.padEnd(LIMITS.valueLength, 'a'),
  }));

/** Every condition that a rule may have, each a different pattern of the greatest length. */
export const LARGEST_RULES = rulesWith((unique) => ({
  headers: conditions(LIMITS.conditionsOfOneKind, `${unique}h`),
  query: conditions(LIMITS.conditionsOfOneKind, `${unique}q`),
  cookies: conditions(LIMITS.cookies, `${unique}c`),
}));
