/** Makes one Service's snapshot from an index, at a cost that does not depend on what else the cluster holds. */
import { apiVersionOf, isKind, type KubeObject, type Resource } from '../kube/objects.ts';
import { DEPLOYMENTS, PODS, REPLICA_SETS, SERVICES } from '../kube/resources.ts';
import { uniqueBy } from '../model/json.ts';
import { versionServiceName } from '../model/names.ts';
import { SPLITS, type Split } from '../model/split.ts';
import {
  type Deployment,
  labelOf,
  labelsOfPods,
  type Pod,
  type ReplicaSet,
  type Service,
  selects,
} from '../model/workloads.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import { byAge } from '../plan/versions.ts';
import { serviceKey } from '../providers/provider.ts';
import { PROVIDERS } from '../providers/registry.ts';
import { type ObjectIndex, podLabelKey, selectorKey, shapesKey } from './object-index.ts';

export interface Subject {
  namespace: string;
  name: string;
}

export interface Gathered {
  snapshot: Snapshot;
  /** The snapshot stays the same until something changes under one of these. */
  keys: string[];
}

function ownObject<T extends KubeObject>(
  index: ObjectIndex,
  { namespace, name }: Subject,
  kind: Resource,
): T | undefined {
  for (const { object } of index.find(serviceKey(namespace, name))) {
    if (object.metadata.name === name && isKind(object, kind)) return object as T;
  }
  return undefined;
}

export function splitIn(index: ObjectIndex, subject: Subject): Split | undefined {
  return ownObject<Split>(index, subject, SPLITS);
}

/** Every workload that the Service selects has each of its labels, so the rarest will find them all. */
function workloadsOf(index: ObjectIndex, namespace: string, service: Service | undefined): [KubeObject[], string[]] {
  const selector = service?.spec?.selector ?? {};
  const [key] = Object.entries(selector)
    .map((pair) => podLabelKey(namespace, pair))
    .sort((a, b) => index.find(a).size - index.find(b).size);
  if (key === undefined) return [[], []];
  const candidates = [...index.find(key)].map(({ object }) => object);
  return [candidates.filter((workload) => selects(selector, labelsOfPods(workload))), [key]];
}

/** The Deployments that the status names and that are not among `selected`. */
function unselectedOf(index: ObjectIndex, split: Split | undefined, selected: KubeObject[]): Deployment[] {
  const { namespace } = split?.metadata ?? {};
  return (split?.status?.versions ?? [])
    .flatMap(({ deployments = [] }) => deployments)
    .flatMap(
      ({ name }) =>
        index.get({ apiVersion: apiVersionOf(DEPLOYMENTS), kind: DEPLOYMENTS.kind, metadata: { namespace, name } }) ??
        [],
    )
    .filter((deployment) => !selected.includes(deployment)) as Deployment[];
}

export function gather(index: ObjectIndex, subject: Subject, resources: Resource[]): Gathered {
  const { namespace, name } = subject;
  const { settings } = index;
  const split = splitIn(index, subject);
  const service = ownObject<Service>(index, subject, SERVICES);
  const [workloads, workloadKeys] = workloadsOf(index, namespace, service);
  const unselected = unselectedOf(index, split, workloads);
  const unselectedKeys = unselected
    .flatMap((one) => Object.entries(labelsOfPods(one)).slice(0, 1))
    .map((pair) => podLabelKey(namespace, pair));
  const versioned = workloads
    .map(labelsOfPods)
    .filter((labels) => labelOf(labels, settings.versionLabel) !== undefined);
  const versions = uniqueBy(versioned, (labels) => labels[settings.versionLabel]);

  const keys = new Set([serviceKey(namespace, name)]);
  if (split || versions.length > 0) {
    for (const key of [
      shapesKey(namespace),
      selectorKey(namespace, service?.spec?.selector ?? {}),
      ...versioned.flatMap((labels) => index.keysSelecting(namespace, labels)),
      // Whatever holds the name of a per-version Service, ours or not.
      ...versions.map((labels) => serviceKey(namespace, versionServiceName(name, labels[settings.versionLabel] ?? ''))),
      ...PROVIDERS.flatMap((provider) => provider.startingKeys?.(namespace, settings, split?.spec) ?? []),
    ]) {
      keys.add(key);
    }
  }
  const objects = new Set<KubeObject>();
  // A Set visits what is added to it while it is being walked.
  for (const key of keys) {
    for (const { object, leadsTo = [] } of index.find(key)) {
      if (object === service || isKind(object, SPLITS)) continue;
      objects.add(object);
      for (const next of leadsTo) keys.add(next);
    }
  }
  const unlisted = index.unlisted.filter((one) => (one.namespace ?? namespace) === namespace);
  const ofKind = <T>(kind: Resource): T[] => workloads.filter((workload) => isKind(workload, kind)) as T[];
  return {
    snapshot: {
      namespace,
      name,
      split,
      service,
      deployments: ofKind<Deployment>(DEPLOYMENTS),
      unselected,
      replicaSets: ofKind<ReplicaSet>(REPLICA_SETS),
      pods: ofKind<Pod>(PODS),
      objects: [...objects].sort(byAge),
      resources: resources.filter((kind) => !unlisted.some(({ resource }) => resource === kind)),
      unlisted,
      settings,
      catalog: index.catalog,
    },
    keys: [...keys, ...workloadKeys, ...unselectedKeys],
  };
}
