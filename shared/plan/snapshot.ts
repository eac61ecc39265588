/** What `plan` takes and gives. */
import { identityOf, type KindSpec, type KubeObject, type Resource } from '../kube/objects.ts';
import { sameJson } from '../model/json.ts';
import type { Settings } from '../model/settings.ts';
import type { ProviderName, Split, SplitStatus } from '../model/split.ts';
import type { Deployment, Pod, ReplicaSet, Service } from '../model/workloads.ts';
import type { Observations } from '../ramp/types.ts';
import type { ScriptCatalog } from '../script/catalog.ts';
import type { ScriptJob, ScriptOutcome } from '../script/job.ts';

/** Everything in the cluster that bears on one Service. */
export interface Snapshot {
  namespace: string;
  name: string;
  split?: Split;
  service?: Service;
  /** The workloads whose pods the Service selects, labelled or not. */
  deployments: Deployment[];
  /** Deployments that the status names as versions, and whose pods the Service selects no longer. */
  unselected?: Deployment[];
  replicaSets: ReplicaSet[];
  /** Its pods that no versioned ReplicaSet accounts for. */
  pods: Pod[];
  /** Other Services for the same pods, ours included, and the providers' objects. Oldest first. */
  objects: KubeObject[];
  resources: Resource[];
  unlisted?: Unlisted[];
  settings: Settings;
  catalog?: ScriptCatalog;
  /** What earlier plans have needed; see `Plan.needs`. */
  outcomes?: ReadonlyMap<string, ScriptOutcome>;
  /** Release, whatever the Service says. */
  leaving?: 'restore' | 'keep';
  /** Make the user's pins part of the split. */
  takeOver?: boolean;
  /** The Split was read from the API server after the routes were, so it cannot be behind them. */
  isSplitFresh?: boolean;
  /** When the Split was deleted, if that was lately. Only the controller knows. */
  splitDeletedAt?: number;
  /** Writes that have just failed. The plan does without them, and the status says why. */
  failures?: Failure[];
  /** From Prometheus. Only the controller has them. */
  observations?: Observations;
}

/** A kind that the cluster serves and that could not be listed. It is not among `Snapshot.resources`. */
export interface Unlisted {
  resource: Resource;
  /** The API server's own words. */
  cause: string;
  /** Set where the other watched namespaces are not affected. */
  namespace?: string;
}

export interface Failure {
  /** The identity of the object that could not be written. */
  object: string;
  provider?: ProviderName;
  message: string;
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
  /** A user's route. `request` is `before` with only the record changed, which admission, if it applies, turns into `after`. */
  | { action: 'rewrite'; before: KubeObject; after: KubeObject; request?: KubeObject }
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
  /** Nothing can be planned until this has been run and its outcome added to the snapshot. */
  needs?: ScriptJob;
}

export function earliest(times: (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}

export { isoTime } from '../model/time.ts';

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
