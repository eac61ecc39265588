/**
 * The record: an annotation on each route that we manage. With it, a route can be rewritten from nothing but itself,
 * which is what lets admission work without a cache.
 */
import type { KubeObject } from '../kube/objects.ts';
import { canonicalJson, isJsonObject, parseJson } from './json.ts';
import { RECORD_ANNOTATION, ROUTED_LABEL, SERVICE_LABEL } from './labels.ts';
import type { Decisions, Mirror, Rule, SplitSpec, Sticky } from './split.ts';
import type { Weights } from './weights.ts';

const RECORD_FORMAT = 1;

/** What release writes. A record that is merely absent would be filled in again from the old object. */
export const EMPTY_RECORD = '{}';

/** A name by which a destination reaches one version: a subset, a Service or an Upstream. */
export interface Backend {
  version: string;
  name: string;
  /** The plain backend that it stands in for, where a Service has several. */
  of?: string;
}

/** A backend of the user's. One that is `gone` is still recognised in routes, but never written. */
export interface Alias extends Backend {
  gone?: true;
  /** Where that may differ from the Service's. */
  namespace?: string;
}

/** How routes name one Service and its versions. */
export interface Addressing {
  /** What we write. */
  backends: Backend[];
  aliases?: Alias[];
  /** Names for the plain Service besides its own, such as its full host name, or `namespace/name` of what fronts it. */
  plain?: string[];
  ports?: number[];
}

/** Enough of a Split to rebuild it. */
export interface SplitCopy extends Decisions {
  spec: SplitSpec;
}

/** What one route must do for one Service. */
export interface Routing extends Addressing {
  namespace: string;
  service: string;
  /** The effective weights; none is 0. */
  weights: Weights;
  /** In match order, and only those whose version can serve. */
  rules?: Rule[];
  mirror?: Mirror;
  sticky?: Sticky;
  /** The relays that exist and have settled; see `Provider.relays`. */
  relays?: string[];
  /** Hand edits to the weights are left alone. */
  suspended?: true;
  /** An order that `rewrite` carries out and then drops: hand the route back, as it was or as it is. */
  leave?: 'restore' | 'keep';
  /** An order that `rewrite` carries out and then drops: make the user's pins part of the split. */
  takeOver?: true;
  split?: SplitCopy;
  /** The Split that this was last changed from. A reader that holds an older one is behind, and must not write. */
  source?: { uid?: string; generation?: number };
}

/** A relay that a list names, and the user's destinations that it replaced. */
export interface Relayed<Destination = unknown> {
  relay: Destination;
  members: Destination[];
}

/** A destination list that we rewrote. */
export interface Slot {
  /** Identifies its rule, by what that matches. */
  rule: string;
  original: unknown[];
  /** A fingerprint of what we wrote. */
  written: string;
  /** `namespace/service/version` for each version in it. */
  versions: string[];
  /** The factor by which the other destinations' weights were multiplied. */
  scale?: number;
  /** What we added to the rule's mirrors. */
  mirrors?: unknown[];
  /** The Set-Cookie values that we added to its destinations. */
  cookies?: string[];
  relayed?: Relayed[];
}

/** What we did to the route as it is stored. Only `rewrite` changes it. */
export interface Edits {
  slots?: Slot[];
  /** Rules that name a version and are the user's. */
  pins?: string[];
  /** Fingerprints of the rules that we added. */
  added?: string[];
  /** For a provider that keeps the user's whole original instead of slots. */
  original?: unknown;
  /** The destinations as the user spelled them, where `slots` holds them in another notation. */
  spelled?: unknown;
  /** `|name|name|`: the destination names that the webhook's CEL condition guards while the server is down. */
  guarded?: string;
}

export interface RouteRecord {
  format: number;
  /** Rises with every change to `services`, so that an exported copy of the route cannot bring old weights back. */
  serial: number;
  services: Routing[];
  edits: Edits;
}

export function blankRecord(): RouteRecord {
  return { format: RECORD_FORMAT, serial: 0, services: [], edits: {} };
}

function isListOf(value: unknown, isItem: (item: Record<string, unknown>) => boolean): boolean {
  return Array.isArray(value) && value.every((item) => isJsonObject(item) && isItem(item));
}

function isRouting({ namespace, service, weights, backends }: Record<string, unknown>): boolean {
  return (
    typeof namespace === 'string' &&
    typeof service === 'string' &&
    isListOf(weights, ({ version, weight }) => typeof version === 'string' && Number.isInteger(weight)) &&
    isListOf(backends, ({ version, name }) => typeof version === 'string' && typeof name === 'string')
  );
}

function isSlot({ original, versions }: Record<string, unknown>): boolean {
  return isListOf(original, () => true) && Array.isArray(versions);
}

function parsedRecord(route: KubeObject | undefined): unknown {
  return parseJson(route?.metadata.annotations?.[RECORD_ANNOTATION]);
}

/** Undefined if the route has none, or one that is empty, damaged or of another format. */
export function readRecord(route: KubeObject | undefined): RouteRecord | undefined {
  const record = parsedRecord(route);
  const isSound =
    isJsonObject(record) &&
    record.format === RECORD_FORMAT &&
    Number.isInteger(record.serial) &&
    isListOf(record.services, isRouting) &&
    isJsonObject(record.edits) &&
    isListOf(record.edits.slots ?? [], isSlot);
  return isSound ? (record as unknown as RouteRecord) : undefined;
}

/** A later release wrote the record, so this one must leave the route alone. */
export function hasNewerRecord(route: KubeObject): boolean {
  const record = parsedRecord(route);
  return isJsonObject(record) && typeof record.format === 'number' && record.format > RECORD_FORMAT;
}

export function hasEmptyRecord(route: KubeObject): boolean {
  return route.metadata.annotations?.[RECORD_ANNOTATION] === EMPTY_RECORD;
}

export function isFor(routing: Routing, namespace: string, service: string): boolean {
  return routing.namespace === namespace && routing.service === service;
}

/** `namespace/service`. */
export function subjectOf({ namespace, service }: Pick<Routing, 'namespace' | 'service'>): string {
  return `${namespace}/${service}`;
}

export function routingIn(record: RouteRecord | undefined, namespace: string, service: string): Routing | undefined {
  return record?.services.find((routing) => isFor(routing, namespace, service));
}

/** The record with this Service's routing replaced in its place, or added last. */
export function withRouting(record: RouteRecord, routing: Routing): RouteRecord {
  const earlier = routingIn(record, routing.namespace, routing.service);
  const services = earlier
    ? record.services.map((entry) => (entry === earlier ? routing : entry))
    : [...record.services, routing];
  return { ...record, services };
}

/**
 * The route with the record on it. The label that brings admission is for users' routes: ours have no other writer, and
 * admission runs no scripts.
 */
export function withRecord<T extends KubeObject>(route: T, record: RouteRecord): T {
  const { labels, annotations } = (record.edits.original === undefined ? route : withoutRecord(route)).metadata;
  const needsAdmission = labels?.[SERVICE_LABEL] === undefined && record.edits.original === undefined;
  const text = record.services.length === 0 ? EMPTY_RECORD : canonicalJson(record);
  return {
    ...route,
    metadata: {
      ...route.metadata,
      labels: needsAdmission ? { ...labels, [ROUTED_LABEL]: 'true' } : labels,
      annotations: { ...annotations, [RECORD_ANNOTATION]: text },
    },
  };
}

export function withoutRecord<T extends KubeObject>(route: T): T {
  const { [ROUTED_LABEL]: _label, ...labels } = route.metadata.labels ?? {};
  const { [RECORD_ANNOTATION]: _record, ...annotations } = route.metadata.annotations ?? {};
  const orNone = (map: Record<string, string>): typeof map | undefined =>
    Object.keys(map).length > 0 ? map : undefined;
  return { ...route, metadata: { ...route.metadata, labels: orNone(labels), annotations: orNone(annotations) } };
}
