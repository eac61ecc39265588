/** Short forms for the OpenAPI schema of the Split. */
import { orNothing } from '../shared/model/json.ts';

export type Schema = Record<string, unknown>;

export const text = (maxLength: number, pattern?: string): Schema => ({ type: 'string', maxLength, pattern });
export const integer = (minimum: number, maximum: number): Schema => ({ type: 'integer', minimum, maximum });
export const list = (items: Schema, maxItems: number): Schema => ({ type: 'array', items, maxItems });
export const described = (description: string, ...parts: Schema[]): Schema => Object.assign({ description }, ...parts);
export const object = (properties: Record<string, Schema>, required?: string[]): Schema => ({
  type: 'object',
  properties,
  required,
});
export const open = (properties?: Record<string, Schema>): Schema => ({
  type: 'object',
  properties,
  'x-kubernetes-preserve-unknown-fields': true,
});

/** The parts of a Valibot schema or action that bear on OpenAPI. */
interface Node {
  type: string;
  pipe?: readonly Node[];
  wrapped?: Node;
  item?: Node;
  entries?: Record<string, Node>;
  options?: readonly unknown[];
  metadata?: Schema;
}

export function openApiOf({ type, pipe, wrapped, item, entries, options, metadata }: Node): Schema {
  if (pipe) return Object.assign({}, ...pipe.map(openApiOf));
  if (wrapped) return openApiOf(wrapped);
  if (item) return { type, items: openApiOf(item) };
  if (options) return { type: 'string', enum: options };
  if (!entries) return metadata ?? (['string', 'number', 'boolean'].includes(type) ? { type } : {});
  const fields = Object.entries(entries);
  const required = fields.flatMap(([name, field]) => (field.type === 'optional' ? [] : name));
  return object(Object.fromEntries(fields.map(([name, field]) => [name, openApiOf(field)])), orNothing(required));
}
