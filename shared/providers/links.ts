/** How the objects that bear on a Service are found among all others, by key instead of by scanning. */
import { identityOf, type KubeObject } from '../kube/objects.ts';
import type { ServiceRef } from '../model/snapshot.ts';

/** How an object is found. A Service's snapshot starts from `serviceKey` and the providers' `sharedKeys`. */
export interface Links {
  /** The object joins the snapshot of whoever looks for one of these keys. */
  keys: string[];
  /** Once it has joined, these are looked for too. */
  leadsTo?: string[];
  /** The keys of the routes that may share a host with it. They lead no further. */
  neighbours?: string[];
}

export function serviceKey(namespace: string, name: string): string {
  return `service:${namespace}/${name}`;
}

/** Finds one provider object by its kind and name. */
export function objectKey(object: KubeObject): string {
  return `object:${identityOf(object)}`;
}

/** The inverse of `serviceKey`. Undefined for any other key. */
export function serviceOfKey(key: string): ServiceRef | undefined {
  const [, namespace, name] = /^service:([^/]+)\/([^/]+)$/.exec(key) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}
