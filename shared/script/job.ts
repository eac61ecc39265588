/** What passes between the Lua worker and those who use it. */
import { fingerprint, type JsonObject } from '../model/json.ts';

export const SCRIPT_LIMITS = {
  timeMs: 1000,
  memoryBytes: 32 * 2 ** 20,
  /** For the script, for `obj` and for the result, each. */
  textBytes: 2 ** 20,
  depth: 100,
  printedBytes: 16 * 1024,
} as const;

export interface ScriptJob {
  source: string;
  /** The script's global of that name. */
  obj: JsonObject;
}

export interface ScriptFailure {
  message: string;
  line?: number;
  /** A busy machine can cause it too, so the same job may succeed later. */
  transient?: true;
}

export interface ScriptOutcome {
  /** What the script returned. Absent exactly when there is a `failure`. */
  value?: unknown;
  failure?: ScriptFailure;
  /** The fields of `obj` that it looked at. Absent if it never started, or had to be stopped. */
  read?: string[];
  printed?: string;
}

/** By `keyOf` their jobs. */
export type ScriptOutcomes = ReadonlyMap<string, ScriptOutcome>;

/** Cells of the memory that the worker shares, which can be read even while a script never yields. */
export const PROGRESS = { line: 0, busy: 1, cells: 2 } as const;

/** Equal jobs have equal outcomes, and equal keys. */
export function keyOf(job: ScriptJob): string {
  return fingerprint(job, 64);
}

export function describeFailure(script: string, { line, message }: ScriptFailure): string {
  return `${script}${line === undefined ? '' : `:${line}`}: ${message}`;
}
