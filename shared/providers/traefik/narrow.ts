/** Adds our conditions to an IngressRoute's rule text. */
import { anchored, headerConditions, pathPrefixOf } from '../../model/rules.ts';
import type { Condition, Match } from '../../model/split.ts';
import type { Narrowed, NarrowingContext } from '../weighted-rules/dialect.ts';
import type { Rule } from './shapes.ts';

/** Traefik parses a rule as Go. A raw string cannot hold a backtick, and no Go source may hold a byte order mark. */
function literal(text: string): string {
  return /[`\r\uFEFF]/.test(text) ? JSON.stringify(text).replaceAll('\uFEFF', '\\ufeff') : `\`${text}\``;
}

export function matcher(name: string, ...values: string[]): string {
  return `${name}(${values.map(literal).join(', ')})`;
}

/** Traefik's prefix is one of characters, not of segments. */
export function underPrefix(prefix: string): string {
  return `(${matcher('Path', prefix)} || ${matcher('PathPrefix', `${prefix}/`)})`;
}

function conditionText(kind: 'Header' | 'Query', { name, value = '', regex }: Condition): string {
  // Go takes Host out of a request's headers, so only its own matchers see it.
  if (kind === 'Header' && name === 'host') {
    return regex === undefined ? matcher('Host', value) : matcher('HostRegexp', anchored(regex));
  }
  return regex === undefined ? matcher(kind, name, value) : matcher(`${kind}Regexp`, name, anchored(regex));
}

function matchText(match: Match): string {
  const prefix = pathPrefixOf(match);
  const conditions = [
    ...(prefix === undefined ? [] : [underPrefix(prefix)]),
    ...(match.method ? [matcher('Method', match.method)] : []),
    ...headerConditions(match).map((condition) => conditionText('Header', condition)),
    ...(match.query ?? []).map((condition) => conditionText('Query', condition)),
  ];
  return conditions.join(' && ') || matcher('PathPrefix', '/');
}

export function priorityOf({ priority, match = '' }: Rule): number {
  return priority || Buffer.byteLength(match);
}

function between(rules: Rule[], above: number, upTo: number): Rule[] {
  return rules.filter((rule) => priorityOf(rule) > above && priorityOf(rule) <= upTo);
}

/** One list of siblings stands for one rule, which is narrowed once for each of our matches. */
const rivalsOf = new WeakMap<Rule[], Rule[]>();

/**
 * An added route ranks exactly one above the route that it is a copy of, so it stays below every route that outranks that one
 * by more. List order means nothing to Traefik, so whatever must win at that same priority is excluded in the text.
 */
export function narrowRule(
  rule: Rule,
  match: Match,
  { siblings, rivals: others, outranking }: NarrowingContext<Rule>,
): Narrowed<Rule> {
  if (typeof rule.match !== 'string') return { rules: [] };
  // 0 would mean the length of the text.
  const priority = priorityOf(rule) + 1 || 1;
  const near = rivalsOf.get(siblings) ?? between(siblings, priorityOf(rule), priority);
  rivalsOf.set(siblings, near);
  const rivals = [
    ...near,
    ...between(
      others.map((other) => other.rule),
      priorityOf(rule),
      priority,
    ),
  ];
  if ([rule, ...rivals].some(({ syntax }) => syntax === 'v2')) {
    return { rules: [], omission: 'that route uses the v2 rule syntax. Write it in v3' };
  }
  if (!Number.isSafeInteger(priority)) return { rules: [], omission: 'that route has too high a priority to outrank' };
  const excluded = [...outranking.map(matchText), ...rivals.flatMap((rival) => rival.match ?? [])];
  const text = [`(${rule.match})`, matchText(match), ...excluded.map((other) => `!(${other})`)].join(' && ');
  return { rules: [{ ...rule, match: text, priority }] };
}
