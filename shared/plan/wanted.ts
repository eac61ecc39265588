/** The weights that are wanted now: the spec's, unless something since has moved on from them. */
import { settle, settledInForce } from '../model/settled.ts';
import type { Decisions, HistoryEntry, SplitSpec, VersionStatus } from '../model/split.ts';
import type { Weights } from '../model/weights.ts';
import { handoversOf, inherit, relabelsOf } from './relabel.ts';
import type { Version } from './versions.ts';

/** Something that the controller decided, for the history. */
export type Note = Omit<HistoryEntry, 'revision' | 'time'>;

export interface WantedInput {
  spec: SplitSpec;
  decisions: Decisions;
  versions: Version[];
  /** From the stored status. */
  previous: VersionStatus[];
  /** For a spec without weights. */
  fallback: Weights | undefined;
}

export interface Wanted {
  /** Undefined until someone chooses. */
  weights: Weights | undefined;
  /** What the spec asked for, before this plan's notes. */
  asked: Weights | undefined;
  decisions: Decisions;
  notes: Note[];
  wakeAt?: number;
}

/** Every field, set or not, so that spreading the result over a status also clears what has lapsed. */
export function decisionsOf({ settled, handovers, ramp }: Decisions = {}): Decisions {
  return { settled, handovers, ramp };
}

export function wantedOf({ spec, decisions, versions, previous, fallback }: WantedInput): Wanted {
  const settled = settledInForce(spec, decisions);
  const asked = settled?.weights ?? spec.weights ?? fallback;
  if (!asked) return { weights: undefined, asked, decisions: decisionsOf({ ramp: decisions.ramp }), notes: [] };

  const relabels = relabelsOf(asked, versions, previous);
  const weights = relabels.length > 0 ? inherit(asked, relabels) : asked;
  const handovers = handoversOf(decisions.handovers ?? [], relabels, asked, versions);
  return {
    weights,
    asked,
    decisions: {
      settled: weights === spec.weights ? undefined : settle(spec, weights),
      handovers: handovers.length > 0 ? handovers : undefined,
      ramp: decisions.ramp,
    },
    notes: relabels.map(({ deployment, from, to }) => ({
      type: 'relabel',
      summary: `Deployment ${deployment} was relabelled, so ${to} inherits the share of ${from}`,
      before: asked,
      after: weights,
    })),
  };
}
