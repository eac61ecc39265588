/** A rollback also stops the rules that lead to the version, until it is given weight or they are written anew. */
import { fingerprint, orNothing } from '../model/json.ts';
import type { Rule, SplitSpec } from '../model/spec.ts';
import { type Weights, weightOf } from '../model/weights.ts';
import type { RampRun } from './types.ts';

export function isStopped(rule: Rule, run: RampRun | undefined): boolean {
  return run?.stoppedRules?.includes(fingerprint(rule)) ?? false;
}

/** `earlier` may be another ramp's run. `weights` are those wanted now. */
export function withStoppedRules(
  run: RampRun | undefined,
  earlier: RampRun | undefined,
  { rules = [] }: SplitSpec,
  weights: Weights,
): RampRun | undefined {
  if (!run) return undefined;
  const isJustRolledBack = run.phase === 'RolledBack' && (earlier?.key !== run.key || earlier.phase !== run.phase);
  const stopped = rules
    .filter(({ version }) => weightOf(weights, version) === 0)
    .filter((rule) => isStopped(rule, earlier) || (isJustRolledBack && rule.version === run.version));
  return { ...run, stoppedRules: orNothing(stopped.map((rule) => fingerprint(rule))) };
}
