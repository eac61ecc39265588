import type { KubeObject, Resource } from '../kube/objects.ts';
import type { Measured, RampProgress, RampRun, RampSpec } from '../ramp/types.ts';
import { API_GROUP } from './labels.ts';
import type { Weights } from './weights.ts';

export const SPLITS: Resource = {
  group: API_GROUP,
  version: 'v1alpha1',
  kind: 'Split',
  plural: 'splits',
  namespaced: true,
};

export const PROVIDER_NAMES = ['istio', 'gateway-api', 'smi', 'gloo', 'traefik', 'script'] as const;
export type ProviderName = (typeof PROVIDER_NAMES)[number];

export const HTTP_METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'DELETE', 'CONNECT', 'OPTIONS', 'TRACE', 'PATCH'] as const;

export const LIMITS = {
  /** Gateway API allows a rule 16 backends. */
  versions: 16,
  rules: 16,
  conditionsOfOneKind: 8,
  /** Cookies share one header, and RE2 can only match several by listing every order. */
  cookies: 2,
  valueLength: 256,
  history: 30,
  targets: 8,
} as const;

/** Has exactly one of `value`, matched literally, and `regex`, an RE2 pattern that must cover the whole value. */
export interface Condition {
  name: string;
  value?: string;
  regex?: string;
}

/** All of it must hold. */
export interface Match {
  headers?: Condition[];
  cookies?: Condition[];
  query?: Condition[];
  method?: string;
  /** Whole path segments: `/api` takes `/api` and `/api/x`, not `/apiary`. */
  pathPrefix?: string;
}

export interface Rule {
  name: string;
  version: string;
  match: Match;
}

export interface Mirror {
  version: string;
  /** A whole number from 1 to 100. */
  percent: number;
}

export interface Sticky {
  cookie: string;
  /** Absent: until the browser closes. */
  ttlSeconds?: number;
  secure?: boolean;
  sameSite?: 'Strict' | 'Lax' | 'None';
  /** Absent: only the host that set it. */
  domain?: string;
}

export interface Expose {
  hosts?: string[];
  /** `name` or `namespace/name`. */
  gateways?: string[];
  entryPoints?: string[];
  pathPrefix?: string;
  /** Needed when the Service has several. */
  port?: number;
  /** SMI only: replaces the TrafficSplit's root service. */
  rootHost?: string;
}

/** An object in the Split's namespace, of a kind that has a script. */
export interface Target {
  apiVersion: string;
  kind: string;
  name: string;
}

export interface SplitSpec {
  /** Absent: imported from the routes, or else all to the oldest Deployment, once that is beyond doubt. */
  weights?: Weights;
  /** Changing it puts `weights` in force again after a ramp or a relabel has moved on from them. */
  epoch?: number;
  providers?: ProviderName[];
  failover?: boolean;
  suspend?: boolean;
  rules?: Rule[];
  mirror?: Mirror;
  sticky?: Sticky;
  expose?: Expose;
  /** Gloo only: the Upstream that the versions' Upstreams take their settings from. */
  upstream?: { name: string; namespace?: string };
  targets?: Target[];
  ramp?: RampSpec;
}

export type Phase = 'Pending' | 'Ready' | 'Degraded' | 'Failed';

export interface StatusCondition {
  /** `Ready` follows the phase. `Applied` is True when every route that we manage says what the status says. */
  type: 'Ready' | 'Applied';
  status: 'True' | 'False';
  reason: string;
  message: string;
  observedGeneration?: number;
  lastTransitionTime: string;
}

export type VersionState = 'Ready' | 'Unready' | 'Missing';

export interface VersionStatus {
  name: string;
  state: VersionState;
  ready: number;
  replicas: number;
  /** What is wanted now and what the routes say, both on the total of `spec.weights` (100 if it has none). */
  weight: number;
  effectiveWeight: number;
  /** Has weight but cannot serve it. */
  lent?: true;
  deployments?: { name: string; uid?: string }[];
  /** How gateways name it in their metrics: mostly the Services and Upstreams by which routes reach it. */
  backends?: string[];
  /** When its effective weight last fell to 0. */
  drainedAt?: string;
}

export type Callers = 'ingress' | 'mesh';

/** `adopted` and `generated` routes carry the split. A `pinned` one only names fixed versions. A `bypass` reaches any version. */
export type RouteRole = 'adopted' | 'generated' | 'pinned' | 'bypass';

export interface RouteStatus {
  provider: ProviderName;
  kind: string;
  namespace: string;
  name: string;
  role: RouteRole;
  callers: Callers[];
  /** Versions that the user's own rules reach whatever the weights say. */
  pins?: string[];
  /** Gateway API: the implementations that have accepted the route. */
  controllers?: string[];
  /** Why it bypasses the split, or why a gateway has rejected it. */
  message?: string;
}

/** Something a person should know. Any severity but `Warning` sets the phase of that name. */
export interface Finding {
  severity: 'Warning' | 'Degraded' | 'Pending' | 'Failed';
  /** One CamelCase word, for programs and Events. */
  reason: string;
  /** Names the object, the cause and the remedy. */
  message: string;
  provider?: ProviderName;
}

/** What `undo` restores. */
export interface DeliberateState {
  weights: Weights;
  rules?: Rule[];
  mirror?: Mirror;
  sticky?: Sticky;
}

export interface Author {
  user?: string;
  /** The name is the client's own word, not the API server's. */
  selfReported?: true;
  reason?: string;
  /** The plugin command that made the change, such as `set` or `undo`. */
  command?: string;
}

export interface HistoryEntry extends Author {
  revision: number;
  time: string;
  type: 'change' | 'failover' | 'recovery' | 'relabel' | 'ramp';
  summary: string;
  before: Weights;
  after: Weights;
  /** The Split's generation that a `change` made. */
  generation?: number;
  /** Only on entries that `undo` can return to. */
  state?: DeliberateState;
}

/** Weights that replace `spec.weights` until that, or `spec.epoch`, changes. */
export interface Settled {
  weights: Weights;
  basis: string;
}

/** A Deployment that is rolling from one label to another, and the share (of 10000) that follows its ready pods. */
export interface Handover {
  deployment: string;
  weight: number;
}

/** The decisions in a status that cannot be worked out again. Routes carry a copy, to rebuild a lost Split. */
export interface Decisions {
  settled?: Settled;
  handovers?: Handover[];
  ramp?: RampRun;
}

export interface SplitStatus extends Decisions {
  /** Advances only when every write for that generation has been tried. */
  observedGeneration?: number;
  phase?: Phase;
  message?: string;
  /** The effective weights as text, for `kubectl get`. */
  traffic?: string;
  conditions?: StatusCondition[];
  versions?: VersionStatus[];
  routes?: RouteStatus[];
  findings?: Finding[];
  rampProgress?: RampProgress;
  measured?: Measured;
  /** The gate before first adoption has been passed. */
  adopted?: true;
  /** Since when the Service, or every version, has been missing. */
  vacantSince?: string;
  /** The one in force. A server's flag overrides the installed setting, and the plugin cannot see flags. */
  drainTimeMs?: number;
  /** That of the newest history entry. */
  revision?: number;
  /** The newest generation that the history accounts for. */
  recordedGeneration?: number;
  /** Oldest first. */
  history?: HistoryEntry[];
}

export interface Split extends KubeObject<SplitSpec, SplitStatus> {
  spec: SplitSpec;
}

export function carriesSplit({ role }: Pick<RouteStatus, 'role'>): boolean {
  return role === 'adopted' || role === 'generated';
}

/** The tool that will put its own copy of this object back, if there is a sign of one. */
export function gitOpsOwnerOf({ metadata }: KubeObject): string | undefined {
  const marks = { ...metadata.labels, ...metadata.annotations };
  if ('argocd.argoproj.io/tracking-id' in marks || 'argocd.argoproj.io/instance' in marks) return 'Argo CD';
  if ('kustomize.toolkit.fluxcd.io/name' in marks || 'helm.toolkit.fluxcd.io/name' in marks) return 'Flux';
  if ('meta.helm.sh/release-name' in marks) return 'Helm';
  if ('kubectl.kubernetes.io/last-applied-configuration' in marks) return 'kubectl apply';
  return metadata.managedFields?.find(({ operation }) => operation === 'Apply')?.manager;
}
