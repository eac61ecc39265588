/**
 * A test of whether a rate is over its limit, which stays valid however often it is looked at.
 *
 * For each of a few worse rates it sums the log of how much better that rate explains the requests than the limit does. For
 * a version within the limit, the mean of those likelihood ratios ever reaches K with a probability of at most 1/K
 * (Ville's inequality). With a limit of 1%, a failed request adds ln 4 to the sum for 4%, and a good one takes 0.03 off.
 */
import { sum } from '../model/weights.ts';
import type { Tally } from './types.ts';

/** The worse rates, as multiples of the limit. The last stands for a version that fails outright. */
const MULTIPLES = [1.5, 2, 4, 10, 50];

/** One round may bring this much of the evidence that is needed, so that a single burst of errors never suffices. */
const MOST_IN_A_ROUND = 0.75;

/** One for each of the worse rates. */
export type Sums = number[];

export const NO_EVIDENCE: Sums = MULTIPLES.map(() => 0);

/** What new requests add to the sums, against a rate between 0 and 1. */
export function againstLimit({ requests, bad }: Tally, limit: number): Sums {
  return MULTIPLES.map((multiple) => {
    const worse = Math.min(multiple * limit, (1 + limit) / 2);
    return bad * Math.log(worse / limit) + (requests - bad) * Math.log((1 - worse) / (1 - limit));
  });
}

/** Against `times` the others' rate. It asks only how the round's errors divide, so an outage of both cancels out. */
export function againstOthers(target: Tally, others: Tally, times: number): Sums {
  const allowed = times * target.requests;
  if (!(allowed > 0 && others.requests > 0)) return NO_EVIDENCE;
  return MULTIPLES.map((multiple) => {
    const dilution = (allowed + others.requests) / (multiple * allowed + others.requests);
    return target.bad * Math.log(multiple) + (target.bad + others.bad) * Math.log(dilution);
  });
}

/** `needed` is the ratio that decides. A sum that is held back only makes the test more cautious. */
export function added(sums: Sums, gains: Sums, needed: number): Sums {
  const most = MOST_IN_A_ROUND * Math.log(needed);
  return gains.map((gain, index) => {
    const earlier = sums[index] ?? 0;
    return Math.min(earlier + gain, Math.max(earlier, 0) + most);
  });
}

export function ratioOf(sums: Sums): number {
  return sum(sums.map(Math.exp)) / MULTIPLES.length;
}
