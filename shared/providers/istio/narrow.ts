/** Adds our conditions to a VirtualService rule. */
import { headerConditions, pathPrefixOf } from '../../model/rules.ts';
import type { Condition, Match } from '../../model/split.ts';
import { listOf, type Narrowed, withField } from '../weighted-rules/dialect.ts';
import {
  bothOf,
  type Failure,
  isFailure,
  omissionAmong,
  type TextMatch,
  textMatchOf,
  worstOf,
} from '../weighted-rules/text-match.ts';
import type { RequestMatch, Rule } from './shapes.ts';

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

function narrowEntry(entry: RequestMatch, match: Match, path: TextMatch | undefined): RequestMatch | Failure {
  const fields = {
    uri: path ? bothOf(entry.uri, path) : entry.uri,
    method: match.method ? bothOf(entry.method, { exact: match.method }) : entry.method,
    headers: withConditions(entry.headers, headerConditions(match)),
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

export function narrowRule(rule: Rule, match: Match, label: string): Narrowed<Rule> {
  if (headerConditions(match).some(({ regex = '' }) => Buffer.byteLength(regex) > LONGEST_REGEX_BYTES)) {
    return { rules: [], omission: `its pattern is longer than Istio's ${LONGEST_REGEX_BYTES} bytes` };
  }
  const prefix = pathPrefixOf(match);
  // Istio's prefix is one of characters, not of segments, so it takes two entries to say what we mean.
  const paths = prefix === undefined ? [undefined] : [{ exact: prefix }, { prefix: `${prefix}/` }];
  const entries = listOf(rule.match).length > 0 ? listOf(rule.match) : [{}];
  const results = entries.flatMap((before) =>
    paths.map((path) => ({ before, after: narrowEntry(before, match, path) })),
  );
  const byRewrite = new Map<string | undefined, Rule>();
  for (const { before, after } of results) {
    if (isFailure(after)) continue;
    const rewrite = rewriteFor(rule, before, after);
    const matches = byRewrite.get(rewrite?.uri)?.match ?? [];
    matches.push(after);
    const added = { ...rule, name: `trafficsplit-${label}`, match: matches };
    byRewrite.set(rewrite?.uri, rewrite ? { ...added, rewrite } : added);
  }
  return { rules: [...byRewrite.values()], omission: omissionAmong(results.map(({ after }) => after)) };
}
