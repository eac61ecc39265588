/** The built-in kinds, as far as we read them, and the rules by which pods belong to a Service. */
import { isKind, type KubeObject, type Labels } from '../kube/objects.ts';
import { PODS } from '../kube/resources.ts';
import { ENABLED_ANNOTATION, SERVICE_LABEL } from './labels.ts';

export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface WorkloadSpec {
  replicas?: number;
  selector?: LabelSelector;
  template?: { metadata?: { labels?: Labels } };
  strategy?: { rollingUpdate?: { maxSurge?: number | string; maxUnavailable?: number | string } };
}

export interface WorkloadStatus {
  replicas?: number;
  readyReplicas?: number;
  conditions?: { type: string; status: string; reason?: string; message?: string }[];
}

export type Deployment = KubeObject<WorkloadSpec, WorkloadStatus>;
export type ReplicaSet = KubeObject<WorkloadSpec, WorkloadStatus>;
export type Pod = KubeObject<unknown, { phase?: string; conditions?: { type: string; status: string }[] }>;

export function isPodReady({ status }: Pod): boolean {
  return status?.conditions?.some((one) => one.type === 'Ready' && one.status === 'True') ?? false;
}

export interface ServicePort {
  name?: string;
  port: number;
  targetPort?: number | string;
  protocol?: string;
  appProtocol?: string;
}

export interface ServiceSpec {
  type?: string;
  clusterIP?: string;
  selector?: Labels;
  ports?: ServicePort[];
  [field: string]: unknown;
}

export type Service = KubeObject<ServiceSpec>;

/** Safe for any key, `constructor` included. */
export function labelOf(labels: Labels | undefined | null, key: string): string | undefined {
  return labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
}

export function podLabelsOf(workload: Deployment | ReplicaSet): Labels {
  return workload.spec?.template?.metadata?.labels ?? {};
}

/** A pod's own labels, or those of a Deployment's or ReplicaSet's template. */
export function labelsOfPods(workload: KubeObject): Labels {
  return isKind(workload, PODS) ? (workload.metadata.labels ?? {}) : podLabelsOf(workload as Deployment);
}

/** In pods: how far a rolling update may go above and below `replicas`. */
export interface Pace {
  replicas: number;
  surge: number;
  unavailable: number;
}

/** With Kubernetes' defaults and rounding. */
export function paceOf({ spec }: Deployment): Pace {
  const replicas = spec?.replicas ?? 1;
  const { maxSurge = '25%', maxUnavailable = '25%' } = spec?.strategy?.rollingUpdate ?? {};
  const pods = (limit: number | string): number =>
    typeof limit === 'number' ? limit : (Number.parseInt(limit, 10) * replicas) / 100;
  const surge = Math.ceil(pods(maxSurge));
  // A rollout that could neither add a pod nor stop one is allowed to stop one.
  return { replicas, surge, unavailable: Math.max(Math.floor(pods(maxUnavailable)), surge === 0 ? 1 : 0) };
}

/** An empty selector selects nothing, as on a Service. */
export function selects(selector: Labels | undefined, labels: Labels | undefined): boolean {
  const pairs = Object.entries(selector ?? {});
  return pairs.length > 0 && pairs.every(([key, value]) => labelOf(labels, key) === value);
}

export function selectorMatches(selector: LabelSelector | undefined, labels: Labels): boolean {
  const { matchLabels = {}, matchExpressions = [] } = selector ?? {};
  return (
    Object.entries(matchLabels).every(([key, value]) => labelOf(labels, key) === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = labelOf(labels, key);
      const isThere = value !== undefined && (!values?.length || values.includes(value));
      return isThere === (operator === 'In' || operator === 'Exists');
    })
  );
}

/** Why the Service takes no part in splitting; undefined if it does. */
export function exclusionOf(service: Service, versionLabel: string): string | undefined {
  const enabled = service.metadata.annotations?.[ENABLED_ANNOTATION];
  const { selector = {}, clusterIP, type } = service.spec ?? {};
  if (service.metadata.labels?.[SERVICE_LABEL] !== undefined) return 'it was generated for one version';
  if (enabled === 'false') return `it is annotated ${ENABLED_ANNOTATION}: "false"`;
  if (type === 'ExternalName' || Object.keys(selector).length === 0) return 'it selects no pods';
  if (labelOf(selector, versionLabel) !== undefined) return `its selector names the label ${versionLabel}`;
  if (clusterIP === 'None' && enabled !== 'true')
    return `it is headless and not annotated ${ENABLED_ANNOTATION}: "true"`;
  return undefined;
}

export type PortProtocol = 'http' | 'grpc' | 'tls' | 'tcp' | 'udp' | 'unknown';

const PROTOCOLS = new Map<string, PortProtocol>([
  ...['http', 'http2', 'h2c', 'ws', 'grpc-web'].map((name) => [name, 'http'] as const),
  ...['https', 'tls', 'wss'].map((name) => [name, 'tls'] as const),
  ...['tcp', 'mongo', 'mysql', 'redis'].map((name) => [name, 'tcp'] as const),
  ['grpc', 'grpc'],
]);

/** As meshes decide it: by `appProtocol`, else by the port's name up to its first dash. */
export function protocolOf({ name = '', appProtocol, protocol = 'TCP' }: ServicePort): PortProtocol {
  if (protocol !== 'TCP') return 'udp';
  const fromName = name.startsWith('grpc-web') ? 'grpc-web' : name.replace(/-.*/, '');
  return PROTOCOLS.get(appProtocol?.toLowerCase().replace('kubernetes.io/', '') ?? fromName) ?? 'unknown';
}
