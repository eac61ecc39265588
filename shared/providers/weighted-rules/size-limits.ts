/** How much a route and its record may grow before the API server refuses them. */
import type { KubeObject } from '../../kube/objects.ts';
import { sameJson } from '../../model/json.ts';
import { RECORD_ANNOTATION } from '../../model/labels.ts';
import { type Edits, type RouteRecord, type Routing, readRecord, withChecksums } from '../../model/record.ts';
import { sum } from '../../model/weights.ts';
import { RewriteError } from '../provider.ts';

/** Kubernetes' limit on one object's annotations, keys and values together. */
export const ANNOTATION_BYTES = 256 * 1024;
/** etcd takes 1.5 MiB by default. The rest is for managed fields and status. */
export const ROUTE_BYTES = 1400 * 1024;
/** What 16 versions with long names add to a record. */
const RESERVED_BYTES = 16 * 1024;
/** What `Slot.scale` adds, which comes and goes with the weights. */
const SCALE_BYTES = 16;

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** The route cannot hold all that was asked for, but may hold less. */
export class NoRoom extends RewriteError {}

export class TooLarge extends NoRoom {
  constructor() {
    super(`it would be larger than the ${kibibytes(ROUTE_BYTES)} that a route may take`);
  }
}

export function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

export function kibibytes(bytes: number): string {
  return `${Math.ceil(bytes / 1024)} KiB`;
}

/** The size of the route's annotations once it has this record. */
export function annotationBytes(route: KubeObject, record: RouteRecord): number {
  const all = { ...route.metadata.annotations, [RECORD_ANNOTATION]: JSON.stringify(withChecksums(record)) };
  return sum(Object.entries(all).map(([key, value]) => Buffer.byteLength(`${key}${value}`)));
}

/** The most that other weights could add to a shortened record. */
export function reserveFor({ slots = [] }: Edits): number {
  return RESERVED_BYTES + SCALE_BYTES * slots.filter(({ original }) => original.length > 1).length;
}

export function remedyFor(route: KubeObject): string {
  const copy = route.metadata.annotations?.[LAST_APPLIED];
  return typeof copy === 'string'
    ? `Divide the route, or free ${kibibytes(Buffer.byteLength(copy))}: remove the annotation ${LAST_APPLIED}, and apply with --server-side from then on`
    : 'Divide the route, or remove other annotations from it';
}

function withoutRules({ rules: _rules, ...routing }: Routing): Routing {
  const { split } = routing;
  return split ? { ...routing, split: { ...split, spec: { ...split.spec, rules: undefined } } } : routing;
}

/** The record without the Splits' rules, which alone can take most of the room. */
export function ruleless(record: RouteRecord, route: KubeObject): RouteRecord {
  const services = record.services.map(withoutRules);
  // Whoever plans sees that the rules are missing, and asks for them again. That alone is no change.
  const stored = readRecord(route);
  const isNext = stored?.serial === record.serial - 1 && stored.writtenOn?.uid === record.writtenOn?.uid;
  return isNext && sameJson(stored.services, services) ? { ...stored, edits: record.edits } : { ...record, services };
}

/** Slots whose size does not depend on the weights: each names its Services with an empty version, which stands for all. */
export function shortened(record: RouteRecord): RouteRecord {
  const slots = record.edits.slots?.map((slot) => ({
    ...slot,
    versions: [...new Set(slot.versions.map((mark) => mark.replace(/[^/]*$/, '')))],
  }));
  return { ...record, edits: { ...record.edits, slots } };
}
