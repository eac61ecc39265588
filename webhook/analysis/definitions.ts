/** Reads one key of an operator's ConfigMap. Its errors end up in statuses, and so name the place and quote no value. */
import * as v from 'valibot';
import { parseDocument } from 'yaml';
import { InputError, messageOf } from '../../shared/errors.ts';
import { SYSTEM_NAMESPACE } from '../../shared/installation/names.ts';
import type { Data } from './round.ts';

const MOST_NAMES = 10;

/** `read` may throw, to say what else is wrong. */
export function definitionIn<Input, Value>(
  data: Data,
  { configMap, key }: { configMap: string; key: string },
  schema: v.GenericSchema<Input>,
  read: (input: Input) => Value,
): Value {
  const place = `ConfigMap ${SYSTEM_NAMESPACE}/${configMap}`;
  if (!Object.hasOwn(data, key)) {
    const known = Object.keys(data).slice(0, MOST_NAMES).join(', ') || 'none';
    throw new InputError(`${place} has no key ${key}. It has: ${known}`);
  }
  try {
    const document = parseDocument(data[key] ?? '');
    const [broken] = document.errors;
    if (broken) throw new Error(`line ${broken.linePos?.[0].line} is not valid YAML`);
    const input: unknown = document.toJS();
    if (v.is(schema, input)) return read(input);
    const [issue] = v.safeParse(schema, input).issues ?? [];
    const path = issue && v.getDotPath(issue);
    throw new Error(path ? `the field ${path} is unknown, missing or not valid` : 'it must be a map of fields');
  } catch (error) {
    throw new InputError(`${place}, key ${key}: ${messageOf(error).replace(/\.$/, '')}`);
  }
}
