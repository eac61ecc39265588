/** What a rule means, whichever provider carries it out. */
import { COST_LIMITS, PATTERN_TOKEN, patternCost } from './pattern-cost.ts';
import { syntaxFault, takenBy } from './patterns.ts';
import type { Condition, Match, Rule } from './split.ts';
import { sum } from './weights.ts';

export { anchored } from './patterns.ts';

/**
 * The most specific rule first, then in list order. Gateway API ranks matches this way whatever their order, so every
 * provider is made to: longest path, a method, most headers (all cookies are one), most query parameters.
 */
export function inMatchOrder(rules: readonly Rule[]): Rule[] {
  const ranks = [
    (match: Match): number => pathPrefixOf(match)?.length ?? 0,
    (match: Match): number => Number(match.method !== undefined),
    (match: Match): number => headerNames(match).length,
    (match: Match): number => match.query?.length ?? 0,
  ];
  return rules.toSorted((a, b) => ranks.map((rank) => rank(b.match) - rank(a.match)).find((gap) => gap !== 0) ?? 0);
}

/** Without a trailing slash. Undefined where any path will do. */
export function pathPrefixOf({ pathPrefix }: Match): string | undefined {
  return pathPrefix?.replace(/\/+$/, '') || undefined;
}

export function isUnderPrefix(path: string, prefix: string): boolean {
  const stem = prefix.replace(/\/+$/, '');
  return path === stem || path.startsWith(`${stem}/`);
}

export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

const ANCHORS = new Set(['^', '$', '\\A', '\\z']);
/** The printable ASCII characters, which are all that a cookie may hold, less the semicolon. */
const COOKIE_CHARACTERS = String.fromCharCode(...Array.from({ length: 0x5f }, (_, at) => 0x20 + at)).replace(';', '');

function withoutSemicolon(characterClass: string): string {
  if (takenBy(characterClass, ';').length === 0) return characterClass;
  const taken = new Set(takenBy(characterClass, COOKIE_CHARACTERS));
  const mask = Array.from({ length: 0x7f }, (_, code) => Number(taken.has(String.fromCharCode(code)))).join('');
  const ranges = [...mask.matchAll(/1+/g)].map(
    ({ index, 0: run }) => `\\x${index.toString(16)}-\\x${(index + run.length - 1).toString(16)}`,
  );
  return ranges.length > 0 ? `[${ranges.join('')}]` : characterClass;
}

/** The pattern as it must stand inside a Cookie header: without anchors, and unable to run on into the next cookie. */
function withinOneCookie(regex: string): string {
  return regex.replace(PATTERN_TOKEN, (token) => {
    if (ANCHORS.has(token)) return '(?:)';
    if (token === '.') return '[^;]';
    if (/^\\[SDW]$/.test(token)) return `[^;${token.toLowerCase()}]`;
    if (token.startsWith('[^')) return `${token.slice(0, -1).replace(/(?<!\\)-$/, '\\-')};]`;
    return /^(\[|\\[pP])/.test(token) ? withoutSemicolon(token) : token;
  });
}

function cookieHeaderRegex(cookies: Condition[]): string {
  const pairs = cookies.map(
    ({ name, value = '', regex }) =>
      `${escapeRegex(name)}=${regex === undefined ? escapeRegex(value) : `(?:${withinOneCookie(regex)})`}`,
  );
  const orders = pairs.length > 1 ? [pairs, pairs.toReversed()] : [pairs];
  return `(?:.*;\\s*)?(?:${orders.map((order) => order.join(';(?:.*;)?\\s*')).join('|')})(?:;.*)?`;
}

function headerNames({ headers = [], cookies = [] }: Match): string[] {
  return [...headers.map(({ name }) => name.toLowerCase()), ...(cookies.length > 0 ? ['cookie'] : [])];
}

/** A rewrite asks for these once for each rule of the route. */
const headerConditionsOf = new WeakMap<Match, Condition[]>();

/** The header conditions, with names in lower case and the cookies as one more. The caller has judged their cost. */
export function headerConditions(match: Match): Condition[] {
  const known = headerConditionsOf.get(match);
  if (known) return known;
  const { headers = [], cookies = [] } = match;
  const named = headers.map((header) => ({ ...header, name: header.name.toLowerCase() }));
  const conditions = cookies.length === 0 ? named : [...named, { name: 'cookie', regex: cookieHeaderRegex(cookies) }];
  headerConditionsOf.set(match, conditions);
  return conditions;
}

function patternsIn({ headers = [], cookies = [], query = [] }: Match): { name: string; regex: string }[] {
  return [...headers, ...cookies, ...query].flatMap(({ name, regex }) => (regex === undefined ? [] : { name, regex }));
}

/** Why the patterns are too costly to use; undefined if they are not. Nothing is compiled. */
export function costFault(match: Match): string | undefined {
  const remedy = 'use + or * in place of a large count in braces, and fewer Unicode classes';
  const costs = patternsIn(match).map(({ name, regex }) => ({ name, cost: patternCost(regex) }));
  const worst = costs.find(({ cost }) => cost > COST_LIMITS.pattern);
  if (worst)
    return `the pattern for ${worst.name} costs ${worst.cost}, over the limit of ${COST_LIMITS.pattern}: ${remedy}`;
  const total = sum(costs.map(({ cost }) => cost));
  return total > COST_LIMITS.rule
    ? `its patterns together cost ${total}, over the limit of ${COST_LIMITS.rule}: ${remedy}`
    : undefined;
}

/** Why no provider could carry the rule out; undefined if it is sound. */
export function ruleFault({ match }: Rule): string | undefined {
  const tooCostly = costFault(match);
  if (tooCostly) return tooCostly;
  for (const { name, regex } of patternsIn(match)) {
    const fault = syntaxFault(regex);
    if (fault) return `the pattern for ${name} is not RE2 (${fault})`;
  }
  for (const names of [headerNames(match), (match.query ?? []).map(({ name }) => name)]) {
    const repeated = names.find((name, index) => names.indexOf(name) !== index);
    if (repeated !== undefined) return `it has two conditions on ${repeated}`;
  }
  return undefined;
}
