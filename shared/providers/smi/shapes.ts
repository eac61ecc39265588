/** The TrafficSplit, which has one shape in all four API versions but for how a weight is spelled. */
import type { KindSpec, KubeObject } from '../../kube/objects.ts';

/** Linkerd serves v1alpha1 and v1alpha2 without converting, and only v1alpha1's schema fits all that it may have stored. */
export const TRAFFIC_SPLITS: KindSpec = {
  group: 'split.smi-spec.io',
  kind: 'TrafficSplit',
  plural: 'trafficsplits',
  versions: ['v1alpha4', 'v1alpha3', 'v1alpha1', 'v1alpha2'],
};

export interface Backend {
  service?: string;
  /** A quantity in v1alpha1, else a number. */
  weight?: number | string;
}

export interface Spec {
  service?: string;
  backends?: Backend[];
  matches?: unknown[];
}

export type TrafficSplit = KubeObject<Spec>;

/** The name of the Service that `host` stands for in this namespace, short or qualified. */
export function serviceNameOf(host: string | undefined, namespace: string | undefined): string | undefined {
  const [name, inNamespace = namespace, svc = 'svc'] = String(host).split('.');
  return host !== undefined && inNamespace === namespace && svc === 'svc' ? name : undefined;
}
