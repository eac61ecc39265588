/**
 * Takes a script's changes back out of a target that someone has changed since. Three values meet at each place: the
 * user's `original`, what was `written` from it, and what is there `now`. That may be a new original, our output with an
 * edit, or an apply merged over our output, which replaces lists but keeps the keys that we added to maps.
 */
import { canonicalJson, isJsonObject, type JsonObject, sameJson } from '../../model/json.ts';
import { leavesOf } from './mentions.ts';

export interface Vocabulary {
  /** The value names a version's Service. */
  isOurs: (value: unknown) => boolean;
  isPlain: (value: unknown) => boolean;
}

/** The share of their facts that an item that we added and an edit of it have in common, at least. */
const RESEMBLANCE = 0.5;

function mentionsOurs(value: unknown, words: Vocabulary): boolean {
  return leavesOf(value).some((leaf) => words.isOurs(leaf.value));
}

/** Without looking into lists: this tells a destination from a rule that has destinations. */
function namesDirectly(value: unknown, test: (value: unknown) => boolean): boolean {
  return isJsonObject(value) ? Object.values(value).some((member) => namesDirectly(member, test)) : test(value);
}

function listItemsIn(value: unknown): string[] {
  if (Array.isArray(value)) return [...value.map(canonicalJson), ...value.flatMap(listItemsIn)];
  return isJsonObject(value) ? Object.values(value).flatMap(listItemsIn) : [];
}

/** False for a list that an apply has replaced. Without Services to go by, an item that only we wrote tells. */
function holdsOurWork(original: unknown, written: unknown, now: unknown, words: Vocabulary): boolean {
  if (mentionsOurs(written, words)) return mentionsOurs(now, words);
  const [users, ours] = [new Set(listItemsIn(original)), new Set(listItemsIn(written))];
  return listItemsIn(now).some((item) => ours.has(item) && !users.has(item));
}

interface Likeness {
  item: number;
  candidate: number;
  score: number;
}

/** The pairs that have anything in common, most alike first. */
function likenesses(items: unknown[], candidates: unknown[]): Likeness[] {
  const factsOf = (item: unknown): Set<string> =>
    new Set(leavesOf(item).map(({ keys, value }) => JSON.stringify([keys, value])));
  const theirs = candidates.map((candidate) => ({ facts: factsOf(candidate), text: canonicalJson(candidate) }));
  const pairs = items.flatMap((value, item) => {
    const [own, text] = [[...factsOf(value)], canonicalJson(value)];
    return theirs.map((other, candidate) => {
      const shared = own.filter((fact) => other.facts.has(fact)).length;
      return { item, candidate, score: text === other.text ? 2 : shared / (own.length + other.facts.size - shared) };
    });
  });
  const distance = ({ item, candidate }: Likeness): number => Math.abs(item - candidate);
  return pairs.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score || distance(a) - distance(b));
}

function oneToOne(pairs: Likeness[]): Map<number, number> {
  const [matches, taken] = [new Map<number, number>(), new Set<number>()];
  for (const { item, candidate } of pairs) {
    if (matches.has(item) || taken.has(candidate)) continue;
    matches.set(item, candidate);
    taken.add(candidate);
  }
  return matches;
}

/** For each written item, the original one that it came from. Several destinations can come from one. */
function originsOf(original: unknown[], written: unknown[], words: Vocabulary): Map<number, number> {
  const isService = (value: unknown): boolean => words.isOurs(value) || words.isPlain(value);
  // A rule is known by what the script leaves alone, so its destinations are blanked out.
  const outline = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.some((item) => namesDirectly(item, isService)) ? true : value.map(outline);
    if (!isJsonObject(value)) return isService(value) || value;
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, outline(member)]));
  };
  const pairs = likenesses(written.map(outline), original.map(outline)).filter(
    ({ item, candidate }) => namesDirectly(written[item], isService) === namesDirectly(original[candidate], isService),
  );
  const origins = oneToOne(pairs);
  for (const { item, candidate } of pairs) {
    if (!origins.has(item) && namesDirectly(written[item], words.isOurs)) origins.set(item, candidate);
  }
  return origins;
}

/** Each item that is there now beside the written ones that it may be, or be an edit of. */
function pairsOf(written: unknown[], now: unknown[], origins: Map<number, number>, words: Vocabulary): Likeness[] {
  return likenesses(now, written).filter(({ item, candidate, score }) => {
    if (mentionsOurs(now[item], words)) return true;
    // An item of the user's must never pass for one that we added, which is dropped.
    if (mentionsOurs(written[candidate], words)) return false;
    return origins.has(candidate) || score >= RESEMBLANCE;
  });
}

/** Puts the items that the script dropped back in their places. */
function withDropped(
  list: unknown[],
  original: unknown[],
  isKept: (item: unknown, index: number) => boolean,
): unknown[] {
  return original.reduce<unknown[]>(
    (result, item, index) =>
      isKept(item, index) || result.some((other) => sameJson(other, item)) ? result : result.toSpliced(index, 0, item),
    list,
  );
}

function unapplyList(original: unknown[], written: unknown[], now: unknown[], words: Vocabulary): unknown[] {
  const origins = originsOf(original, written, words);
  const isDestination = (item: unknown): boolean => namesDirectly(item, words.isOurs);
  const pairs = pairsOf(written, now, origins, words);
  const sources = oneToOne(pairs);
  const listsPlainAgain = now.some((item, index) => !sources.has(index) && namesDirectly(item, words.isPlain));

  const result: unknown[] = [];
  const places = new Map<number, number>();
  const put = (restored: unknown, origin: number, isCopy: boolean): void => {
    const place = isCopy ? undefined : places.get(origin);
    if (place === undefined) places.set(origin, result.push(restored) - 1);
    else if (sameJson(result[place], original[origin])) result[place] = restored;
  };
  now.forEach((item, index) => {
    const isCopy = !sources.has(index) && mentionsOurs(item, words) && !isDestination(item);
    const source = isCopy ? pairs.find((pair) => pair.item === index)?.candidate : sources.get(index);
    if (source === undefined) return void result.push(item);
    const origin = origins.get(source);
    // A server-side apply merges a keyed list, so the user's destination can arrive beside ours.
    if (origin === undefined || (listsPlainAgain && isDestination(item))) return;
    put(unapplyAt(original[origin], written[source], item, words, true), origin, isCopy);
  });

  const kept = new Set(origins.values());
  return withDropped(
    result,
    original,
    (item, index) => kept.has(index) || (listsPlainAgain && namesDirectly(item, words.isPlain)),
  );
}

function unapplyMap(maps: [JsonObject, JsonObject, JsonObject], words: Vocabulary, isInOurList: boolean): JsonObject {
  const isHandEdit = isInOurList || Object.values(maps[2]).some(words.isOurs);
  const members = [...new Set(maps.flatMap(Object.keys))].map((key) => {
    const [original, written, now] = maps.map((map) => (Object.hasOwn(map, key) ? map[key] : undefined));
    // A number that the script wrote is a weight, and weights are the Split's to decide.
    const isWeight = typeof written === 'number' && written !== original;
    return [key, isHandEdit && isWeight ? original : unapplyAt(original, written, now, words, isInOurList)] as const;
  });
  return Object.fromEntries(members.filter(([, value]) => value !== undefined));
}

function unapplyAt(
  original: unknown,
  written: unknown,
  now: unknown,
  words: Vocabulary,
  isInOurList: boolean,
): unknown {
  if (sameJson(now, written) || sameJson(now, original)) return original;
  if (sameJson(original, written)) return now;
  if (isJsonObject(written) && isJsonObject(now)) {
    if (isJsonObject(original)) return unapplyMap([original, written, now], words, isInOurList);
    const rest = unapplyMap([{}, written, now], words, isInOurList);
    return Object.keys(rest).length > 0 ? rest : original;
  }
  const isOurList = Array.isArray(written) && Array.isArray(now) && holdsOurWork(original, written, now, words);
  return isOurList ? restoredList(original, written, now, words) : now;
}

/** A list that the script made from nothing goes again, unless the user has added to it. */
function restoredList(original: unknown, written: unknown[], now: unknown[], words: Vocabulary): unknown {
  const rest = unapplyList(Array.isArray(original) ? original : [], written, now, words);
  return rest.length > 0 || Array.isArray(original) ? rest : original;
}

/** The original with the user's changes since `written`. The caller must check it for anything of ours that is left. */
export function unapply<T>(original: T, written: T, now: T, words: Vocabulary): T {
  return unapplyAt(original, written, now, words, false) as T;
}
