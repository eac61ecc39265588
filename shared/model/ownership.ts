/** Which objects are ours, and how messages name an object. */
import { controllerOf, type KubeObject, type Labels } from '../kube/objects.ts';
import { MANAGED_BY_LABEL, MANAGER, SERVICE_LABEL } from './labels.ts';
import type { ServiceRef } from './snapshot.ts';

export function isOurs(object: KubeObject, { namespace, name }: ServiceRef): boolean {
  const { metadata } = object;
  return metadata.namespace === namespace && metadata.labels?.[SERVICE_LABEL] === name && !controllerOf(object);
}

export function ourLabels(name: string): Labels {
  return { [MANAGED_BY_LABEL]: MANAGER, [SERVICE_LABEL]: name };
}

export function describe({ kind, metadata }: KubeObject, service: ServiceRef): string {
  return metadata.namespace === service.namespace
    ? `${kind}/${metadata.name}`
    : `${kind}/${metadata.name} in ${metadata.namespace}`;
}
