/** Named sets of steps, checks and gates, which an operator keeps for every team's ramps. */
import * as v from 'valibot';
import { POLICIES_CONFIG_MAP } from '../../shared/installation/names.ts';
import { policyFields } from '../../shared/model/spec.ts';
import { normalCheck, parseGate } from '../../shared/ramp/check.ts';
import { LEAST_PERIOD_MS, parseSteps, rampDuration } from '../../shared/ramp/spec.ts';
import { RAMP_LIMITS, type RampPolicy } from '../../shared/ramp/types.ts';
import { definitionIn } from './definitions.ts';
import type { Data } from './round.ts';

const SHIPPED = {
  default: '{steps: "5,25,50,100", interval: 5m, checks: [error-rate<1%, p95<2x]}',
};

const countUpTo = (most: number): v.GenericSchema<number | undefined> =>
  v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(most)));

/** No API server has judged a policy, so the limits that the CRD puts on a Split are repeated here. */
const policySchema = v.strictObject({
  ...policyFields,
  steps: v.optional(v.union([v.string(), v.number(), policyFields.steps])),
  minRequests: countUpTo(RAMP_LIMITS.minRequests),
  failureLimit: countUpTo(RAMP_LIMITS.failureLimit),
});

export function policyNamed(name: string, policies: Data): RampPolicy {
  const place = { configMap: POLICIES_CONFIG_MAP, key: name };
  return definitionIn({ ...SHIPPED, ...policies }, place, policySchema, ({ steps, checks, before, ...rest }) => {
    for (const field of ['interval', 'noDataLimit', 'checkInterval', 'window'] as const) {
      if (rest[field] !== undefined) rampDuration(rest[field], field, LEAST_PERIOD_MS);
    }
    return {
      ...rest,
      steps: typeof steps === 'string' || typeof steps === 'number' ? parseSteps(String(steps)) : steps,
      checks: checks?.map(normalCheck),
      before: before?.map((text) => parseGate(text).text),
    };
  });
}
