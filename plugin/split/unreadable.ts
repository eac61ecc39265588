import type { Resource } from '../../shared/kube/objects.ts';
import type { LiveSource } from '../../shared/reconcile/live.ts';

/** Why these kinds are missing from what was read: the API server failed, or else the user lacks the right. */
export function whyUnread({ index }: LiveSource, resources: Resource[]): string {
  const failed = (index.unlisted ?? []).filter(({ resource }) => resources.includes(resource));
  const forbidden = resources.filter((one) => !failed.some(({ resource }) => resource === one));
  return [
    ...(forbidden.length > 0 ? [`you may not list ${forbidden.map(({ kind }) => kind).join(', ')}`] : []),
    ...failed.map(({ resource, cause }) => `listing ${resource.kind} failed (${cause})`),
  ].join(', and ');
}

/** The same, for routes that the status names and that were not read. */
export function whyHidden(source: LiveSource, routes: { kind: string; namespace: string; name: string }[]): string {
  const names = routes.map(({ kind, namespace, name }) => `${kind}/${namespace}/${name}`).join(', ');
  const failure = source.index.unlisted?.find(({ resource }) => routes.some(({ kind }) => kind === resource.kind));
  return failure ? `the API server did not list ${names} (${failure.cause})` : `you may not read ${names}`;
}
