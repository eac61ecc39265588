/** Adds our conditions to an HTTPRoute or GRPCRoute rule, with the API server's defaults spelled out. */
import { anchored, headerConditions, isUnderPrefix, pathPrefixOf } from '../../model/rules.ts';
import type { Condition, Match } from '../../model/split.ts';
import { listOf, type Narrowed, type NarrowingContext, withField } from '../weighted-rules/dialect.ts';
import { bothOf, type Failure, isFailure, omissionAmong, textMatchOf, worstOf } from '../weighted-rules/text-match.ts';
import { type Filter, GRPC_ROUTES, type NamedValue, type RouteMatch, type Rule } from './shapes.ts';

type Path = NonNullable<RouteMatch['path']>;

export const EVERY_PATH = { type: 'PathPrefix', value: '/' };

export function matchesOf(rule: Rule): RouteMatch[] {
  return listOf(rule.matches).length > 0 ? listOf(rule.matches) : [{}];
}

function withConditions(
  theirs: NamedValue[],
  ours: Condition[],
  fold: (name: string) => string,
): NamedValue[] | Failure {
  const merged: (NamedValue | Failure)[] = [...theirs];
  for (const condition of ours) {
    const { name, value = '', regex } = condition;
    // Implementations differ on whether a pattern must cover the value. Anchors make them agree.
    // The API refuses an empty value, so that becomes a pattern too.
    const written =
      regex === undefined && value !== ''
        ? { type: 'Exact', name, value }
        : { type: 'RegularExpression', name, value: anchored(regex ?? '') };
    const index = theirs.findIndex((entry) => fold(entry.name) === name);
    const rival = theirs[index];
    const mine = textMatchOf(condition);
    const both = bothOf(
      rival && (rival.type === 'RegularExpression' ? { regex: rival.value } : { exact: rival.value }),
      mine,
    );
    if (isFailure(both)) merged.push(both);
    else if (both === mine) merged[rival ? index : merged.length] = written;
  }
  return worstOf(merged) ?? (merged as NamedValue[]);
}

/** Another rule takes every request under `prefix` away from one whose own prefix is only `shorter`. */
function isTakenBySibling(prefix: string, shorter: string, siblings: Rule[]): boolean {
  return siblings.flatMap(matchesOf).some(({ path, method, headers, queryParams }) => {
    const { type, value } = { ...EVERY_PATH, ...path };
    const isUnconditional = !method && !headers?.length && !queryParams?.length;
    return isUnconditional && type === 'PathPrefix' && value.length > shorter.length && isUnderPrefix(prefix, value);
  });
}

function narrowPath(path: Path | undefined, prefix: string | undefined, siblings: Rule[]): Path | Failure {
  const theirs = { ...EVERY_PATH, ...path };
  if (prefix === undefined) return theirs;
  if (theirs.type === 'RegularExpression') return 'inexpressible';
  if (isUnderPrefix(theirs.value, prefix)) return theirs;
  const isWithin = theirs.type === 'PathPrefix' && isUnderPrefix(prefix, theirs.value);
  return isWithin && !isTakenBySibling(prefix, theirs.value, siblings) ? { ...EVERY_PATH, value: prefix } : 'never';
}

function narrowHttp(entry: RouteMatch, match: Match, siblings: Rule[]): RouteMatch | Failure {
  const { method = entry.method } = match;
  const fields = {
    path: narrowPath(entry.path, pathPrefixOf(match), siblings),
    method: entry.method !== undefined && entry.method !== method ? 'never' : method,
    headers: withConditions(listOf(entry.headers), headerConditions(match), (name) => name.toLowerCase()),
    queryParams: withConditions(listOf(entry.queryParams), match.query ?? [], (name) => name),
  };
  return (
    worstOf(Object.values(fields)) ??
    (['method', 'headers', 'queryParams'] as const).reduce((result, field) => withField(result, field, result[field]), {
      ...entry,
      ...fields,
    } as RouteMatch)
  );
}

/** A gRPC call is a POST without a query. */
function narrowGrpc(entry: RouteMatch, match: Match): RouteMatch | Failure {
  if (match.query?.length || (match.method ?? 'POST') !== 'POST') return 'never';
  const headers = withConditions(listOf(entry.headers), headerConditions(match), (name) => name.toLowerCase());
  return isFailure(headers) ? headers : withField(entry, 'headers', headers);
}

/** A prefix rewrite replaces what matched. A longer match must put back the part that it newly takes. */
function withRewriteFor(filter: Filter, before: RouteMatch | undefined, after: RouteMatch | undefined): Filter {
  const path = filter.urlRewrite?.path;
  const stem = (text = '/'): string => text.replace(/\/+$/, '');
  const taken = stem(after?.path?.value).slice(stem(before?.path?.value).length);
  if (path?.replacePrefixMatch === undefined || taken === '') return filter;
  const replacePrefixMatch = stem(path.replacePrefixMatch) + taken;
  return { ...filter, urlRewrite: { ...filter.urlRewrite, path: { ...path, replacePrefixMatch } } };
}

export function narrowRule(rule: Rule, match: Match, { route, siblings }: NarrowingContext<Rule>): Narrowed<Rule> {
  const isGrpc = route.kind === GRPC_ROUTES.kind;
  if (isGrpc && pathPrefixOf(match) !== undefined)
    return { rules: [], omission: 'a GRPCRoute cannot match a path prefix' };
  const before = matchesOf(rule);
  const results = before.map((entry) => (isGrpc ? narrowGrpc(entry, match) : narrowHttp(entry, match, siblings)));
  const matches = results.filter((result): result is RouteMatch => !isFailure(result));
  // The API allows a prefix rewrite only on a rule with one match.
  const filters = listOf(rule.filters).map((filter) => withRewriteFor(filter, before[0], matches[0]));
  // Rule names must be unique, and older CRDs drop them, so a copy has none.
  const added = withField(withField({ ...rule, matches }, 'filters', filters), 'name', undefined);
  const isRewrittenPerBackend = listOf(rule.backendRefs).some((backend) =>
    listOf(backend.filters).some((filter) => withRewriteFor(filter, before[0], matches[0]) !== filter),
  );
  if (isRewrittenPerBackend) return { rules: [], omission: 'one of its backends rewrites the path prefix' };
  return { rules: matches.length > 0 ? [added] : [], omission: omissionAmong(results) };
}
