/** Hands a division to a relay, and reads a list that names relays as the user's own again. */
import type { Relayed, Slot } from '../../model/record.ts';
import { apportion } from '../../model/weights.ts';
import type { RelayRequest } from './dialect.ts';
import type { Job } from './entries.ts';
import { type Division, destinationFor } from './expand.ts';

export function requestFor<Rule, D>(job: Job<Rule, D>, { group, parts }: Division<D>, only?: string): RelayRequest<D> {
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

export function throughRelay<Rule, D>(job: Job<Rule, D>, division: Division<D>, only?: string): Division<D> {
  if (!job.dialect.relays) return division;
  const request = requestFor(job, division, only);
  const relay = job.dialect.relays.standIn(request);
  return relay
    ? { ...division, parts: [{ destination: relay, ratio: 1 }], relayed: { relay, members: request.members } }
    : division;
}

/** `slots` come in order of trust: the user may have copied a relay from one rule into another. */
export function withoutRelays<Rule, D>(job: Job<Rule, D>, list: D[], slots: Slot[]): D[] {
  const { dialect } = job;
  if (!dialect.relays) return list;
  const known = slots.flatMap(({ relayed = [] }) => relayed as Relayed<D>[]);
  return list.flatMap((destination) => {
    const members = dialect.relays?.membersOf(destination, known, job);
    if (!members || list.length === 1) return members ?? [destination];
    const ratios = members.map((member) => dialect.weightOf(member, members.length === 1));
    const shares = apportion(ratios, dialect.weightOf(destination, false));
    return members.map((member, index) =>
      dialect.weightOf(member, false) === shares[index] ? member : dialect.withWeight(member, shares[index]),
    );
  });
}
