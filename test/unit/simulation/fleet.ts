/** The Service's Deployments, and what Kubernetes does with their ReplicaSets. */
import { total } from '../../contract/meshes/mesh.ts';
import type { Json } from '../../sandbox/kinds.ts';
import type { World } from '../plan/world.ts';

export const VERSIONS = ['v1', 'v2', 'v3', 'v4'] as const;

/** The pods of one ReplicaSet. */
export interface Pods {
  name: string;
  deployment: string;
  version: string;
  labels: Record<string, string>;
  replicas: number;
  ready: number;
  /** Its Deployment has moved on to another label. */
  isOld: boolean;
}

export interface Pace {
  replicas: number;
  maxSurge: number;
  maxUnavailable: number;
}

/** The first two replace every pod in one step. */
export const PACES: [Pace, ...Pace[]] = [
  { replicas: 1, maxSurge: 1, maxUnavailable: 0 },
  { replicas: 2, maxSurge: 2, maxUnavailable: 0 },
  { replicas: 2, maxSurge: 1, maxUnavailable: 0 },
  { replicas: 3, maxSurge: 0, maxUnavailable: 1 },
  { replicas: 6, maxSurge: 2, maxUnavailable: 1 },
];

const versionIn = (workload: Json | undefined): string => workload?.spec.template.metadata.labels.serviceVersion;

export class Fleet {
  readonly #world: World;
  readonly #paces = new Map<string, Pace>();
  #cached = { revision: -1, pods: [] as Pods[] };

  constructor(world: World) {
    this.#world = world;
  }

  get deployments(): string[] {
    return this.#world.objects.filter(({ kind }) => kind === 'Deployment').map(({ metadata }) => metadata.name);
  }

  /** Those of a Deployment that is deleted or scaled to 0 are about to stop, and are left out. */
  get pods(): Pods[] {
    const world = this.#world;
    if (this.#cached.revision === world.log.length) return this.#cached.pods;
    const pods = world.objects.flatMap((set) => {
      if (set.kind !== 'ReplicaSet' || set.spec.replicas === 0) return [];
      const owner = world.find('Deployment', set.metadata.ownerReferences[0].name);
      if (!owner?.spec.replicas) return [];
      return {
        name: set.metadata.name,
        deployment: owner.metadata.name,
        version: versionIn(set),
        labels: set.spec.template.metadata.labels,
        replicas: set.spec.replicas,
        ready: set.status.readyReplicas,
        isOld: versionIn(set) !== versionIn(owner),
      };
    });
    this.#cached = { revision: world.log.length, pods };
    return pods;
  }

  get rolling(): string[] {
    return [...new Set(this.pods.filter(({ isOld }) => isOld).map(({ deployment }) => deployment))];
  }

  versionOf(deployment: string): string {
    return versionIn(this.#world.find('Deployment', deployment));
  }

  naming(version: string): string[] {
    return this.deployments.filter((name) => this.versionOf(name) === version);
  }

  exists(version: string): boolean {
    return this.pods.some((pods) => pods.version === version) || this.naming(version).length > 0;
  }

  isReady(version: string): boolean {
    return this.pods.some((pods) => pods.version === version && pods.ready > 0);
  }

  podsOf(deployment: string): Pods[] {
    return this.pods.filter((pods) => pods.deployment === deployment);
  }

  deploy(name: string, version: string, pace: Pace, isReady: boolean): void {
    const { replicas, ...rollingUpdate } = pace;
    this.#paces.set(name, pace);
    this.#world.deploy(version, { name, replicas, rollingUpdate, ready: isReady ? replicas : 0 });
  }

  setReady(deployment: string, isReady: boolean): void {
    for (const { version, replicas, ready } of this.podsOf(deployment))
      if (ready !== (isReady ? replicas : 0)) this.#setPods(deployment, version, replicas, isReady ? replicas : 0);
  }

  /** To 0, or back up with ready pods of the present label alone. */
  scale(deployment: string, isUp: boolean): void {
    const replicas = isUp ? this.#paceOf(deployment).replicas : 0;
    const old = this.podsOf(deployment).filter(({ isOld }) => isOld);
    this.#world.edit(this.#world.get('Deployment', deployment), ({ spec }) => Object.assign(spec, { replicas }));
    this.#setPods(deployment, this.versionOf(deployment), replicas, replicas);
    for (const { version } of old) this.#setPods(deployment, version, 0, 0);
  }

  /** Changes the label alone. `step` does the rest. */
  relabel(deployment: string, serviceVersion: string): void {
    this.#world.edit(this.#world.get('Deployment', deployment), ({ metadata, spec }) => {
      for (const { labels } of [metadata, spec.template.metadata]) Object.assign(labels, { serviceVersion });
    });
  }

  /** The next write of a rolling update. Without `canStart`, no new pod turns ready. False if there is none to make. */
  step(deployment: string, canStart: boolean): boolean {
    if (!this.#world.find('Deployment', deployment)?.spec.replicas) return false;
    const { replicas, maxSurge, maxUnavailable } = this.#paceOf(deployment);
    const all = this.podsOf(deployment);
    const version = this.versionOf(deployment);
    const fresh = all.find(({ isOld }) => !isOld) ?? { replicas: 0, ready: 0 };
    const count = total(all.map((pods) => pods.replicas));
    const room = Math.min(replicas - fresh.replicas, replicas + maxSurge - count);
    const spare = count - (replicas - maxUnavailable) - (fresh.replicas - fresh.ready);
    const [old] = all.filter(({ isOld }) => isOld).sort((a, b) => a.ready - b.ready);
    if (room > 0) this.#setPods(deployment, version, fresh.replicas + room, fresh.ready);
    else if (old && spare > 0) {
      const left = Math.max(0, old.replicas - spare);
      this.#setPods(deployment, old.version, left, Math.min(left, old.ready));
    } else if (canStart && fresh.ready < fresh.replicas)
      this.#setPods(deployment, version, fresh.replicas, fresh.replicas);
    else return false;
    return true;
  }

  finish(deployment: string): void {
    while (this.step(deployment, true));
  }

  /** Makes a restored Deployment's ReplicaSet, with no pod ready yet. */
  start(deployment: string): void {
    this.#setPods(deployment, this.versionOf(deployment), this.#paceOf(deployment).replicas, 0);
  }

  #paceOf(deployment: string): Pace {
    return this.#paces.get(deployment) as Pace;
  }

  #setPods(name: string, serviceVersion: string, replicas: number, readyReplicas: number): void {
    const { apiVersion, metadata, spec } = this.#world.get('Deployment', name);
    const labels = { ...spec.template.metadata.labels, serviceVersion };
    const ownerReferences = [{ apiVersion, kind: 'Deployment', name, uid: metadata.uid, controller: true }];
    this.#world.put({
      apiVersion,
      kind: 'ReplicaSet',
      metadata: { name: `${name}-${serviceVersion}`, ownerReferences },
      spec: { replicas, selector: spec.selector, template: { metadata: { labels } } },
      status: { readyReplicas },
    });
  }
}
