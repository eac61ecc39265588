/** A target's data, and the user's original of it, which its record keeps. */
import type { KubeObject, Labels } from '../../kube/objects.ts';
import { canonicalJson, fingerprint, sameJson } from '../../model/json.ts';
import { API_GROUP } from '../../model/labels.ts';
import type { Kept, RouteRecord, Routing } from '../../model/record.ts';
import type { TargetData } from '../../script/contract.ts';
import { mapLeaves, serviceIn } from './mentions.ts';
import { unapply } from './unapply.ts';

/** Neither shown to a script nor changed by one. */
function isReserved(key: string): boolean {
  return key.startsWith(`${API_GROUP}/`) || key === 'kubectl.kubernetes.io/last-applied-configuration';
}

function orNone(entries: [string, string][]): Labels | undefined {
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function part(map: Labels | undefined, reserved: boolean): [string, string][] {
  return Object.entries(map ?? {}).filter(([key]) => isReserved(key) === reserved);
}

function unreserved({ spec, labels, annotations }: TargetData): TargetData {
  return { spec, labels: orNone(part(labels, false)), annotations: orNone(part(annotations, false)) };
}

function dataOf({ spec, metadata }: KubeObject): TargetData {
  return unreserved({ ...metadata, spec });
}

export function withData(target: KubeObject, data: TargetData): KubeObject {
  const map = (field: 'labels' | 'annotations'): Labels | undefined =>
    orNone([...part(data[field], false), ...part(target.metadata[field], true)]);
  return {
    ...target,
    metadata: { ...target.metadata, labels: map('labels'), annotations: map('annotations') },
    spec: data.spec,
  };
}

export function keptIn(record: RouteRecord | undefined): Kept | undefined {
  return record?.edits.original;
}

function writtenTo({ spec, metadata }: KubeObject, { written, until }: Kept): TargetData {
  const isOurWrite = until && until.uid === metadata.uid && (metadata.generation ?? Infinity) <= until.generation;
  return isOurWrite ? { ...written, spec } : written;
}

/** The stored original, with whatever the user has changed or applied since. */
export function originalOf(target: KubeObject, kept: Kept | undefined, routing: Routing, ours: string[]): TargetData {
  if (!kept) return dataOf(target);
  // A missing map is an empty one, so that a key is restored or removed by itself.
  const filled = ({ spec, labels = {}, annotations = {} }: TargetData): TargetData => ({ spec, labels, annotations });
  return unreserved(
    unapply(filled(kept.data), filled(writtenTo(target, kept)), filled(dataOf(target)), {
      isOurs: (value) => ours.includes(serviceIn(value, routing.namespace) ?? ''),
      isPlain: (value) => serviceIn(value, routing.namespace) === routing.service,
    }),
  );
}

/** The names end in a hash, so any mention means the Service. */
export function firstMentioned(data: TargetData, ours: string[]): string | undefined {
  const text = canonicalJson(data);
  return ours.find((name) => text.includes(name));
}

/** On release nothing may go on naming a Service that is about to be removed. */
export function withoutOurs(data: TargetData, ours: string[], plain: string): TargetData {
  const plainly = (text: string): string => ours.reduce((result, name) => result.replaceAll(name, plain), text);
  return mapLeaves(data, ({ value }) => (typeof value === 'string' ? plainly(value) : value)) as TargetData;
}

/** What to store for this output. A target that holds it already, as the API server made of it, is left as it is. */
export function storing(target: KubeObject, kept: Kept | undefined, data: TargetData, given: TargetData): Kept {
  const [written, now] = [unreserved(given), dataOf(target)];
  const output = fingerprint(written);
  if (kept?.output === output && sameJson(now, writtenTo(target, kept))) {
    const isAsForeseen =
      sameJson(now, kept.written) && (target.metadata.generation ?? 0) >= (kept.until?.generation ?? 0);
    return { data, output, written: now, until: isAsForeseen ? kept.until : undefined };
  }
  const { uid, generation } = target.metadata;
  const step = sameJson(written.spec, now.spec) ? 0 : 1;
  return { data, output, written, until: uid && generation ? { uid, generation: generation + step } : undefined };
}
