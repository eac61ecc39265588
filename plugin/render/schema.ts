/** Checks a value against an OpenAPI schema and its CEL rules, as far as our own schemas use them. */
import { Environment } from '@marcbachmann/cel-js';
import { quoted } from '../../shared/errors.ts';
import { canonicalJson, isJsonObject, type JsonObject } from '../../shared/model/json.ts';

export interface Schema {
  type?: string;
  enum?: readonly unknown[];
  pattern?: string;
  minLength?: number;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
  items?: Schema;
  minItems?: number;
  maxItems?: number;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema;
  required?: string[];
  minProperties?: number;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-list-type'?: string;
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-validations'?: { rule: string; message: string }[];
}

const TYPES: Record<string, [expected: string, holds: (value: unknown) => boolean]> = {
  string: ['text (put it in quotes)', (value) => typeof value === 'string'],
  integer: ['a whole number', Number.isInteger],
  number: ['a number', Number.isFinite],
  boolean: ['true or false', (value) => typeof value === 'boolean'],
  array: ['a list', Array.isArray],
  object: ['a mapping', isJsonObject],
};

const cel = new Environment({ unlistedVariablesAreDyn: true }).registerFunction('list.sum(): int', (list: bigint[]) =>
  list.reduce((total, item) => total + item, 0n),
);

/** The API server drops a field that is null. */
function fieldsOf(object: JsonObject): [string, unknown][] {
  return Object.entries(object).filter(([, value]) => value != null);
}

/** CEL tells integers from other numbers. */
function typed(value: unknown, { type, items = {}, properties = {} }: Schema): unknown {
  if (Array.isArray(value)) return value.map((item) => typed(item, items));
  if (!isJsonObject(value)) return type === 'integer' ? BigInt(value as number) : value;
  return Object.fromEntries(fieldsOf(value).map(([key, field]) => [key, typed(field, properties[key] ?? {})]));
}

function outside(size: number, least = -Infinity, most = Infinity): string | undefined {
  if (size < least) return `at least ${least}`;
  return size > most ? `at most ${most}` : undefined;
}

function scalarFault(value: unknown, schema: Schema): string | undefined {
  const shown = typeof value === 'string' ? quoted(value) : JSON.stringify(value);
  if (schema.enum && !schema.enum.includes(value)) return `${shown} is not one of ${schema.enum.join(', ')}`;
  const range = typeof value === 'number' && outside(value, schema.minimum, schema.maximum);
  if (range) return `must be ${range}, not ${value}`;
  if (typeof value !== 'string') return undefined;
  const length = outside(Array.from(value).length, schema.minLength, schema.maxLength);
  if (length) return `must have ${length} characters`;
  return schema.pattern && !new RegExp(schema.pattern).test(value)
    ? `${shown} must match ${schema.pattern}`
    : undefined;
}

function listFaults(list: unknown[], schema: Schema, path: string): string[] {
  const size = outside(list.length, schema.minItems, schema.maxItems);
  if (size) return [`${path}: must have ${size} entries`];
  const faults = list.flatMap((item, index) => faultsIn(item, schema.items ?? {}, `${path}[${index}]`));
  if (faults.length > 0 || !schema['x-kubernetes-list-type']) return faults;
  const [key] = schema['x-kubernetes-list-map-keys'] ?? [];
  const keys = list.map((item) => canonicalJson(key && isJsonObject(item) ? item[key] : item));
  const twice = keys.find((one, index) => keys.indexOf(one) < index);
  return twice === undefined ? [] : [`${path}: ${twice} is listed twice`];
}

function objectFaults(object: JsonObject, schema: Schema, path: string): string[] {
  const { properties = {}, required = [], minProperties = 0, additionalProperties } = schema;
  const at = (key: string): string => (path ? `${path}.${key}` : key);
  const fields = fieldsOf(object);
  const known = Object.keys(properties).join(', ');
  return [
    ...required.filter((key) => object[key] == null).map((key) => `${at(key)}: is missing`),
    ...(fields.length < minProperties ? [`${path}: needs one of ${known}`] : []),
    ...fields.flatMap(([key, value]) => {
      const field = Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
      if (field) return faultsIn(value, field, at(key));
      return schema['x-kubernetes-preserve-unknown-fields'] ? [] : [`${at(key)}: unknown field. Known here: ${known}`];
    }),
  ];
}

/** Each as `path: cause`. */
export function faultsIn(value: unknown, schema: Schema, path = ''): string[] {
  const [expected, holds] = TYPES[schema.type ?? ''] ?? [];
  if (holds && !holds(value)) return [`${path}: must be ${expected}`];
  let faults: string[];
  if (Array.isArray(value)) faults = listFaults(value, schema, path);
  else if (isJsonObject(value)) faults = objectFaults(value, schema, path);
  else faults = [scalarFault(value, schema) ?? []].flat().map((fault) => `${path}: ${fault}`);
  if (faults.length > 0) return faults;
  return (schema['x-kubernetes-validations'] ?? [])
    .filter(({ rule }) => cel.evaluate(rule, { self: typed(value, schema) }) !== true)
    .map(({ message }) => `${path}: ${message}`);
}
