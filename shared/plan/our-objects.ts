/** Brings an object of ours to what we want, without disturbing what others have put on it. */
import { controllerOf, identityOf, type KubeObject, type Labels, withMetadata } from '../kube/objects.ts';
import { degraded } from '../model/findings.ts';
import { fingerprint, isJsonObject, parseJson, sameJson } from '../model/json.ts';
import {
  API_GROUP,
  COPIED_ANNOTATION,
  MANAGED_BY_LABEL,
  MANAGER,
  RECORD_ANNOTATION,
  SERVICE_LABEL,
  STAMPS_ANNOTATION,
} from '../model/labels.ts';
import { serviceOfRouteName, versionServiceName } from '../model/names.ts';
import { type Stamp, stampsOf } from '../model/stamps.ts';
import { describe, isOurs, ourLabels } from '../model/ownership.ts';
import type { ServiceRef, ServiceState } from '../model/snapshot.ts';
import type { Finding, ProviderName } from '../model/split.ts';
import type { Change } from './change.ts';

/** Marks a provider's object as ours. Whatever labels and annotations it has were copied from an original. */
export function markedAsOurs(object: KubeObject, { name }: ServiceRef): KubeObject {
  const { labels = {}, annotations = {} } = object.metadata;
  const copied = [...new Set([...Object.keys(labels), ...Object.keys(annotations)])].sort();
  const marked = copied.length > 0 ? { ...annotations, [COPIED_ANNOTATION]: JSON.stringify(copied) } : annotations;
  return withMetadata(object, { labels: { ...labels, ...ourLabels(name) }, annotations: marked });
}

export function storedAs(object: KubeObject, { objects }: Pick<ServiceState, 'objects'>): KubeObject | undefined {
  const identity = identityOf(object);
  return objects.find(
    (candidate) => candidate.metadata.name === object.metadata.name && identityOf(candidate) === identity,
  );
}

export function nameTaken(holder: KubeObject, service: ServiceRef, provider?: ProviderName): Finding {
  const message = `${describe(holder, service)} has a name that this Split needs, and is not ours to change. Rename or delete it.`;
  return degraded('NameTaken', message, provider);
}

function merged(live: KubeObject, desired: KubeObject, serverFields: readonly string[]): KubeObject {
  const copied = parseJson(live.metadata.annotations?.[COPIED_ANNOTATION]);
  const isOthers = (key: string): boolean =>
    !key.startsWith(`${API_GROUP}/`) && !(Array.isArray(copied) && copied.includes(key));
  const map = (field: 'labels' | 'annotations'): Labels | undefined => {
    const others = Object.entries(live.metadata[field] ?? {}).filter(([key]) => isOthers(key));
    const all = { ...Object.fromEntries(others), ...desired.metadata[field] };
    return Object.keys(all).length > 0 ? all : undefined;
  };
  const [stored, wanted] = [live.spec, desired.spec].map((spec) => (isJsonObject(spec) ? spec : {}));
  const filled = serverFields.map((field) => [field, stored?.[field] ?? wanted?.[field]]);
  return {
    ...live,
    metadata: { ...live.metadata, labels: map('labels'), annotations: map('annotations') },
    spec: { ...wanted, ...Object.fromEntries(filled) },
  };
}

/** No change where the stored object is right already. */
export function changeTo(
  desired: KubeObject,
  live: KubeObject | undefined,
  provider: ProviderName | undefined,
  serverFields: readonly string[] = [],
): Change[] {
  if (!live) return [{ action: 'create', after: desired, provider }];
  const after = merged(live, desired, serverFields);
  return sameJson(after, live) ? [] : [{ action: 'update', before: live, after, provider }];
}

/** An entry of `SplitStatus.generated`. */
function entryFor({ metadata, spec }: KubeObject): string {
  return `${metadata.uid}/${fingerprint(spec)}`;
}

/** It has lost just the one label, and has a name that we give. A user's copy of it would have another. */
function lacksOnlyTheLabel(object: KubeObject, service: ServiceRef): boolean {
  const { name, namespace, labels = {} } = object.metadata;
  const isMarked = namespace === service.namespace && labels[MANAGED_BY_LABEL] === MANAGER && !labels[SERVICE_LABEL];
  const isNamedFor = ({ version }: Stamp): boolean =>
    name === versionServiceName(service.name, version) || serviceOfRouteName(name) === service.name;
  return isMarked && stampsOf(object).some(isNamedFor);
}

/**
 * The status knows it by its uid, unless that could not be written since. One that has lost every mark and has another
 * spec too was replaced by its user.
 */
function wasOurs(object: KubeObject, state: ServiceState): boolean {
  const { generated = [] } = state.split?.status ?? {};
  const { uid, labels, annotations } = object.metadata;
  const hasMark =
    labels?.[MANAGED_BY_LABEL] === MANAGER || [STAMPS_ANNOTATION, RECORD_ANNOTATION].some((key) => annotations?.[key]);
  const entry = generated.find((one) => one.startsWith(`${uid}/`));
  const isKnown = entry !== undefined && (hasMark || entry === entryFor(object));
  return !controllerOf(object) && (isKnown || lacksOnlyTheLabel(object, state));
}

/** Puts our label back on the objects of ours that have lost it. */
export function lostLabels(state: ServiceState): Change[] {
  return state.objects
    .filter((object) => !isOurs(object, state) && wasOurs(object, state))
    .map((before) => {
      const labels = { ...before.metadata.labels, ...ourLabels(state.name) };
      return { action: 'update', before, after: { ...before, metadata: { ...before.metadata, labels } } };
    });
}

/** `SplitStatus.generated` once the changes are made. One whose label could not be put back yet stays on the list. */
export function generatedAfter(state: ServiceState, changes: Change[]): string[] | undefined {
  const entries = state.objects
    .filter((object) => object.metadata.uid !== undefined && (isOurs(object, state) || wasOurs(object, state)))
    .flatMap((object) => {
      const change = changes.find(({ before }) => before === object);
      return change ? (change.after ?? []) : object;
    })
    .map(entryFor);
  return entries.length > 0 ? entries.sort() : undefined;
}
