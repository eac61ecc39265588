/** Short forms for the OpenAPI schema of the Split. */
import { LABEL_VALUE_PATTERN } from '../shared/model/names.ts';

export type Schema = Record<string, unknown>;

export const text = (maxLength: number, pattern?: string): Schema => ({ type: 'string', maxLength, pattern });
export const integer = (minimum: number, maximum: number): Schema => ({ type: 'integer', minimum, maximum });
export const list = (items: Schema, maxItems: number): Schema => ({ type: 'array', items, maxItems });
export const keyedBy = (key: string): Schema => ({
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': [key],
});
export const holds = (rule: string, message: string): Schema => ({ 'x-kubernetes-validations': [{ rule, message }] });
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

export const version = text(63, LABEL_VALUE_PATTERN);
