/** An apply removes only the fields that its own manager had set, so it must first inherit those of the former name. */
import { type Address, hasStatus, type KubeApi } from '../../shared/kube/api.ts';
import type { KubeObject, ManagedFieldsEntry } from '../../shared/kube/objects.ts';
import { isJsonObject } from '../../shared/model/json.ts';
import { FORMER_PLUGIN_MANAGER, isPlugins, PLUGIN_MANAGER } from '../../shared/reconcile/field-managers.ts';

const MOST_TRIES = 5;

function union(a: unknown, b: unknown): unknown {
  if (!isJsonObject(a) || !isJsonObject(b)) return a ?? b;
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, union(a[key], b[key])]));
}

/** Both names have an entry if both releases have been used in turn. Undefined if the former has none. */
function renamed(entries: ManagedFieldsEntry[] = []): ManagedFieldsEntry[] | undefined {
  const ours = entries.filter((entry) => isPlugins(entry) && entry.operation === 'Apply');
  const former = ours.find(({ manager }) => manager === FORMER_PLUGIN_MANAGER);
  if (!former) return undefined;
  const fieldsV1 = ours.map((entry) => entry.fieldsV1).reduce(union);
  return [...entries.filter((entry) => !ours.includes(entry)), { ...former, manager: PLUGIN_MANAGER, fieldsV1 }];
}

/** Resolves to the object as it then is, if there is one. */
export async function inheritFields(api: KubeApi, address: Address): Promise<KubeObject | undefined> {
  for (let tries = 1; ; tries++) {
    const object = await api.get(address);
    const managedFields = renamed(object?.metadata.managedFields);
    if (!object || !managedFields) return object;
    const metadata = { resourceVersion: object.metadata.resourceVersion, managedFields };
    try {
      return await api.patch(address, { type: 'merge', body: { metadata } });
    } catch (error) {
      if (!hasStatus(error, 404, 409) || tries === MOST_TRIES) throw error;
    }
  }
}
