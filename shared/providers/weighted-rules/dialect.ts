/**
 * Most routes are lists of rules, each with a list of weighted destinations. This folder adopts, expands and releases
 * any such route; a `Dialect` tells it how one API spells them. No method may mutate its arguments.
 */
import type { KubeObject } from '../../kube/objects.ts';
import type { Addressing, Relayed, Routing, Rival } from '../../model/record.ts';
import type { Match } from '../../model/split.ts';
import { RewriteError } from '../provider.ts';

/** What a destination reaches of one Service. */
export type Reach =
  | { to: 'plain' }
  /** `usersOwn`: through a backend of the user's that exists. */
  | { to: 'version'; version: string; usersOwn: boolean }
  /** Some of its pods, chosen by something other than their version. */
  | { to: 'mixture'; name: string };

export interface Section<Rule> {
  name: string;
  rules: Rule[];
  /** Its rules see requests, not just connections, so they can match, mirror and set cookies. */
  seesRequests: boolean;
}

export interface Narrowed<Rule> {
  /** Empty where no request can satisfy both matches. */
  rules: Rule[];
  /** Why some requests that satisfy both cannot be matched. */
  omission?: string;
  /** Why a copy would do harm. The Split's rule, or its stickiness, is then left out of the whole route. */
  refusal?: string;
}

export interface NarrowingContext<Rule> {
  route: KubeObject;
  /** The user's other rules in the section. */
  siblings: Rule[];
  rivals: Rival<Rule>[];
  /** For APIs that name rules. */
  label: string;
  /** Our matches that must win over this one, for APIs in which a place in the list does not see to that. */
  outranking: Match[];
}

/** A share of a list that a companion could divide on the list's behalf. */
export interface CompanionRequest<Destination> {
  route: KubeObject;
  routing: Routing;
  /** The user's destinations that hold the share. */
  members: Destination[];
  isPlain: boolean;
  /** What would replace them, with weights. */
  parts: Destination[];
  /** The version that takes it all, in a rule that we add. */
  only?: string;
  /** Where the routing's mirror goes. */
  mirror?: Destination;
}

/** A rule, and what breaks a tie with another. */
export interface Placed<Rule> {
  rule: Rule;
  /** The lower wins. */
  place: number;
  /** What Traefik adds to its priority instead: the number of rules from it to the end of the list. */
  lead: number;
}

/** A rule as it is written, and the user's rule that it is, or is a copy of. */
export interface Written<Rule> extends Placed<Rule> {
  origin: Placed<Rule>;
  /** The same for the copies that ask for the same match of ours. */
  copiedFor?: string;
}

/** For APIs in which more conditions win over an earlier place in the list. */
export interface Precedence<Rule> {
  /** Some request that both match goes to `one`. */
  outranks(route: KubeObject, one: Placed<Rule>, other: Placed<Rule>): boolean;
  /** `added`, a narrowed copy of `owner`, would take requests that `rival` wins from `owner`. */
  overtakes(route: KubeObject, added: Placed<Rule>, owner: Placed<Rule>, rival: Placed<Rule>): boolean;
  /** A rule that takes requests which went elsewhere before, and the other route that had them, if it is another. */
  captureIn(
    route: KubeObject,
    list: Written<Rule>[],
    rivals: Rival<Rule>[],
  ): { by: Written<Rule>; from?: string } | undefined;
}

export interface Dialect<Rule, Destination> {
  /** The most that the API takes: one weight, the destinations of a rule, the rules of a section, their matches. */
  limits: { weight: number; destinations?: number; rules?: number; matches?: number };
  precedence?: Precedence<Rule>;

  sections(route: KubeObject): Section<Rule>[];
  withSection(route: KubeObject, name: string, rules: Rule[]): KubeObject;

  /** What the rule matches. It identifies the rule across the user's other edits. */
  matchOf(rule: Rule): unknown;
  /** The rule picks out particular callers (by header, query and the like) rather than a part of the site. */
  isTargeted(rule: Rule): boolean;
  destinationsOf(rule: Rule): Destination[];
  withDestinations(rule: Rule, destinations: Destination[]): Rule;

  reach(destination: Destination, routing: Routing, route: KubeObject): Reach | undefined;
  /** The same destination for one version, or with none for the plain Service. */
  pointAt(destination: Destination, routing: Routing, version: string | undefined): Destination;
  /** The weight that counts, given the API's default and whether the destination is the only one. */
  weightOf(destination: Destination, isAlone: boolean): number;
  statedWeight(destination: Destination): number | undefined;
  withWeight(destination: Destination, weight: number | undefined): Destination;

  /** Copies of the rule, with all its settings, that take only those of its requests that also satisfy `match`. */
  narrow?(rule: Rule, match: Match, context: NarrowingContext<Rule>): Narrowed<Rule>;
  cookies?: {
    /** Why the rule's answers cannot carry a cookie of ours. */
    obstacle?(rule: Rule): string | undefined;
    add(destination: Destination, setCookie: string): Destination;
    remove(destination: Destination, setCookies: string[]): Destination;
  };
  mirrors?: {
    entry(destination: Destination, percent: number): unknown;
    /** A string says why the rule cannot take it. */
    add(rule: Rule, entry: unknown): Rule | string;
    remove(rule: Rule, entry: unknown): Rule;
  };
  /** For APIs that keep weights, stickiness or mirrors in objects of their own: see `Provider.companions`. */
  companions?: {
    /** Undefined where the parts are to stand in the list themselves. */
    standIn(request: CompanionRequest<Destination>): Destination | undefined;
    /** The user's destinations that a companion replaced. Undefined for anything that is no companion of ours. */
    membersOf(
      destination: Destination,
      known: Relayed<Destination>[],
      context: { route: KubeObject; routings: Routing[] },
    ): Destination[] | undefined;
  };
}

/** The version that a backend name stands for. */
export function reachByName({ aliases, backends }: Addressing, name: string): Reach | undefined {
  const alias = aliases?.find((candidate) => candidate.name === name);
  const backend = backends.find((candidate) => candidate.name === name) ?? alias;
  return backend && { to: 'version', version: backend.version, usersOwn: alias !== undefined && !alias.gone };
}

export function backendName(routing: Routing, version: string, of?: string): string {
  const backend = routing.backends.find((candidate) => candidate.version === version && candidate.of === of);
  if (!backend) throw new RewriteError(`its record has no backend for version ${version} of ${routing.service}`);
  return backend.name;
}

/** The object with `key` set, or without it if the value is undefined or an empty list or map. */
export function withField<T extends object, Key extends keyof T>(object: T, key: Key, value: T[Key] | undefined): T {
  const isEmpty = value === undefined || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);
  const copy = { ...object, [key]: value };
  if (isEmpty) delete copy[key];
  return copy;
}

/** The objects in what should be a list of them. Admission runs before validation, so it may be anything. */
export function listOf<T>(value: T[] | undefined): T[] {
  return Array.isArray(value) && value.every((item) => typeof item === 'object' && item !== null) ? value : [];
}
