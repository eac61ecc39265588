/** What a script must do with the `obj` that it is given. */
import { isJsonObject, type JsonObject } from '../model/json.ts';
import type { ScriptFailure, ScriptOutcome } from './job.ts';

/** The part of a target that a script sees and replaces. */
export interface TargetData {
  spec?: unknown;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** OpenKruise's scripts know only a stable and a canary version. */
export function isTwoWay({ read }: ScriptOutcome): boolean {
  return read !== undefined && !read.includes('versions');
}

function shapeFault(result: unknown): ScriptFailure | undefined {
  if (!isJsonObject(result)) return { message: 'it returned no named fields. End with: return obj.data' };
  for (const field of ['labels', 'annotations']) {
    const map = result[field] ?? {};
    if (!isJsonObject(map)) return { message: `the ${field} that it returned must map names to strings` };
    const [name] = Object.entries(map).find(([, value]) => typeof value !== 'string') ?? [];
    if (name !== undefined) return { message: `${field}["${name}"] must be a string. Use tostring` };
  }
  return undefined;
}

/** Why the outcome must not be applied; undefined if it may be. */
export function faultOf(obj: JsonObject, outcome: ScriptOutcome): ScriptFailure | undefined {
  const versions = Array.isArray(obj.versions) ? obj.versions.filter(isJsonObject) : [];
  const count = versions.filter(({ weight }) => weight !== 0).length;
  // A script that failed before it looked at any weight may be of either sort, and its own error says more.
  const expectedCanary = !outcome.failure || outcome.read?.some((field) => /^canary|^stableWeight$/.test(field));
  if (count > 2 && isTwoWay(outcome) && expectedCanary) {
    return {
      message: `it is a two-way script (it never reads obj.versions), but ${count} versions have traffic. Give traffic to at most two, or make the script use obj.versions`,
    };
  }
  return outcome.failure ?? shapeFault(outcome.value);
}
