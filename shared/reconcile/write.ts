/** Makes one change. Every write is conditional on the `resourceVersion` that was planned from. */
import { type Address, type CallOptions, hasStatus, type KubeApi } from '../kube/api.ts';
import { isKind, type KubeObject, type Resource } from '../kube/objects.ts';
import { mergePatch, sameJson } from '../model/json.ts';
import { hasEmptyRecord, withoutRecord } from '../model/record.ts';
import type { Change } from '../plan/snapshot.ts';
import { CORE_RESOURCES } from './trim.ts';

export interface Writer {
  api: KubeApi;
  /** The provider kinds that the cluster serves. */
  resources: Resource[];
  call: CallOptions;
  /** The webhook is there to expand a record. */
  viaAdmission: boolean;
}

export function addressOf(object: KubeObject, resources: Resource[]): Address {
  const resource = [...CORE_RESOURCES, ...resources].find((candidate) => isKind(object, candidate));
  if (!resource) throw new Error(`the cluster does not serve ${object.kind}`);
  return { resource, namespace: object.metadata.namespace, name: object.metadata.name };
}

/** A merge patch, so that fields which were trimmed from `before`, and a status that is no subresource, are left alone. */
function patch({ api, resources, call }: Writer, before: KubeObject, after: KubeObject): Promise<KubeObject> {
  const { labels, annotations, resourceVersion } = before.metadata;
  const metadata = mergePatch(
    { labels, annotations },
    { labels: after.metadata.labels, annotations: after.metadata.annotations },
  );
  const body = {
    ...mergePatch({ spec: before.spec }, { spec: after.spec }),
    metadata: { ...metadata, resourceVersion },
  };
  return api.patch(addressOf(before, resources), { type: 'merge', body }, call);
}

/**
 * Writing a route's rules makes us their manager, and the user's next server-side apply would conflict with us. So the
 * earlier managers are put back, unless someone else has changed the route in between.
 */
async function writeWhole(writer: Writer, before: KubeObject, after: KubeObject): Promise<KubeObject> {
  const written = await patch(writer, before, after);
  const { managedFields } = before.metadata;
  if (!managedFields?.length) return written;
  const body = [
    { op: 'test', path: '/metadata/generation', value: written.metadata.generation },
    { op: 'replace', path: '/metadata/managedFields', value: managedFields },
  ];
  try {
    return await writer.api.patch(addressOf(before, writer.resources), { type: 'json', body }, writer.call);
  } catch (error) {
    if (hasStatus(error, 404, 422)) return written;
    throw error;
  }
}

/** What admission changes is attributed to nobody, so where it runs, only the record is written. */
async function rewrite(
  writer: Writer,
  { before, after, request }: Extract<Change, { action: 'rewrite' }>,
): Promise<KubeObject> {
  if (!request) {
    // The controller's cache trims the managers away.
    const stored = await writer.api.get(addressOf(before, writer.resources), writer.call);
    const { managedFields } = stored?.metadata ?? {};
    return writeWhole(writer, { ...before, metadata: { ...before.metadata, managedFields } }, after);
  }
  if (sameJson(before.spec, after.spec)) return patch(writer, before, after);
  if (!writer.viaAdmission) return writeWhole(writer, before, after);
  const stored = await patch(writer, before, request);
  return sameJson(stored.spec, before.spec) ? writeWhole(writer, stored, after) : stored;
}

/** Resolves with the object as stored; with nothing after a deletion. */
export async function write(writer: Writer, change: Change): Promise<KubeObject | undefined> {
  const { api, resources, call } = writer;
  switch (change.action) {
    case 'create':
      return api.create(addressOf(change.after, resources).resource, change.after, call);
    case 'update':
      return patch(writer, change.before, change.after);
    case 'rewrite': {
      const stored = await rewrite(writer, change);
      return hasEmptyRecord(stored) ? patch(writer, stored, withoutRecord(stored)) : stored;
    }
    case 'status': {
      const { apiVersion, kind, metadata, status } = change.after;
      const { name, namespace, uid, resourceVersion } = metadata;
      const body = { apiVersion, kind, metadata: { name, namespace, uid, resourceVersion }, status };
      return api.replace(addressOf(change.after, resources).resource, body, { ...call, subresource: 'status' });
    }
    case 'delete': {
      const { uid, resourceVersion } = change.before.metadata;
      await api.delete(addressOf(change.before, resources), { ...call, preconditions: { uid, resourceVersion } });
      return undefined;
    }
  }
}
