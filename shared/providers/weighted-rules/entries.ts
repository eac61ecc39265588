/** A destination list, sorted by what each destination reaches. */
import type { KubeObject } from '../../kube/objects.ts';
import type { Routing } from '../../model/record.ts';
import { combined, sum, type Weights } from '../../model/weights.ts';
import type { Dialect, Reach } from './dialect.ts';

/** One route being read or rewritten for the Services in its record. */
export interface RouteJob<Rule, Destination> {
  dialect: Dialect<Rule, Destination>;
  route: KubeObject;
  routings: Routing[];
}

export interface Entry<Destination> {
  destination: Destination;
  weight: number;
  routing?: Routing;
  reach?: Reach;
}

/** Destinations whose joint share we divide: one that names the plain Service, or the versions of a split. */
export interface Group<Destination> {
  routing: Routing;
  members: Entry<Destination>[];
  isPlain: boolean;
}

export function entriesOf<Rule, Destination>(
  job: RouteJob<Rule, Destination>,
  list: Destination[],
): Entry<Destination>[] {
  return list.map((destination) => {
    const weight = job.dialect.weightOf(destination, list.length === 1);
    for (const routing of job.routings) {
      const reach = job.dialect.reach(destination, routing, job.route);
      if (reach) return { destination, weight, routing, reach };
    }
    return { destination, weight };
  });
}

export function versionOf({ reach }: Entry<unknown>): string | undefined {
  return reach?.to === 'version' ? reach.version : undefined;
}

export function reaching<D>(entries: Entry<D>[], routing: Routing, to: Reach['to']): Entry<D>[] {
  return entries.filter((entry) => entry.routing === routing && entry.reach?.to === to);
}

/** One weight for each version that the entries name, zeros included. */
export function ratiosOf(entries: Entry<unknown>[]): Weights {
  return combined(
    entries.flatMap((entry) => {
      const version = versionOf(entry);
      return version === undefined ? [] : [{ version, weight: entry.weight }];
    }),
  );
}

export function weightOfAll(entries: Entry<unknown>[]): number {
  return sum(entries.map(({ weight }) => weight));
}

/** A lone version is the user's pin unless its Service is in `claimed`. What has no share is left alone. */
export function groupsOf<D>(entries: Entry<D>[], routings: Routing[], claimed: ReadonlySet<Routing>): Group<D>[] {
  return routings
    .flatMap((routing) => {
      const plain = reaching(entries, routing, 'plain').map((entry) => ({ routing, members: [entry], isPlain: true }));
      const members = reaching(entries, routing, 'version');
      const isSplit = ratiosOf(members).length > 1 || claimed.has(routing);
      return isSplit ? [...plain, { routing, members, isPlain: false }] : plain;
    })
    .filter(({ members }) => weightOfAll(members) > 0);
}
