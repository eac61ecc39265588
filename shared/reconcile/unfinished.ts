/** The writes that take two requests and have not had both, so that the plugin can finish them before it exits. */
import type { KubeApi } from '../kube/api.ts';

const byClient = new WeakMap<KubeApi, Map<string, Promise<unknown>>>();

/** By the name of the route. An entry goes once the route's fields are its user's again; its promise never rejects. */
export function unfinishedWrites(api: KubeApi): Map<string, Promise<unknown>> {
  const writes = byClient.get(api) ?? new Map<string, Promise<unknown>>();
  byClient.set(api, writes);
  return writes;
}
