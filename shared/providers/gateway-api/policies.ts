/** Policies that are attached to a Service by its name, and so would not cover its per-version Services. */
import { isKind, type KindSpec, type KubeObject } from '../../kube/objects.ts';
import { warning } from '../../model/findings.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import type { ServiceState, Unlisted } from '../../model/snapshot.ts';
import type { Finding } from '../../model/split.ts';
import { DESTINATION_RULES, type DestinationRule, fullHost, resolveHost } from '../istio/shapes.ts';
import { serviceKey } from '../links.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import { controllersOf, isServedByIstio } from './reports.ts';
import { BACKEND_TLS_POLICIES, isServiceBackend, type Reference, type Route } from './shapes.ts';

function kindsIn(group: string, versions: string[], ...kinds: string[]): KindSpec[] {
  return kinds.map((kind) => ({ group, kind, plural: `${kind.toLowerCase().replace(/y$/, 'ie')}s`, versions }));
}

/** The server is given the right to read these. Others are found by the label on their CRDs; see `MeshSetup`. */
export const POLICY_KINDS: readonly KindSpec[] = [
  ...kindsIn('security.istio.io', ['v1', 'v1beta1'], 'AuthorizationPolicy', 'RequestAuthentication'),
  ...kindsIn('extensions.istio.io', ['v1alpha1'], 'WasmPlugin'),
  ...kindsIn('gateway.networking.x-k8s.io', ['v1alpha1'], 'XBackendTrafficPolicy'),
];

/** An object of any kind is a policy for the Services in its `targetRef` or `targetRefs`. */
export function policyKeys({ metadata, spec }: KubeObject): string[] {
  const { targetRef, targetRefs } = (spec ?? {}) as { targetRef?: Reference; targetRefs?: Reference[] };
  return [...listOf(targetRefs), ...(targetRef ? [targetRef] : [])]
    .filter((target) => target.kind === 'Service' && isServiceBackend(target))
    .map(({ name = '', namespace = metadata.namespace ?? '' }) => serviceKey(namespace, name));
}

function isTrafficPolicy(object: KubeObject, state: ServiceState): boolean {
  const { host = '', trafficPolicy } = (object as DestinationRule).spec ?? {};
  if (!isKind(object, DESTINATION_RULES) || !trafficPolicy || object.metadata.labels?.[SERVICE_LABEL]) return false;
  return resolveHost(host, object, state.settings) === fullHost(state.name, state.namespace, state.settings);
}

/**
 * Only one in the Service's or the route's namespace counts, so that a stranger cannot keep a route from being adopted.
 * A DestinationRule means nothing to a route that Istio does not serve.
 */
export function policyFor(route: Route, state: ServiceState): KubeObject | undefined {
  const mayBeIstios = controllersOf(route).length === 0 || isServedByIstio(route);
  return state.objects
    .filter(({ metadata }) => [state.namespace, route.metadata.namespace].includes(metadata.namespace))
    .find(
      (object) =>
        policyKeys(object).includes(serviceKey(state.namespace, state.name)) ||
        (mayBeIstios && isTrafficPolicy(object, state)),
    );
}

export function lostPolicyMessage(policy: KubeObject): string {
  const remedy = isKind(policy, DESTINATION_RULES)
    ? 'Give it a wildcard host that covers them, or split with a VirtualService'
    : 'Attach it to something that covers them, remove it, or split with another provider';
  return `${policy.kind} ${policy.metadata.name} names the Service, and would not apply to its per-version Services. ${remedy}`;
}

function isPolicyKind({ resource: { group, plural } }: Unlisted, { mesh }: ServiceState): boolean {
  const kinds = [...POLICY_KINDS, ...(mesh.policyKinds ?? [])];
  return plural !== BACKEND_TLS_POLICIES.plural && kinds.some((one) => one.group === group && one.plural === plural);
}

export function unseenPolicyFindings(state: ServiceState): Finding[] {
  const unseen = state.unlisted.filter((one) => !one.isUsersRight && isPolicyKind(one, state));
  if (unseen.length === 0) return [];
  const names = unseen.map(({ resource }) => `${resource.plural}.${resource.group}`).join(', ');
  const message = `Cannot list ${names}. Such a policy for the Service would not apply to its per-version Services. Grant the server list and watch on them.`;
  return [warning('KindUnlisted', message)];
}
