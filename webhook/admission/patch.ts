import jsonpatch from 'jsonpatch';
import { isJsonObject, type JsonObject, sameJson } from '../../shared/model/json.ts';

export type Operation = { op: 'add'; path: string; value: unknown } | { op: 'remove'; path: string };

/** `add` also replaces. A missing parent is added whole, and so is a list that differs. */
function operationsBetween(before: JsonObject, after: JsonObject, parent: string): Operation[] {
  const operations: Operation[] = [];
  const pathOf = (key: string): string => `${parent}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
  for (const [key, value] of Object.entries(after)) {
    const old = Object.hasOwn(before, key) ? before[key] : undefined;
    if (value === old || value === undefined) continue;
    if (isJsonObject(old) && isJsonObject(value)) operations.push(...operationsBetween(old, value, pathOf(key)));
    else if (!sameJson(old, value)) operations.push({ op: 'add', path: pathOf(key), value });
  }
  for (const key of Object.keys(before)) {
    if (!Object.hasOwn(after, key) || after[key] === undefined) operations.push({ op: 'remove', path: pathOf(key) });
  }
  return operations;
}

/** The RFC 6902 patch from `before` to `after`, proved by applying it with another implementation. */
export function checkedPatch(before: object, after: object): Operation[] {
  const operations = operationsBetween(before as JsonObject, after as JsonObject, '');
  if (operations.length > 0 && !sameJson(jsonpatch.apply_patch(before, operations), after)) {
    throw new Error('the patch does not give the intended object');
  }
  return operations;
}
