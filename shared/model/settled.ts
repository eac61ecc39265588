/** Settled weights override spec.weights after a ramp or a relabel, since the controller never writes the spec. */
import { fingerprint } from './json.ts';
import type { Decisions, Settled, Split, SplitSpec } from './split.ts';
import { aboveZero, combined, type Weights } from './weights.ts';

function basisOf(spec: SplitSpec): string {
  return fingerprint([combined(aboveZero(spec.weights ?? [])), spec.epoch ?? 0]);
}

export function settle(spec: SplitSpec, weights: Weights): Settled {
  return { weights, basis: basisOf(spec) };
}

/** Undefined once the spec has been given other weights, or has lost the finished ramp that they came from. */
export function settledInForce(spec: SplitSpec, { settled }: Decisions = {}): Settled | undefined {
  return settled?.basis === basisOf(spec) && !(settled.untilRampRemoved && !spec.ramp) ? settled : undefined;
}

/** The weights that a partial `set` or a new ramp starts from. Undefined while none have been chosen. */
export function settledWeights(spec: SplitSpec, decisions?: Decisions): Weights | undefined {
  return settledInForce(spec, decisions)?.weights ?? spec.weights;
}

/** The spec that puts `weights` in force, even where it lists them already and the settled ones have moved on. */
export function specWithWeights({ spec, status }: Split, weights: Weights): SplitSpec {
  const next = { ...spec, weights };
  return settledInForce(next, status) ? { ...next, epoch: (spec.epoch ?? 0) + 1 } : next;
}
