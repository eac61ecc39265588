/** Divides each group's share of a destination list between versions, in whole numbers, leaving other shares as they are. */
import type { Relayed } from '../../model/record.ts';
import { aboveZero, apportion, sameShares, sum, type Weights, weightOf } from '../../model/weights.ts';
import { RewriteError } from '../provider.ts';
import { type Entry, type Group, type RouteJob, ratiosOf, versionOf, weightOfAll } from './entries.ts';

/** One of the destinations that replace a group. */
export interface Part<Destination> {
  destination: Destination;
  ratio: number;
}

export interface Division<Destination> {
  group: Group<Destination>;
  parts: Part<Destination>[];
  /** Set where the only part is a companion. */
  relayed?: Relayed<Destination>;
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}

function isUsersOwn({ reach }: Entry<unknown>): boolean {
  return reach?.to === 'version' && reach.usersOwn;
}

export function destinationFor<Rule, D>({ dialect }: RouteJob<Rule, D>, group: Group<D>, version: string): D {
  const member = group.members.find((entry) => versionOf(entry) === version);
  if (member && isUsersOwn(member)) return member.destination;
  return dialect.pointAt((member ?? (group.members[0] as Entry<D>)).destination, group.routing, version);
}

/** The group's own order for the versions that it names; new ones follow. */
export function divide<Rule, D>(
  job: RouteJob<Rule, D>,
  group: Group<D>,
  weights: Weights,
  finish: (destination: D, version: string) => D = (destination) => destination,
): Division<D> {
  const place = (version: string): number => {
    const index = group.members.findIndex((entry) => versionOf(entry) === version);
    return index < 0 ? group.members.length : index;
  };
  const parts = aboveZero(weights)
    .toSorted((a, b) => place(a.version) - place(b.version))
    .map(({ version, weight }) => ({
      destination: finish(destinationFor(job, group, version), version),
      ratio: weight,
    }));
  if (parts.length === 0) throw new RewriteError(`its record gives no version of ${group.routing.service} any weight`);
  return { group, parts };
}

/**
 * A released split keeps the user's own destinations, at the present weights. The share of versions that they have
 * no destination for goes to the plain Service. Undefined where the list is right as the user wrote it.
 */
export function handBack<Rule, D>({ dialect }: RouteJob<Rule, D>, group: Group<D>): Division<D> | undefined {
  const { routing, members, isPlain } = group;
  if (isPlain || (members.every(isUsersOwn) && sameShares(ratiosOf(members), routing.weights))) return undefined;
  const own = members.filter(
    (entry, index) =>
      isUsersOwn(entry) &&
      !members.slice(0, index).some((other) => isUsersOwn(other) && versionOf(other) === versionOf(entry)),
  );
  const parts = own.map((entry) => ({
    destination: entry.destination,
    ratio: weightOf(routing.weights, versionOf(entry) ?? ''),
  }));
  const rest = sum(routing.weights.map(({ weight }) => weight)) - sum(parts.map(({ ratio }) => ratio));
  const plain = dialect.pointAt((members[0] as Entry<D>).destination, routing, undefined);
  return { group, parts: rest > 0 ? [...parts, { destination: plain, ratio: rest }] : parts };
}

/** The least factor for the whole list that makes every part's weight a whole number. */
function scaleFor(divisions: Division<unknown>[]): number {
  let scale = 1;
  for (const { group, parts } of divisions) {
    const total = sum(parts.map(({ ratio }) => ratio));
    for (const { ratio } of parts) {
      const needed = total / greatestCommonDivisor(total, weightOfAll(group.members) * ratio);
      scale = (scale * needed) / greatestCommonDivisor(scale, needed);
    }
  }
  return scale;
}

/** Shares are exact unless that needs a weight above the API's limit; then they are as near as the limit allows. */
function withinLimit(weights: number[], limit: number): number[] {
  if (sum(weights) <= limit) return weights;
  const divisor = weights.reduce(greatestCommonDivisor);
  const reduced = weights.map((weight) => weight / divisor);
  return Math.max(...reduced) <= limit ? reduced : apportion(reduced, limit);
}

export function expand<Rule, D>(
  { dialect }: RouteJob<Rule, D>,
  entries: Entry<D>[],
  divisions: Division<D>[],
): { list: D[]; scale: number } {
  const [first] = divisions;
  const isWholeList = divisions.length === 1 && first?.group.members.length === entries.length;
  const scale = isWholeList ? 1 : scaleFor(divisions);
  const shares = entries.flatMap((entry): { destination: D; weight: number; unchangedAt?: number }[] => {
    const division = divisions.find(({ group }) => group.members.includes(entry));
    if (!division) return [{ destination: entry.destination, weight: entry.weight * scale, unchangedAt: entry.weight }];
    if (division.group.members[0] !== entry) return [];
    const total = sum(division.parts.map(({ ratio }) => ratio));
    const share = isWholeList ? total : weightOfAll(division.group.members) * scale;
    return division.parts.map(({ destination, ratio }) => ({
      destination,
      weight: Math.round((share * ratio) / total),
    }));
  });
  const most = dialect.limits.destinations ?? Infinity;
  if (shares.length > most) {
    throw new RewriteError(
      `one rule would need ${shares.length} destinations, and its API allows ${most}. Give fewer versions weight, or divide the rule`,
    );
  }
  const exact = shares.map(({ weight }) => weight);
  const weights = withinLimit(exact, dialect.limits.weight);
  const list = shares.map(({ destination, unchangedAt }, index) =>
    weights[index] === unchangedAt ? destination : dialect.withWeight(destination, weights[index]),
  );
  return { list, scale };
}
