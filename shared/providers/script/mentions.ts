/** Where an object of a kind that we know nothing about names a Service. */
import { isJsonObject, parseJson } from '../../model/json.ts';
import type { TargetData } from '../../script/contract.ts';

/** A scalar, and the keys that lead to it. Positions in lists are left out. */
export interface Leaf {
  keys: string[];
  value: unknown;
}

export function leavesOf(value: unknown, keys: string[] = []): Leaf[] {
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, keys));
  if (!isJsonObject(value)) return [{ keys, value }];
  return Object.entries(value).flatMap(([key, member]) => leavesOf(member, [...keys, key]));
}

/** `change` is also given the map or list that holds the leaf. */
export function mapLeaves(
  root: unknown,
  change: (leaf: Leaf, holder: unknown) => unknown,
  rootKeys: string[] = [],
): unknown {
  const walk = (value: unknown, keys: string[], holder: unknown): unknown => {
    if (Array.isArray(value)) return value.map((item) => walk(item, keys, value));
    if (!isJsonObject(value)) return change({ keys, value }, holder);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, walk(item, [...keys, key], value)]));
  };
  return walk(root, rootKeys, undefined);
}

const ADDRESS =
  /^([a-z][a-z0-9+]*:\/\/)?([a-z0-9-]+)(?:\.([a-z0-9-]+)(?:\.svc(?:\.[a-z0-9.-]+)?)?)?(?::[\w-]+)?(?:\/.*)?$/;

/** The Service of this namespace that a value such as `web`, `web.shop.svc:80` or `http://web/` would name. */
export function serviceIn(value: unknown, namespace: string): string | undefined {
  const [text, scheme, name, qualifier = namespace] = (typeof value === 'string' && ADDRESS.exec(value)) || [];
  return qualifier === namespace && (scheme || !text?.includes('/')) ? name : undefined;
}

/** `address` is one that `serviceIn` accepts. */
function withService(address: string, service: string): string {
  return address.replace(/^([a-z0-9+]+:\/\/)?[a-z0-9-]+/, `$1${service}`);
}

/** Under these keys a Service's name says which requests are meant, or is a coincidence. */
const NEVER_A_DESTINATION =
  /^(hosts|hostnames?|domains|sniHosts|fqdn|match(es|ers)?|conditions|rewrite|redirect|tls\w+|sources)$|labels|selectors?$|header|secret|namespace|account/i;
const PART_OF_A_DESTINATION = /^(kind|type|port|portName|subset)$/;
const DESTINATION = /service|backend|destination|upstream|^(to|target|stable|primary)/i;

function isDestination(keys: string[]): boolean {
  const [last = '', parent = ''] = keys.toReversed();
  return DESTINATION.test(last) || (/^(name|host|url|address)$/.test(last) && DESTINATION.test(parent));
}

function mayBeDestination(keys: string[]): boolean {
  const inner = keys.slice(keys[0] === 'spec' ? 1 : 2);
  return !inner.some((key) => NEVER_A_DESTINATION.test(key)) && !PART_OF_A_DESTINATION.test(keys.at(-1) ?? '');
}

/** Annotations that hold JSON are opened, since some controllers take their backends from one. */
function opened({ spec, annotations = {} }: TargetData): { spec: unknown; annotations: Record<string, unknown> } {
  const structured = Object.entries(annotations).flatMap(([name, text]) => {
    const value = parseJson(text);
    return typeof value === 'object' && value !== null ? [[name, value] as const] : [];
  });
  return { spec, annotations: Object.fromEntries(structured) };
}

export interface Repointing {
  namespace: string;
  plain: string;
  stable: string;
  canary: string;
}

/**
 * A two-way script leaves the stable share on the plain Service, which here selects every version. This moves it to the
 * stable version's Service. A name counts as a destination if it stands in the kind of field where the script put the
 * canary, if the script put it there itself, or if the field is called like one.
 */
export function repointed(output: TargetData, original: TargetData, names: Repointing): TargetData {
  const naming = (data: TargetData, service: string): string[][] =>
    leavesOf(opened(data))
      .filter(({ value }) => serviceIn(value, names.namespace) === service)
      .map(({ keys }) => keys);
  const field = (keys: string[]): string => keys.slice(-2).join('/');
  const canaryFields = new Set(naming(output, names.canary).map(field));
  const usersPaths = new Set(naming(original, names.plain).map((keys) => keys.join('/')));
  // Beside a list of backends that holds both, a name at the top is the address that callers use.
  const isSideBySide = naming(output, names.plain).some((keys) => canaryFields.has(field(keys)));

  const change = ({ keys, value }: Leaf, holder: unknown): unknown => {
    if (serviceIn(value, names.namespace) !== names.plain) return value;
    // A subset is defined on the plain Service alone, and has chosen its pods already.
    if (isJsonObject(holder) && holder.subset !== undefined) return value;
    const isPlausible = mayBeDestination(keys) && !(isSideBySide && keys.length === 2);
    const isStable =
      canaryFields.has(field(keys)) || (isPlausible && (isDestination(keys) || !usersPaths.has(keys.join('/'))));
    return isStable ? withService(String(value), names.stable) : value;
  };

  const annotations = Object.entries(opened(output).annotations).flatMap(([name, value]) => {
    const text = JSON.stringify(mapLeaves(value, change, ['annotations', name]));
    return text === JSON.stringify(value) ? [] : [[name, text] as const];
  });
  return {
    ...output,
    spec: mapLeaves(output.spec, change, ['spec']),
    annotations: output.annotations && { ...output.annotations, ...Object.fromEntries(annotations) },
  };
}
