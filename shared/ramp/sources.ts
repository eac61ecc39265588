/** Where each proxy keeps its request metrics, and how a version is told from the others there. */
import { carriesSplit, type ProviderName, type RouteStatus } from '../model/split.ts';
import { flatName } from '../providers/traefik/shapes.ts';
import { anyOf, growthQuery, quoted } from './promql.ts';
import { METRIC_SOURCES, type TrafficSource } from './types.ts';

export type SeriesLabels = Record<string, string | undefined>;

/** The names under which one version appears in metrics. */
export interface VersionIdentity {
  name: string;
  deployments: string[];
  /** The Services and Upstreams by which routes reach it. */
  backends: string[];
}

interface SourceMetrics {
  requests: string;
  buckets: string;
  /** Seconds in one unit of `le`. */
  bucketUnit: number;
  /** The label that tells versions apart, and the pattern that it matches for one. JavaScript and RE2 read it alike. */
  identity: string;
  pattern: (namespace: string, version: VersionIdentity) => string;
  filters: (namespace: string) => string[];
  outcomeLabels: string[];
  isError: (labels: SeriesLabels) => boolean;
}

/** Unknown, DeadlineExceeded, Unimplemented, Internal, Unavailable and DataLoss: gRPC's counterparts of 5xx. */
const GRPC_FAULTS = new Set(['2', '4', '12', '13', '14', '15']);

const isServerError = (code = ''): boolean => /^5\d\d$/.test(code);

const isHashed = (backend: string): boolean => /-[0-9a-f]{6}$/.test(backend);

function traefikPattern(namespace: string, { backends }: VersionIdentity): string {
  const oneOf = (names: string[]): string => `(?:${anyOf(names.map((name) => flatName(namespace, name)))})`;
  const service = oneOf(backends);
  // A port's name may hold dashes, but then `web-v1` would also match `web-v1-beta`. Our own names end in a hash.
  const ours = oneOf(backends.filter(isHashed));
  return [
    `${service}(?:-[a-z0-9]+)?@kubernetescrd`,
    `${ours}-[a-z0-9-]+@kubernetescrd`,
    `${service}-(?:http|grpc)-[0-9]+@kubernetesgateway`,
    // From Traefik 3.7.6.
    `(?:http|grpc)route-.+-svc-${service}-[0-9]+@kubernetesgateway`,
  ].join('|');
}

/** Our Upstreams are in the Service's namespace, and their names may recur in another. The user's may be anywhere. */
function glooPattern(namespace: string, { backends }: VersionIdentity): string {
  const theirs = backends.filter((backend) => !isHashed(backend));
  const clusters = [
    `(?:${anyOf(backends)})_${namespace}(?:_.+)?`,
    ...(theirs.length > 0 ? [`(?:${anyOf(theirs)})_.+`] : []),
  ];
  return `(?:kube-upstream[:_])?(?:${clusters.join('|')})`;
}

const SOURCES: Record<TrafficSource, SourceMetrics> = {
  istio: {
    requests: 'istio_requests_total',
    buckets: 'istio_request_duration_milliseconds_bucket',
    bucketUnit: 0.001,
    identity: 'destination_workload',
    pattern: (_, { deployments }) => anyOf(deployments),
    // The caller's sidecar reports each request too. In ambient mode only a waypoint does.
    filters: (namespace) => ['reporter=~"destination|waypoint"', `destination_workload_namespace=${quoted(namespace)}`],
    outcomeLabels: ['response_code', 'grpc_response_status'],
    isError: (labels) => isServerError(labels.response_code) || GRPC_FAULTS.has(labels.grpc_response_status ?? ''),
  },
  linkerd: {
    requests: 'response_total',
    buckets: 'response_latency_ms_bucket',
    bucketUnit: 0.001,
    identity: 'deployment',
    pattern: (_, { deployments }) => anyOf(deployments),
    // Probes and scrapes of the proxy's admin port would pass for healthy traffic.
    filters: (namespace) => [
      'direction="inbound"',
      `namespace=${quoted(namespace)}`,
      'route_name!="probe"',
      'target_port!="4191"',
    ],
    outcomeLabels: ['classification'],
    isError: ({ classification }) => classification === 'failure',
  },
  gloo: {
    requests: 'envoy_cluster_upstream_rq',
    buckets: 'envoy_cluster_upstream_rq_time_bucket',
    bucketUnit: 0.001,
    identity: 'envoy_cluster_name',
    pattern: glooPattern,
    filters: () => [],
    outcomeLabels: ['envoy_response_code'],
    isError: (labels) => isServerError(labels.envoy_response_code),
  },
  traefik: {
    requests: 'traefik_service_requests_total',
    buckets: 'traefik_service_request_duration_seconds_bucket',
    bucketUnit: 1,
    identity: 'service',
    pattern: traefikPattern,
    filters: () => [],
    outcomeLabels: ['code', 'protocol'],
    isError: ({ code = '', protocol }) => isServerError(code) || (protocol === 'grpc' && GRPC_FAULTS.has(code)),
  },
};

const BY_PROVIDER: Partial<Record<ProviderName, TrafficSource[]>> = {
  istio: ['istio'],
  smi: ['linkerd', 'istio'],
  gloo: ['gloo'],
  traefik: ['traefik'],
};

const BY_CONTROLLER_DOMAIN = new Map<string, TrafficSource>([
  ['istio.io', 'istio'],
  ['linkerd.io', 'linkerd'],
  ['traefik.io', 'traefik'],
]);

/** The sources that may have seen this Split's requests. */
export function sourcesOf(routes: readonly RouteStatus[] = []): TrafficSource[] {
  const found = routes
    .filter(carriesSplit)
    .flatMap(({ provider, controllers = [] }) => [
      ...(BY_PROVIDER[provider] ?? []),
      ...controllers.map((controller) => BY_CONTROLLER_DOMAIN.get(controller.replace(/\/.*/, ''))),
    ]);
  return METRIC_SOURCES.filter((source) => found.includes(source));
}

/** Some versions in one namespace, as one source sees them. */
export interface Subject {
  source: TrafficSource;
  namespace: string;
  versions: VersionIdentity[];
}

function selector(metric: string, { source, namespace, versions }: Subject): string {
  const { identity, pattern, filters } = SOURCES[source];
  const patterns = versions.map((version) => pattern(namespace, version)).join('|') || anyOf([]);
  return `${metric}{${[...filters(namespace), `${identity}=~${quoted(patterns)}`].join(', ')}}`;
}

export function requestsQuery(subject: Subject, windowMs: number): string {
  const { requests, identity, outcomeLabels } = SOURCES[subject.source];
  return growthQuery(selector(requests, subject), [identity, ...outcomeLabels], windowMs);
}

export function bucketsQuery(subject: Subject, windowMs: number): string {
  const { buckets, identity } = SOURCES[subject.source];
  return growthQuery(selector(buckets, subject), [identity, 'le'], windowMs);
}

export interface Sample {
  labels: SeriesLabels;
  value: number;
}

function samplesOf({ source, namespace, versions }: Subject, samples: readonly Sample[]): Sample[] {
  const { identity, pattern } = SOURCES[source];
  const patterns = versions.map((version) => new RegExp(`^(?:${pattern(namespace, version)})$`));
  return samples.filter(({ labels }) => patterns.some((each) => each.test(labels[identity] ?? '')));
}

export interface Counts {
  requests: number;
  errors: number;
}

/** The subject's part of an answer to `requestsQuery`. An error series that does not exist counts as no errors. */
export function countsIn(subject: Subject, samples: readonly Sample[]): Counts {
  const counts = { requests: 0, errors: 0 };
  for (const { labels, value } of samplesOf(subject, samples)) {
    counts.requests += value;
    if (SOURCES[subject.source].isError(labels)) counts.errors += value;
  }
  return counts;
}

/**
 * The subject's quantile in seconds, from an answer to `bucketsQuery`; NaN without requests. It is `histogram_quantile`,
 * except beyond the last bucket: that gives the last bound, under which any slowness would pass, and this gives Infinity.
 */
export function quantileIn(subject: Subject, samples: readonly Sample[], quantile: number): number {
  const counts = new Map<number, number>();
  for (const { labels, value } of samplesOf(subject, samples)) {
    const bound = labels.le === '+Inf' ? Infinity : Number(labels.le);
    counts.set(bound, (counts.get(bound) ?? 0) + value);
  }
  const rank = quantile * (counts.get(Infinity) ?? 0);
  if (!(rank > 0)) return NaN;

  let below = { bound: 0, count: 0 };
  for (const [bound, count] of [...counts].sort(([a], [b]) => a - b)) {
    if (count >= rank) {
      const within = (rank - below.count) / (count - below.count);
      return (below.bound + (bound - below.bound) * within) * SOURCES[subject.source].bucketUnit;
    }
    below = { bound, count };
  }
  return NaN;
}
