/**
 * Bounds the work of combining a Split's conditions with a route's, which grows with the product of their sizes. It is
 * counted in steps, not timed, so that admission, the controller and the plugin all give up at the same point.
 */
import { COST_LIMITS, patternCost } from '../../model/pattern-cost.ts';
import { covers } from '../../model/patterns.ts';
import { NoRoom } from './size-limits.ts';

/** A step is one instruction of a pattern on one character: 0.1 µs at worst. */
const MOST_STEPS = 3_000_000;
const STEPS_TO_COMPILE_ONE_INSTRUCTION = 50;
const STEPS_TO_READ_ONE_CHARACTER = 5;

/** The rewrite in progress, with the verdicts on each pattern so far. Rewrites are synchronous, so there is only one. */
let current: { steps: number; verdicts: Map<string, Map<string, boolean | undefined>> } | undefined;

/** Runs `work`, in which `spend` and `coversWithinEffort` throw `NoRoom` once the steps are used up. */
export function withBoundedEffort<T>(work: () => T): T {
  const outer = current;
  current = { steps: 0, verdicts: new Map() };
  try {
    return work();
  } finally {
    current = outer;
  }
}

export function spend(steps: number): void {
  if (!current) return;
  current.steps += steps;
  if (current.steps > MOST_STEPS) throw new NoRoom("there are too many conditions to combine with the route's own");
}

/** As `covers`. What is already in the cache of programs counts all the same. */
export function coversWithinEffort(pattern: string, value: string): boolean | undefined {
  const known = current?.verdicts.get(pattern);
  if (known?.has(value)) return known.get(value);
  spend(STEPS_TO_READ_ONE_CHARACTER * Math.min(pattern.length, COST_LIMITS.pattern));
  const cost = patternCost(pattern);
  if (cost > COST_LIMITS.pattern) return undefined;
  spend(cost * (value.length + (known ? 0 : STEPS_TO_COMPILE_ONE_INSTRUCTION)));
  const verdict = covers(pattern, value);
  current?.verdicts.set(pattern, (known ?? new Map()).set(value, verdict));
  return verdict;
}
