/** Leaves a rule or stickiness out of a route where it would do harm, and keeps the rest. */
import { type Routing, serviceIdOf } from '../../model/record.ts';
import type { Rewritten } from '../provider.ts';

/** One of a routing's rules, or its stickiness, as messages name it. */
export interface Part {
  routing: Routing;
  part: string;
}

export class Refusal extends Error {
  readonly refused: Part;

  constructor(refused: Part, cause: string) {
    super(cause);
    this.refused = refused;
  }
}

/** `rewrite` does without the parts that it is given, and throws a `Refusal` for the first other that it cannot have. */
export function withoutHarm(rewrite: (refused: Part[]) => Rewritten, refusals: Refusal[] = []): Rewritten {
  try {
    const rewritten = rewrite(refusals.map(({ refused }) => refused));
    const omissions = refusals.map(({ refused: { routing, part }, message }) => ({
      service: serviceIdOf(routing),
      message: `${part} is left out: ${message}`,
      finding: { severity: 'Degraded', reason: 'Unsupported' } as const,
    }));
    return { ...rewritten, omissions: [...rewritten.omissions, ...omissions] };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return withoutHarm(rewrite, [...refusals, error]);
  }
}

export function capturesFrom(route: string | undefined): string {
  return route === undefined
    ? "it would take requests from another of the route's rules. Give the two rules paths that do not overlap"
    : `it would take requests from ${route}, which shares a host. Put the rules of both in one route`;
}
