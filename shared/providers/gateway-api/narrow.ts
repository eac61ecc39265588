/** Adds our conditions to an HTTPRoute or GRPCRoute rule, with the API server's defaults spelled out. */
import type { KubeObject } from '../../kube/objects.ts';
import { isAllowed, remedyByAllowing } from './allowances.ts';
import { EVERY_PATH, matchesOf, pathOf } from './matches.ts';
import { mayBeat, rankingsOf } from './rankings.ts';
import { anchored, headerConditions, isUnderPrefix, pathPrefixOf } from '../../model/rules.ts';
import type { Condition, Match } from '../../model/split.ts';
import { listOf, type Narrowed, type NarrowingContext, withField } from '../weighted-rules/dialect.ts';
import { bothOf, type Failure, isFailure, omissionAmong, textMatchOf, worstOf } from '../weighted-rules/text-match.ts';
import { type Filter, GRPC_ROUTES, type NamedValue, type RouteMatch, type Rule } from './shapes.ts';

type Path = NonNullable<RouteMatch['path']>;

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

/** Another rule wins every request under `prefix` from `entry`. */
function isTaken(prefix: string, entry: RouteMatch, { route, siblings, rivals }: NarrowingContext<Rule>): boolean {
  const everywhere = rivals.filter(({ isPartial, place }) => !isPartial && place !== undefined);
  const others = [...siblings.map((rule) => ({ rule, lead: 0 })), ...everywhere];
  // With every tie going against the other rule, since the places are not known yet.
  const isBeatenBy = (match: RouteMatch, lead = 0): boolean =>
    !rankingsOf(route).some((rank) =>
      mayBeat(rank(entry, { place: 0, lead: siblings.length + 1 }), rank(match, { place: 1, lead })),
    );
  return others.some(({ rule, lead }) =>
    matchesOf(rule).some((match) => {
      const { type, value } = pathOf(match);
      const isUnconditional = !match.method && !match.headers?.length && !match.queryParams?.length;
      return isUnconditional && type === 'PathPrefix' && isUnderPrefix(prefix, value) && isBeatenBy(match, lead);
    }),
  );
}

function narrowPath(entry: RouteMatch, prefix: string | undefined, context: NarrowingContext<Rule>): Path | Failure {
  const theirs = { ...EVERY_PATH, ...entry.path };
  if (prefix === undefined) return theirs;
  if (theirs.type === 'RegularExpression') return 'inexpressible';
  if (isUnderPrefix(theirs.value, prefix)) return theirs;
  const isWithin = theirs.type === 'PathPrefix' && isUnderPrefix(prefix, theirs.value);
  return isWithin && !isTaken(prefix, entry, context) ? { ...EVERY_PATH, value: prefix } : 'never';
}

function narrowHttp(entry: RouteMatch, match: Match, context: NarrowingContext<Rule>): RouteMatch | Failure {
  const { method = entry.method } = match;
  const fields = {
    path: narrowPath(entry, pathPrefixOf(match), context),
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

/** A policy of any kind, such as a login, may be attached to a rule by its name. */
function refusalByName({ name }: Rule, route: KubeObject): string | undefined {
  if (name === undefined || isAllowed(route, 'named-rules')) return undefined;
  return `it needs a copy of the rule named ${name}, which would escape any policy attached to that name. If there is none, ${remedyByAllowing('named-rules')}`;
}

export function narrowRule(rule: Rule, match: Match, context: NarrowingContext<Rule>): Narrowed<Rule> {
  const { route } = context;
  const isGrpc = route.kind === GRPC_ROUTES.kind;
  if (isGrpc && pathPrefixOf(match) !== undefined)
    return { rules: [], omission: 'a GRPCRoute cannot match a path prefix' };
  const before = matchesOf(rule);
  const results = before.map((entry) => (isGrpc ? narrowGrpc(entry, match) : narrowHttp(entry, match, context)));
  const matches = results.filter((result): result is RouteMatch => !isFailure(result));
  // The API allows a prefix rewrite only on a rule with one match.
  const filters = listOf(rule.filters).map((filter) => withRewriteFor(filter, before[0], matches[0]));
  // Rule names must be unique, and older CRDs drop them, so a copy has none.
  const added = withField(withField({ ...rule, matches }, 'filters', filters), 'name', undefined);
  const isRewrittenPerBackend = listOf(rule.backendRefs).some((backend) =>
    listOf(backend.filters).some((filter) => withRewriteFor(filter, before[0], matches[0]) !== filter),
  );
  if (isRewrittenPerBackend) return { rules: [], omission: 'one of its backends rewrites the path prefix' };
  const omission = omissionAmong(results);
  return matches.length > 0
    ? { rules: [added], omission, refusal: refusalByName(rule, route) }
    : { rules: [], omission };
}
