/**
 * Anyone who can edit an object can edit its annotations, so what we read back from one is input. It is checked whole
 * against a schema, and its type comes from that schema.
 */
import * as v from 'valibot';
import { isJsonObject, type JsonObject, parseJson } from './json.ts';
import { isLabelValue, LABEL_VALUE_PATTERN } from './names.ts';
import { FULL } from './weights.ts';

/** An object of a shape that only its provider knows. */
export const anyObject = v.custom<JsonObject>(isJsonObject);

/** Valibot's `object`, which would take a list too. Keys that it does not name are a later release's, and are allowed. */
export function object<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<v.InferInput<v.ObjectSchema<Entries, undefined>>> {
  return v.pipe(v.custom<v.InferInput<v.ObjectSchema<Entries, undefined>>>(isJsonObject), v.object(entries));
}

/** Adds OpenAPI keywords, which go into the CRD. The API server enforces them, and we do not. */
export function inCrd<Value>(schema: v.GenericSchema<Value>, keywords: JsonObject): v.GenericSchema<Value> {
  return v.pipe(schema, v.metadata(keywords));
}

export function listOfAtMost<Item>(item: v.GenericSchema<Item>, maxItems: number): v.GenericSchema<Item[]> {
  return inCrd(v.pipe(v.array(item), v.maxLength(maxItems)), { maxItems });
}

export const count = inCrd(v.pipe(v.number(), v.safeInteger(), v.minValue(0)), { type: 'integer' });
export const flag = v.optional(v.literal(true));
export const texts = v.array(v.string());
export const labels = v.record(v.string(), v.string());
export const version = inCrd(v.pipe(v.string(), v.check(isLabelValue)), {
  maxLength: 63,
  pattern: LABEL_VALUE_PATTERN,
});
const weight = inCrd(v.pipe(count, v.maxValue(FULL)), { minimum: 0, maximum: FULL });
export const weights = v.array(object({ version, weight }));
export const time = v.pipe(
  v.string(),
  v.check((text) => !Number.isNaN(Date.parse(text))),
);

/** The value itself, with any keys that the schema does not name. Undefined unless all of it is sound. */
export function readJson<Value>(schema: v.GenericSchema<Value>, text: string | undefined): Value | undefined {
  const value = parseJson(text);
  return v.is(schema, value) ? value : undefined;
}

/** The sound items of a JSON list. */
export function readJsonItems<Item>(schema: v.GenericSchema<Item>, text: string | undefined): Item[] {
  const list = parseJson(text);
  return Array.isArray(list) ? list.filter((item): item is Item => v.is(schema, item)) : [];
}
