/** Adds our conditions to a Gloo route. A matcher's headers and parameters are lists that must all hold, so ours just join them. */
import { escapeRegex, headerConditions, isUnderPrefix, pathPrefixOf } from '../../model/rules.ts';
import type { Condition, Match } from '../../model/split.ts';
import { listOf, type Narrowed, type NarrowingContext, withField } from '../weighted-rules/dialect.ts';
import type { Matcher, Rule, ValueMatcher } from './shapes.ts';

function valueMatcher({ name, value, regex }: Condition): ValueMatcher {
  // To Gloo an empty value means that any will do.
  if (value === '') return { name, value: '^$', regex: true };
  return regex === undefined ? { name, value } : { name, value: regex, regex: true };
}

/**
 * Envoy's `:path` header carries our prefix, and the route's own path stays as it is. A parent may overwrite that path or
 * forbid a change to it, and `prefixRewrite` replaces exactly what it matched.
 */
function pathConditions(
  { prefix, exact, caseSensitive }: Matcher,
  ours: string | undefined,
  rule: Rule,
): Condition[] | undefined {
  if (ours === undefined) return [];
  const condition = { name: ':path', regex: `${escapeRegex(ours)}(?:[/?].*)?` };
  if (rule.inheritablePathMatchers || caseSensitive === false) return [condition];
  if (exact !== undefined) return isUnderPrefix(exact, ours) ? [] : undefined;
  if (prefix?.startsWith(`${ours}/`)) return [];
  return prefix === undefined || ours.startsWith(prefix) ? [condition] : undefined;
}

function narrowMatcher(matcher: Matcher, match: Match, rule: Rule): Matcher[] {
  const { method, query = [] } = match;
  const path = pathConditions(matcher, pathPrefixOf(match), rule);
  if (!path || (method && matcher.methods?.length && !matcher.methods.includes(method))) return [];
  const headers = [...listOf(matcher.headers), ...[...headerConditions(match), ...path].map(valueMatcher)];
  const parameters = [...listOf(matcher.queryParameters), ...query.map(valueMatcher)];
  const narrowed = withField(withField(matcher, 'headers', headers), 'queryParameters', parameters);
  return [method ? { ...narrowed, methods: [method] } : narrowed];
}

export function narrowRule(rule: Rule, match: Match, { label }: NarrowingContext<Rule>): Narrowed<Rule> {
  const theirs = listOf(rule.matchers).length > 0 ? listOf(rule.matchers) : [{ prefix: '/' }];
  const matchers = theirs.flatMap((matcher) => narrowMatcher(matcher, match, rule));
  return { rules: matchers.length > 0 ? [{ ...rule, name: `trafficsplit-${label}`, matchers }] : [] };
}
