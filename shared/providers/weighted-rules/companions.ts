/** Hands a division to a companion, and reads a list that names companions as the user's own again. */
import type { Relayed, Slot } from '../../model/record.ts';
import { apportion } from '../../model/weights.ts';
import type { CompanionRequest } from './dialect.ts';
import type { RouteJob } from './entries.ts';
import { type Division, destinationFor } from './expand.ts';

export function requestFor<Rule, D>(
  job: RouteJob<Rule, D>,
  { group, parts }: Division<D>,
  only?: string,
): CompanionRequest<D> {
  const { routing, isPlain } = group;
  return {
    route: job.route,
    routing,
    members: group.members.map(({ destination }) => destination),
    isPlain,
    only,
    parts: parts.map(({ destination, ratio }) => job.dialect.withWeight(destination, ratio)),
    mirror: routing.mirror && destinationFor(job, group, routing.mirror.version),
  };
}

export function throughCompanion<Rule, D>(job: RouteJob<Rule, D>, division: Division<D>, only?: string): Division<D> {
  if (!job.dialect.companions) return division;
  const request = requestFor(job, division, only);
  const companion = job.dialect.companions.standIn(request);
  if (!companion) return division;
  const relayed = { relay: companion, members: request.members };
  return { ...division, parts: [{ destination: companion, ratio: 1 }], relayed };
}

/** `slots` come in order of trust: the user may have copied a companion from one rule into another. */
export function withoutCompanions<Rule, D>(job: RouteJob<Rule, D>, list: D[], slots: Slot[]): D[] {
  const { dialect } = job;
  if (!dialect.companions) return list;
  const known = slots.flatMap(({ relayed = [] }) => relayed as Relayed<D>[]);
  return list.flatMap((destination) => {
    const members = dialect.companions?.membersOf(destination, known, job);
    if (!members || list.length === 1) return members ?? [destination];
    const ratios = members.map((member) => dialect.weightOf(member, members.length === 1));
    const shares = apportion(ratios, dialect.weightOf(destination, false));
    return members.map((member, index) =>
      dialect.weightOf(member, false) === shares[index] ? member : dialect.withWeight(member, shares[index]),
    );
  });
}
