/** The weights that are wanted now: the spec's, unless something since has moved on from them. */
import { settleTimeMs } from '../model/settings.ts';
import { settle, settledInForce } from '../model/settled.ts';
import type { Decisions, HistoryEntry, Split } from '../model/split.ts';
import { type Weights, weightOf } from '../model/weights.ts';
import { handoversOf } from './handover.ts';
import { inherit, relabelsOf } from './relabel.ts';
import { currentWeights, type Situation } from './situation.ts';
import { earliest } from './snapshot.ts';

/** Something that the controller decided, for the history. */
export type Note = Omit<HistoryEntry, 'revision' | 'time'>;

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

/** `fallback` is for a spec without weights. */
export function wantedOf(
  situation: Situation,
  split: Split,
  decisions: Decisions,
  fallback: Weights | undefined,
): Wanted {
  const { versions, scene } = situation;
  const { spec, status: { versions: previous = [] } = {} } = split;
  const settled = settledInForce(spec, decisions);
  const asked = settled?.weights ?? spec.weights ?? fallback;
  if (!asked) return { weights: undefined, asked, decisions: decisionsOf({ ramp: decisions.ramp }), notes: [] };

  const relabels = relabelsOf(asked, versions, previous);
  const weights = relabels.length > 0 ? inherit(asked, relabels) : asked;
  // One commit may change the label and the weights together. Then only the routes still name the old label.
  const current = currentWeights(situation, split) ?? [];
  const inRoutes = relabelsOf(current, versions, previous).filter(({ to }) => weightOf(weights, to) > 0);
  const { handovers, ends } = handoversOf(situation, {
    earlier: decisions.handovers ?? [],
    begun: [
      ...relabels.map((relabel) => ({ relabel, weights: asked })),
      ...inRoutes.map((relabel) => ({ relabel, weights: current })),
    ],
    weights,
    current,
    // A bridge fails no request, so it outwaits a slow mesh, unless someone has asked for the new label and is waiting.
    waitMs: weights === spec.weights ? settleTimeMs(scene.settings) : scene.settings.drainTimeMs / 2,
  });
  return {
    weights,
    asked,
    decisions: {
      settled: weights === spec.weights ? undefined : settle(spec, weights),
      handovers: handovers.length > 0 ? handovers : undefined,
      ramp: decisions.ramp,
    },
    wakeAt: earliest(ends),
    notes: relabels.map(({ deployment, from, to }) => ({
      type: 'relabel',
      summary: `Deployment ${deployment} was relabelled, so ${to} inherits the share of ${from}`,
      before: asked,
      after: weights,
    })),
  };
}
