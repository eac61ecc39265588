/** Istio's kinds, as far as we read them, and how it resolves a host. */
import type { KindSpec, KubeObject, Labels } from '../../kube/objects.ts';
import type { Settings } from '../../model/settings.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import type { TextMatch } from '../weighted-rules/text-match.ts';

const NETWORKING = { group: 'networking.istio.io', versions: ['v1', 'v1beta1', 'v1alpha3'] };
export const VIRTUAL_SERVICES: KindSpec = { ...NETWORKING, kind: 'VirtualService', plural: 'virtualservices' };
export const DESTINATION_RULES: KindSpec = { ...NETWORKING, kind: 'DestinationRule', plural: 'destinationrules' };

export const SECTIONS = ['http', 'tcp', 'tls'] as const;

export interface Address {
  host?: string;
  subset?: string;
  port?: { number?: number };
}

export interface Destination {
  destination?: Address;
  weight?: number;
  headers?: { response?: { add?: Record<string, string> } };
}

export interface RequestMatch {
  uri?: TextMatch;
  ignoreUriCase?: boolean;
  method?: TextMatch;
  authority?: TextMatch;
  scheme?: TextMatch;
  headers?: Record<string, TextMatch>;
  queryParams?: Record<string, TextMatch>;
  withoutHeaders?: Record<string, TextMatch>;
  sourceLabels?: Labels;
  sourceNamespace?: string;
  gateways?: string[];
  port?: number;
  sniHosts?: string[];
}

export interface Rule {
  name?: string;
  match?: RequestMatch[];
  route?: Destination[];
  rewrite?: { uri?: string };
  delegate?: { name?: string; namespace?: string };
  mirror?: Address;
  mirrors?: { destination?: Address }[];
}

export type VirtualService = KubeObject<
  { hosts?: string[]; gateways?: string[]; exportTo?: string[] } & Partial<Record<(typeof SECTIONS)[number], Rule[]>>
>;

export interface Subset {
  name: string;
  labels?: Labels;
}

export type DestinationRule = KubeObject<{
  host?: string;
  subsets?: Subset[];
  trafficPolicy?: unknown;
  exportTo?: string[];
  workloadSelector?: unknown;
}>;

export function rulesOf({ spec }: VirtualService): Rule[] {
  return SECTIONS.flatMap((section) => listOf(spec?.[section]));
}

/** Every address that the route sends or copies traffic to. */
export function addressesOf(route: VirtualService): Address[] {
  return rulesOf(route).flatMap((rule) =>
    [...listOf(rule.route), ...listOf(rule.mirrors), { destination: rule.mirror }].flatMap(
      ({ destination }) => destination ?? [],
    ),
  );
}

export function fullHost(name: string, namespace: string, { clusterDomain }: Settings): string {
  return `${name}.${namespace}.svc.${clusterDomain}`;
}

/** Only a host without a dot is expanded: Istio takes `shop.prod` literally, and finds no Service of that name. */
export function resolveHost(host: string, object: KubeObject, settings: Settings): string {
  return host === '*' || host.includes('.') ? host : fullHost(host, object.metadata.namespace ?? '', settings);
}

export const MESH = 'mesh';
/** In `exportTo`. */
export const EVERYWHERE = '*';

export function gatewaysOf({ spec, metadata }: VirtualService): string[] {
  const named = spec?.gateways?.length ? spec.gateways : [MESH];
  return named.map((name) => (name === MESH || name.includes('/') ? name : `${metadata.namespace}/${name}`));
}

export function isDelegate({ spec }: VirtualService): boolean {
  return !spec?.hosts?.length;
}

export function entriesOf({ match }: Rule): RequestMatch[] {
  return listOf(match).length > 0 ? listOf(match) : [{}];
}

/** A gateway tries such an entry after those of every other route for the host. */
export function isCatchAll({ uri, method, authority, scheme, ...entry }: RequestMatch): boolean {
  const maps = { ...entry.headers, ...entry.withoutHeaders, ...entry.queryParams };
  const takesAnyPath = !uri || uri.prefix === '/' || uri.regex === '.*';
  return takesAnyPath && !method && !authority && !scheme && Object.keys(maps).length === 0;
}
