/** The calls that `reconcile` makes, answered from memory with an API server's conflicts. */
import { type Address, ApiError, type KubeApi } from '../../../shared/kube/api.ts';
import { identityOf, type KubeObject, type Resource } from '../../../shared/kube/objects.ts';
import type { Json } from '../../sandbox/kinds.ts';

/** A write that the controller asks for. */
export interface Attempt {
  verb: 'create' | 'update' | 'status' | 'delete';
  kind: string;
  name: string;
}

interface Storage {
  objects: ReadonlyMap<string, Json>;
  /** Throws to refuse. */
  allow(attempt: Attempt): void;
  store(object: Json): Json;
  delete(object: Json): void;
}

export const keyOf = (object: Json): string => identityOf(object as KubeObject);

/** A JSON merge patch. */
export function merged(target: Json | undefined, patch: Json): Json {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const result: Json = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value);
  }
  return result;
}

export function memoryApi(storage: Storage): KubeApi {
  const { objects } = storage;
  const at = ({ resource, namespace, name }: Address): Json | undefined =>
    objects.get(`${resource.group}/${resource.kind}/${namespace}/${name}`);
  const current = (verb: Attempt['verb'], stored: Json | undefined, { resourceVersion }: Json): Json => {
    if (!stored) throw new ApiError(404, 'NotFound', 'not found');
    if (resourceVersion !== stored.metadata.resourceVersion) throw new ApiError(409, 'Conflict', 'conflict');
    storage.allow({ verb, kind: stored.kind, name: stored.metadata.name });
    return stored;
  };
  const calls = {
    get: async (address: Address) => at(address),
    list: async ({ kind }: Resource, { namespace }: Json) => ({
      items: [...objects.values()].filter((one) => one.kind === kind && one.metadata.namespace === namespace),
    }),
    create: async (_resource: Resource, object: Json) => {
      storage.allow({ verb: 'create', kind: object.kind, name: object.metadata.name });
      if (objects.has(keyOf(object))) throw new ApiError(409, 'AlreadyExists', 'exists');
      return storage.store(object);
    },
    patch: async (address: Address, { body }: Json) =>
      storage.store(merged(current('update', at(address), body.metadata), body)),
    replace: async (_resource: Resource, object: Json) =>
      storage.store({ ...current('status', objects.get(keyOf(object)), object.metadata), status: object.status }),
    delete: async (address: Address, { preconditions }: Json) => {
      if (at(address)) storage.delete(current('delete', at(address), preconditions));
    },
  };
  return calls as unknown as KubeApi;
}
