import { createHash } from 'node:crypto';
import { type Json, typeOf } from './kinds.ts';
import { containerPortsOf } from './pod.ts';

/**
 * The slices that Kubernetes' own controller would keep for a Service: one for each set of target ports,
 * or one empty slice when no pod matches. Two things differ. The type is FQDN, since an IPv4 slice may not
 * hold loopback addresses, and each port is the one that really listens in place of the container's.
 */
export function endpointSlicesFor(service: Json, pods: Json[], realPortOf: (port: number) => number): Json[] {
  const selector = Object.entries(service.spec.selector ?? {});
  if (selector.length === 0 || service.spec.type === 'ExternalName') return [];

  const endpointsByPorts = new Map<string, Json[]>();
  for (const pod of pods.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name))) {
    if (!pod.status?.podIP || !selector.every(([key, value]) => pod.metadata.labels?.[key] === value)) continue;
    const ports = JSON.stringify(portsOf(service, pod, realPortOf));
    endpointsByPorts.set(ports, [...(endpointsByPorts.get(ports) ?? []), endpointOf(service, pod)]);
  }
  if (endpointsByPorts.size === 0) endpointsByPorts.set('[]', []);

  const { name, namespace } = service.metadata;
  return [...endpointsByPorts].map(([ports, endpoints]) => ({
    ...typeOf('EndpointSlice'),
    metadata: {
      name: `${name}-${createHash('sha256').update(ports).digest('hex').slice(0, 5)}`,
      namespace,
      labels: { 'kubernetes.io/service-name': name, 'endpointslice.kubernetes.io/managed-by': 'sandbox.test' },
    },
    addressType: 'FQDN',
    ports: JSON.parse(ports),
    endpoints,
  }));
}

function portsOf(service: Json, pod: Json, realPortOf: (port: number) => number): Json[] {
  return (service.spec.ports ?? []).flatMap(({ name = '', protocol, appProtocol, targetPort }: Json) => {
    const port =
      typeof targetPort === 'number'
        ? targetPort
        : containerPortsOf(pod).find((candidate) => candidate.name === targetPort)?.containerPort;
    return port ? [{ name, protocol, appProtocol, port: realPortOf(port) }] : [];
  });
}

function endpointOf(service: Json, pod: Json): Json {
  const { name, namespace, deletionTimestamp } = pod.metadata;
  const serving = isReady(pod);
  const terminating = Boolean(deletionTimestamp);
  const ready = Boolean(service.spec.publishNotReadyAddresses) || (serving && !terminating);
  return {
    addresses: [pod.status.podIP],
    conditions: { ready, serving, terminating },
    targetRef: { kind: 'Pod', name, namespace },
  };
}

export function isReady(pod: Json): boolean {
  return (pod.status?.conditions ?? []).some(({ type, status }: Json) => type === 'Ready' && status === 'True');
}
