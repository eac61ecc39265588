/** How the requests of two matches relate. Where that cannot be told, they overlap, and neither contains the other. */
import { sameJson } from '../../model/json.ts';
import { isUnderPrefix } from '../../model/rules.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import type { NamedValue, RouteMatch, Rule } from './shapes.ts';

export const EVERY_PATH = { type: 'PathPrefix', value: '/' };

export function matchesOf(rule: Rule): RouteMatch[] {
  return listOf(rule.matches).length > 0 ? listOf(rule.matches) : [{}];
}

export function pathOf({ path }: RouteMatch): typeof EVERY_PATH {
  return { type: path?.type ?? EVERY_PATH.type, value: String(path?.value ?? EVERY_PATH.value) };
}

export function isPattern({ type }: { type?: string }): boolean {
  return type === 'RegularExpression';
}

function containsPath(outer: RouteMatch, inner: RouteMatch): boolean {
  const [wide, narrow] = [pathOf(outer), pathOf(inner)];
  if (sameJson(wide, narrow) || sameJson(wide, EVERY_PATH)) return true;
  return wide.type === 'PathPrefix' && !isPattern(narrow) && isUnderPrefix(narrow.value, wide.value);
}

/** Each header and query condition of `one`, with the condition that `other` has on the same name. */
function pairsOf(one: RouteMatch, other: RouteMatch): [NamedValue, NamedValue | undefined][] {
  const pairs = (field: 'headers' | 'queryParams', fold: (name: string) => string): ReturnType<typeof pairsOf> =>
    listOf(one[field]).map((own) => [own, listOf(other[field]).find(({ name }) => fold(name) === fold(own.name))]);
  return [...pairs('headers', (name) => String(name).toLowerCase()), ...pairs('queryParams', String)];
}

/** A GRPCRoute's `method` is an object, of which any part may be left open. */
function methodsDiffer({ method: one }: RouteMatch, { method: other }: RouteMatch): boolean {
  if (one === undefined || other === undefined) return false;
  if (typeof one === 'string' || typeof other === 'string') return one !== other;
  const differ = (part: 'service' | 'method'): boolean =>
    Boolean(one[part] && other[part] && one[part] !== other[part]);
  return !isPattern(one) && !isPattern(other) && (differ('service') || differ('method'));
}

export function overlap(one: RouteMatch, other: RouteMatch): boolean {
  const sharePaths =
    isPattern(pathOf(one)) || isPattern(pathOf(other)) || containsPath(one, other) || containsPath(other, one);
  const clash = ([own, theirs]: [NamedValue, NamedValue?]): boolean =>
    theirs !== undefined && !isPattern(own) && !isPattern(theirs) && own.value !== theirs.value;
  return sharePaths && !methodsDiffer(one, other) && !pairsOf(one, other).some(clash);
}

/** Whether `inner` is `outer`, or that with more conditions, as a copy of ours is. */
export function narrows(inner: RouteMatch, outer: RouteMatch): boolean {
  const isKept = ([own, theirs]: [NamedValue, NamedValue?]): boolean =>
    theirs !== undefined && (own.value === theirs.value || isPattern(own));
  const hasMethod = outer.method === undefined || sameJson(outer.method, inner.method);
  return containsPath(outer, inner) && hasMethod && pairsOf(outer, inner).every(isKept);
}
