/** For commands that change other objects than a Split. */
import { isJsonObject } from '../../shared/model/json.ts';
import type { Context } from '../context.ts';
import { diffLines, type ObjectChange } from '../view/diff.ts';

/** The object as a merge patch would leave it. */
export function patched<T>(object: T, patch: unknown): T {
  if (!isJsonObject(patch)) return patch as T;
  const result: Record<string, unknown> = isJsonObject(object) ? { ...object } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = patched(result[key], value);
  }
  return result as T;
}

export function printRehearsal(context: Context, changes: ObjectChange[]): void {
  const lines = diffLines(changes, context.style);
  context.print(...lines);
  context.note(lines.length > 0 ? 'Dry run: nothing was changed.' : 'Dry run: nothing would change.');
}
