/** What `plan` gives: the writes to make, in order. */

import { identityOf, type KindSpec, type KubeObject } from '../kube/objects.ts';
import { sameJson } from '../model/json.ts';
import type { ProviderName, Split, SplitStatus } from '../model/split.ts';
import type { ScriptJob } from '../script/job.ts';

export interface Failure {
  /** The identity of the object that could not be written. */
  object: string;
  provider?: ProviderName;
  message: string;
  /** For a status: when each ready version was first seen to be, which the status would have kept. */
  readySince?: ReadonlyMap<string, number>;
}

/** A removal that is safe only if no route names what goes. The snapshot may lag, so `apply` asks the API server. */
export interface RemovalGuard {
  kinds: readonly KindSpec[];
  namespaces: string[];
  isNamedBy(route: KubeObject): boolean;
}

export type Change = {
  provider?: ProviderName;
  /** It carries weights, and depends on no other such change, so they may be made at once. */
  isRoute?: boolean;
  guard?: RemovalGuard;
} & (
  | { action: 'create'; before?: undefined; after: KubeObject }
  | { action: 'update' | 'status'; before: KubeObject; after: KubeObject }
  /** A user's route. `recordOnly` is `before` with the new record, which admission, if it applies, turns into `after`. */
  | { action: 'rewrite'; before: KubeObject; after: KubeObject; recordOnly?: KubeObject }
  | { action: 'delete'; before: KubeObject; after?: undefined }
);

export interface Plan {
  /** In the order in which they must be made. Plan again afterwards, and as soon as one fails. */
  changes: Change[];
  /** When time alone will call for another plan. */
  wakeAt?: number;
  /** The routes do not say what is wanted yet, and will without anyone's help. */
  isWaiting?: boolean;
  /** The routes know of a later Split than the snapshot's. Read it afresh. */
  isBehind?: boolean;
  /** Nothing can be planned until these have been run, and their outcomes put in the feedback. */
  scripts?: ScriptJob[];
}

export function statusChange(split: Split, status: SplitStatus): Change[] {
  return sameJson(status, split.status) ? [] : [{ action: 'status', before: split, after: { ...split, status } }];
}

export function objectOf(change: Change): KubeObject {
  return change.action === 'delete' ? change.before : change.after;
}

export function hasFailed(object: KubeObject, failures: Failure[] = []): boolean {
  return failures.some((failure) => failure.object === identityOf(object));
}

export function exceptFailed(changes: Change[], failures: Failure[] = []): Change[] {
  return changes.filter((change) => !hasFailed(objectOf(change), failures));
}
