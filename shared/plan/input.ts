/** What `plan` is given. What is in the cluster is kept apart from what is asked for, and from what the caller has learnt. */

import type { Snapshot } from '../model/snapshot.ts';
import type { Provider } from '../providers/provider.ts';
import type { Observations } from '../ramp/types.ts';
import type { ScriptOutcomes } from '../script/job.ts';
import type { Failure } from './change.ts';

/** What a command asks for beyond what the cluster says. */
export interface Orders {
  /** Release, whatever the Service says. */
  leave?: 'restore' | 'keep';
  /** Make the user's pins part of the split. */
  takeOver?: boolean;
}

/** What the caller knows from its earlier plans and its watches, and no stored object shows. */
export interface Feedback {
  /** Writes that have just failed. The plan does without them, and the status says why. */
  failures?: Failure[];
  /** The outcomes of the scripts that earlier plans asked for; see `Plan.scripts`. */
  scripts?: ScriptOutcomes;
  /** The Split was read from the API server after the routes were, so it cannot be behind them. */
  isSplitFresh?: boolean;
  /** The caller will plan again when a gateway reports on a route, so the status may say that its word is awaited. */
  isWatching?: boolean;
  /** When the Split was deleted, if that was lately. Only the controller knows. */
  splitDeletedAt?: number;
  /** From the metric source. Only the controller has them. */
  observations?: Observations;
}

export interface PlanInput {
  snapshot: Snapshot;
  orders?: Orders;
  feedback?: Feedback;
  /** The built-in ones by default. */
  providers?: readonly Provider[];
}
