/** The contract between `plan` and one mesh or gateway. Everything here is pure: no client, clock or queue. */
import {
  apiVersionOf,
  identityOf,
  type KindSpec,
  type KubeObject,
  type Labels,
  type Resource,
} from '../kube/objects.ts';
import type { Addressing, Backend, RouteRecord, Routing } from '../model/record.ts';
import type { Settings } from '../model/settings.ts';
import type { Callers, Finding, ProviderName, SplitSpec } from '../model/split.ts';
import type { Weights } from '../model/weights.ts';
import type { Service, ServicePort } from '../model/workloads.ts';
import type { ScriptCatalog } from '../script/catalog.ts';
import type { ScriptJob, ScriptOutcome } from '../script/job.ts';

/** One Service and what surrounds it. */
export interface Scene {
  namespace: string;
  name: string;
  service: Service | undefined;
  spec: SplitSpec;
  /** In name order, with the labels of each one's pods. A version that is gone but still mentioned has none. */
  versions: { name: string; podLabels: Labels[] }[];
  /** The versions that exist, oldest first. */
  seniority: string[];
  /** Other Services for the same pods, ours included, and every provider object that `links` leads to. Oldest first. */
  objects: KubeObject[];
  /** The provider kinds that the cluster serves. */
  resources: Resource[];
  /** Those that it serves and that could not be listed. */
  unlisted?: { resource: Resource; cause: string }[];
  settings: Settings;
  /** The user's pins are to become part of the split. */
  takeOver?: true;
  catalog?: ScriptCatalog;
  /** By `keyOf` their jobs. */
  outcomes?: ReadonlyMap<string, ScriptOutcome>;
}

/** The `apiVersion` at which to write a kind. */
export function servedVersionOf({ resources }: Pick<Scene, 'resources'>, { group, kind, versions }: KindSpec): string {
  const served = resources.find((resource) => resource.group === group && resource.kind === kind);
  return apiVersionOf(served ?? { group, version: versions[0] ?? '' });
}

/** How an object is found. A Service's scene starts from `serviceKey` and the providers' `startingKeys`. */
export interface Links {
  /** The object joins the scene of whoever looks for one of these keys. */
  keys: string[];
  /** Once it has joined, these are looked for too. */
  leadsTo?: string[];
}

export function serviceKey(namespace: string, name: string): string {
  return `service:${namespace}/${name}`;
}

/** Finds one provider object by its kind and name. */
export function objectKey(object: KubeObject): string {
  return `object:${identityOf(object)}`;
}

/** The inverse of `serviceKey`. Undefined for any other key. */
export function subjectOfKey(key: string): { namespace: string; name: string } | undefined {
  const [, namespace, name] = /^service:([^/]+)\/([^/]+)$/.exec(key) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}

/** A backend of ours. */
export interface OwnBackend extends Backend {
  /** Selects these labels in place of the version's, while a relabel replaces its pods. */
  bridge?: Labels;
}

/** The labels by which a backend picks among the Service's pods. */
export function podsOf({ version, bridge }: OwnBackend, { versionLabel }: Settings): Labels {
  return bridge ?? { [versionLabel]: version };
}

/** An object that holds backends, and the names of those that it holds. */
export interface BackendObject {
  object: KubeObject;
  holds: string[];
}

/** One way of addressing a version. Providers that share a family share its objects. */
export interface BackendFamily {
  kind: Pick<KindSpec, 'group' | 'kind'>;
  /** Fields of `spec` that the API server or the mesh fills in, and that a write must keep. */
  serverFields?: readonly string[];
  /** A backend for each version, and the user's own names for them. Backends not among the aliases are ours to make. */
  address(scene: Scene, variants?: string[]): Addressing;
  /** Our objects for these backends, without our labels. One that can no longer be built is left out, and kept as it is. */
  build(scene: Scene, backends: OwnBackend[]): BackendObject[];
  /** The backend names that a route or relay mentions anywhere, mirrors and pins included. */
  namedBy(route: KubeObject, scene: Scene): string[];
}

/** What a route does with one Service, as its user wrote it. */
export interface Usage {
  /** It has a destination that `rewrite` would turn into the split. */
  carries: boolean;
  /** The ratios of each list that is a split already. */
  splits: Weights[];
  pins: string[];
  callers: Callers[];
  /** Ports on which it decides for in-cluster callers of the Service itself, so that no route of ours can. */
  claims?: 'all' | number[];
  /** It reaches the Service in a way that ignores the split and that we cannot change. */
  bypass?: string;
  /** Adopting it would do harm. A route that is adopted already stays so, and this is reported. */
  obstacle?: string;
  /** A gateway's own word that the route is not in force. */
  rejected?: string;
  controllers?: string[];
  /** Why it cannot have a feature. The feature is left out of its routing. */
  unsupported?: { rules?: string; mirror?: string; sticky?: string };
}

export interface Rewritten {
  /** Its metadata is the input's: the caller stores the record. */
  route: KubeObject;
  /** With new `edits`, and without the orders that were carried out. */
  record: RouteRecord;
  /** Services (`namespace/name`) whose weights someone had edited by hand. */
  overridden: string[];
  /** Parts of a routing that were left out, and why. Each is a warning, unless its `finding` says otherwise. */
  omissions: { service: string; message: string; finding?: Pick<Finding, 'reason' | 'severity'> }[];
}

/** The route cannot hold the routing, for example because of its API's limits. The message gives the remedy. */
export class RewriteError extends Error {
  readonly finding: Pick<Finding, 'reason' | 'severity'>;

  constructor(message: string, finding: RewriteError['finding'] = { reason: 'RouteLimit', severity: 'Degraded' }) {
    super(message);
    this.finding = finding;
  }
}

/** `rewrite` cannot go on until the scene has this job's outcome. `plan` hands the job to its caller to run. */
export class OutcomeNeeded extends Error {
  readonly job: ScriptJob;

  constructor(job: ScriptJob) {
    super('a script must be run first');
    this.job = job;
  }
}

/**
 * Routes that are named instead of found. They are one provider's alone, are written all or not at all, and do not pass
 * through admission.
 */
export interface Listed {
  routes: KubeObject[];
  /** About those that are named and not among `routes`. */
  findings: Finding[];
  /** Some may exist unseen, so no backend can be known to be unused. */
  isPartial: boolean;
}

/** Which routes are missing. */
export interface Need {
  /** Ports on which no route of the user's decides for in-cluster callers. Empty unless the provider was chosen. */
  meshPorts: ServicePort[];
  /** `spec.providers` or the server's flag names this provider, or it is the only mesh. */
  chosen: boolean;
  /** One of the user's routes of this provider carries the split. */
  hasAdopted: boolean;
  /** `spec.expose` is within the allow-list, and is this provider's to carry out on this port. */
  exposePort?: ServicePort;
}

export interface Provider {
  name: ProviderName;
  /** Governs in-cluster callers, so it can be chosen for being the only mesh installed. */
  isMesh: boolean;
  /** Every kind that it reads. */
  kinds: readonly KindSpec[];
  /** The kinds that `rewrite` takes. The provider is installed when the cluster serves one. */
  routeKinds: readonly KindSpec[];
  /** Those of `kinds` that it never writes. */
  readOnlyKinds?: readonly KindSpec[];
  /** CEL over `object` and `oldObject`: the write would strip the weights from an adopted route. */
  stripsWeights?: string;
  backends: BackendFamily;

  /**
   * For a provider whose kinds depend on the scene: itself as it is there, with `listed` set; or undefined if it has no
   * part in it. `others` are the remaining providers.
   */
  within?(scene: Scene, others: readonly Provider[]): Provider | undefined;
  listed?: Listed;

  /** Each of these gets a further backend for every version, with `of` set, where routes must not share one. */
  variants?(scene: Scene): string[];

  startingKeys?(namespace: string, settings: Settings, spec?: SplitSpec): string[];
  /** Called for objects of `kinds`. */
  links(object: KubeObject, settings: Settings): Links;

  /** `record` holds a routing for the scene's Service. Undefined if the route has nothing to do with it. */
  inspect(route: KubeObject, record: RouteRecord, scene: Scene): Usage | undefined;

  /**
   * Makes the route do what the record says, whether it is the user's plain original, our earlier result, or that
   * with the user's edits. Idempotent, changes nothing but our destinations, and never mutates its input.
   * @throws RewriteError, OutcomeNeeded
   */
  rewrite(route: KubeObject, record: RouteRecord): Rewritten;

  /** Routes as a user would write them, naming the plain Service. `plan` labels and rewrites them. */
  generate(scene: Scene, need: Need): KubeObject[];

  /**
   * Objects of ours that hold the weights on behalf of these routes, which then only name them. They settle and drain
   * as backends do; `Routing.relays` tells `rewrite` which it may name.
   */
  relays?(scene: Scene, routing: Routing, routes: KubeObject[]): KubeObject[];

  /** Tells a relay from a generated route, by something that cannot be lost as an annotation can. */
  isRelay?(object: KubeObject): boolean;
  /** False for a route that the API does not let reach the Service, which therefore carries and holds nothing. */
  isPermitted?(route: KubeObject, scene: Scene): boolean;
  /**
   * A generated route that the user's own routes name cannot be deleted on release. This is that route with the plain
   * Service in it, as it stays until they let go. Undefined if none names it.
   */
  standDown?(route: KubeObject, scene: Scene): KubeObject | undefined;

  /** Where a gateway's metrics name a version after this route, and not after its backend. */
  metricNames?(route: KubeObject, addressing: Addressing): Backend[];

  /** Anything else that a person should know about this provider's objects. Called only where it has routes. */
  review?(scene: Scene, routes: KubeObject[]): Finding[];
}
