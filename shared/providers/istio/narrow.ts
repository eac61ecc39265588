/** Adds our conditions to a VirtualService rule. */
import { syntaxFault } from '../../model/patterns.ts';
import { escapeRegex, headerConditions, pathPrefixOf } from '../../model/rules.ts';
import type { Condition, Match } from '../../model/split.ts';
import { type Narrowed, type NarrowingContext, withField } from '../weighted-rules/dialect.ts';
import {
  bothOf,
  type Failure,
  isFailure,
  omissionAmong,
  type TextMatch,
  textMatchOf,
  worstOf,
} from '../weighted-rules/text-match.ts';
import { coversWithinEffort } from '../weighted-rules/effort.ts';
import { capturesFrom } from '../weighted-rules/refusals.ts';
import {
  entriesOf,
  gatewaysOf,
  isCatchAll,
  isDelegate,
  MESH,
  type RequestMatch,
  type Rule,
  type VirtualService,
} from './shapes.ts';

/** istiod refuses a longer one. */
const LONGEST_REGEX_BYTES = 1024;

type Conditions = Record<string, TextMatch>;

function withConditions(theirs: Conditions | undefined, ours: Condition[]): Conditions | Failure {
  const merged = new Map<string, TextMatch | Failure>(Object.entries(theirs ?? {}));
  const existing = new Map(Object.entries(theirs ?? {}));
  for (const condition of ours)
    merged.set(condition.name, bothOf(existing.get(condition.name), textMatchOf(condition)));
  return worstOf([...merged.values()]) ?? (Object.fromEntries(merged) as Conditions);
}

/** Envoy's name for the path with its query. */
export const PATH_HEADER = ':path';

function narrowEntry(
  entry: RequestMatch,
  match: Match,
  path: TextMatch | Condition | undefined,
): RequestMatch | Failure {
  const [uri, inHeader] = path && 'name' in path ? [undefined, [path]] : [path, []];
  const fields = {
    uri: uri ? bothOf(entry.uri, uri) : entry.uri,
    method: match.method ? bothOf(entry.method, { exact: match.method }) : entry.method,
    headers: withConditions(entry.headers, [...headerConditions(match), ...inHeader]),
    queryParams: withConditions(entry.queryParams, match.query ?? []),
  };
  const failure = worstOf(Object.values(fields));
  if (failure) return failure;
  const merged = { ...entry, ...fields } as RequestMatch;
  return (['uri', 'method', 'headers', 'queryParams'] as const).reduce(
    (result, field) => withField(result, field, result[field]),
    merged,
  );
}

/** A rewrite replaces the prefix that matched. A longer match must put back the part that it newly takes. */
function rewriteFor(rule: Rule, before: RequestMatch, after: RequestMatch): Rule['rewrite'] {
  const { rewrite } = rule;
  const matchedPrefix = before.uri ? before.uri.prefix : '/';
  if (rewrite?.uri === undefined || after.uri === before.uri || matchedPrefix === undefined) return rewrite;
  return { ...rewrite, uri: rewrite.uri + (after.uri?.exact ?? after.uri?.prefix ?? '').slice(matchedPrefix.length) };
}

/**
 * Istio's prefix is one of characters, not of segments, so it takes two entries to say what we mean. The entry's own
 * path stays as it is where it is a pattern or ignores case, and in a delegate, whose root may match or rewrite it.
 */
function pathsFor(
  entry: RequestMatch,
  prefix: string | undefined,
  route: VirtualService,
): (TextMatch | Condition | undefined)[] {
  if (prefix === undefined) return [undefined];
  const isPattern = entry.uri?.regex !== undefined && entry.uri.regex !== '.*';
  if (!isPattern && !entry.ignoreUriCase && !isDelegate(route)) return [{ exact: prefix }, { prefix: `${prefix}/` }];
  return [{ name: PATH_HEADER, regex: `${escapeRegex(prefix)}(?:[/?].*)?` }];
}

/** What `PATH_HEADER` is for just the requests that the entry matches. Undefined if their path does not decide that. */
function pathPatternOf(entry: RequestMatch & { name?: string }): string | undefined {
  const { uri, ignoreUriCase, name: _name, ...others } = entry;
  if (!uri || isCatchAll(entry) || Object.keys(others).length > 0) return undefined;
  const anyQuery = '(?:\\?.*)?';
  if (uri.regex === undefined) {
    const text = escapeRegex(uri.exact ?? uri.prefix ?? '');
    return `${ignoreUriCase ? `(?i:${text})` : text}${uri.exact === undefined ? '.*' : anyQuery}`;
  }
  const regex = uri.regex.replace(/(?<!\\)\$$/, '');
  const isSound = !/\$|\\[zQ]/.test(regex) && coversWithinEffort(regex, '') !== undefined && !syntaxFault(regex);
  return isSound ? `(?:${regex})${anyQuery}` : undefined;
}

/** The copy of a catch-all entry, less the other routes' paths; see rivals.ts. A string says why that cannot be said. */
function withoutRivals(entry: RequestMatch, { route, rivals }: NarrowingContext<Rule>): RequestMatch[] | string {
  const near = rivals.flatMap(({ rule, ...rival }) =>
    entriesOf(rule)
      .filter(({ uri, ignoreUriCase }) => ignoreUriCase || !entry.uri || bothOf(uri, entry.uri) !== 'never')
      .map((theirs) => ({ ...rival, pattern: rival.isPartial ? undefined : pathPatternOf(theirs) })),
  );
  if (near.length === 0) return [entry];
  const regex = [...new Set(near.map(({ pattern }) => pattern))].join('|');
  const unsaid = Buffer.byteLength(regex) > LONGEST_REGEX_BYTES ? near[0] : near.find(({ pattern }) => !pattern);
  if (unsaid) return capturesFrom(unsaid.route);
  // Sidecars never join routes.
  const hasSidecars =
    !isDelegate(route as VirtualService) && (entry.gateways ?? gatewaysOf(route as VirtualService)).includes(MESH);
  return [
    { ...entry, withoutHeaders: { [PATH_HEADER]: { regex } } },
    ...(hasSidecars ? [{ ...entry, gateways: [MESH] }] : []),
  ];
}

export function narrowRule(rule: Rule, match: Match, context: NarrowingContext<Rule>): Narrowed<Rule> {
  if (headerConditions(match).some(({ regex = '' }) => Buffer.byteLength(regex) > LONGEST_REGEX_BYTES)) {
    return { rules: [], omission: `its pattern is longer than Istio's ${LONGEST_REGEX_BYTES} bytes` };
  }
  const results = entriesOf(rule).flatMap((before) =>
    pathsFor(before, pathPrefixOf(match), context.route as VirtualService).map((path) => ({
      before,
      after: narrowEntry(before, match, path),
    })),
  );
  const byRewrite = new Map<string | undefined, Rule>();
  for (const { before, after } of results) {
    if (isFailure(after)) continue;
    const rewrite = rewriteFor(rule, before, after);
    const { match: matches = [] } = byRewrite.get(rewrite?.uri) ?? {};
    const entries = isCatchAll(before) ? withoutRivals(after, context) : [after];
    if (typeof entries === 'string') return { rules: [], refusal: entries };
    matches.push(...entries);
    // An EnvoyFilter may be attached to the rule by its name, and must cover the copy too.
    const added = { ...rule, name: rule.name ?? `trafficsplit-${context.label}`, match: matches };
    byRewrite.set(rewrite?.uri, rewrite ? { ...added, rewrite } : added);
  }
  return { rules: [...byRewrite.values()], omission: omissionAmong(results.map(({ after }) => after)) };
}
