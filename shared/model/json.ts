/** Comparing, fingerprinting and diffing JSON values. Key order and `undefined` properties never matter. */
import { hash } from 'node:crypto';

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => sameJson(item, b[index]));
  }
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  for (const key in a) if (!sameJson(a[key], own(b, key))) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

function own(object: JsonObject, key: string): unknown {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isJsonObject(value)) return JSON.stringify(value) ?? 'null';
  const members = Object.keys(value)
    .filter((key) => value[key] !== undefined)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`);
  return `{${members.join(',')}}`;
}

/** Stored in clusters, in names and records: the algorithm cannot change without a migration. */
export function fingerprint(value: unknown, length = 12): string {
  return hash('sha256', canonicalJson(value)).slice(0, length);
}

/** The RFC 7386 merge patch that turns `before` into `after`. */
export function mergePatch(before: object, after: object): JsonObject {
  const [from, to] = [before as JsonObject, after as JsonObject];
  const changes = [...new Set([...Object.keys(from), ...Object.keys(to)])]
    .map((key) => ({ key, old: own(from, key), next: own(to, key) }))
    .filter(({ old, next }) => !sameJson(old, next))
    .map(({ key, old, next }) => {
      // A map that loses its last key is emptied key by key: the stored one may hold keys that `before` was trimmed of.
      const isMetadataMap = key === 'labels' || key === 'annotations';
      const target = next ?? (isMetadataMap ? {} : null);
      return [key, isJsonObject(old) && isJsonObject(target) ? mergePatch(old, target) : target];
    });
  return Object.fromEntries(changes);
}

/** Undefined for text that is absent or not JSON. */
export function parseJson(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function uniqueBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[] {
  const seen = new Set<unknown>();
  return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)));
}

/** The newest items, at the end of the list, that fit both limits. The very last always stays. */
export function newestWithin<T>(items: readonly T[], limits: { count: number; bytes: number }): T[] {
  const kept = items.slice(-limits.count);
  while (kept.length > 1 && Buffer.byteLength(JSON.stringify(kept)) > limits.bytes) kept.shift();
  return kept;
}

/** A list as it is stored: an empty one is left out. */
export function orNothing<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}
