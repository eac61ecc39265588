/** From figures to verdicts. Whatever is missing or not a number is no data, and no data never passes. */
import { type Check, isWithin } from './check.ts';
import type { CheckResult, Tally } from './types.ts';

/** No multiple of zero allows anything, so flawless other versions count as this bad. */
export const LEAST_BASELINE = { 'error-rate': 0.001, 'success-rate': 0, latency: 0.001, template: 0 };

export interface Figure {
  value: number;
  /** Absent where no number of requests is asked for. */
  requests?: number;
  /** See `Tally`. */
  bad?: number;
}

export function noData(check: string, why: string): CheckResult {
  return { check, verdict: 'NoData', value: why };
}

const rounded = (value: number): number => Number(value.toPrecision(3));

export function formatValue({ metric, unit }: Check, value: number): string {
  if (metric.kind === 'latency') {
    if (value === Infinity) return "more than the histogram's last bucket";
    return value < 1 ? `${rounded(value * 1000)}ms` : `${rounded(value)}s`;
  }
  // Three figures would show 99.96% as 100%.
  if (metric.kind === 'success-rate') return `${Number((value * 100).toFixed(3))}%`;
  return metric.kind === 'error-rate' || unit === '%' ? `${rounded(value * 100)}%` : `${Number(value.toPrecision(6))}`;
}

function shortfall(requests: number | undefined, minRequests: number): string | undefined {
  if (requests === undefined || Math.round(requests) >= minRequests) return undefined;
  return `${Math.round(requests) || 0} of ${minRequests} requests`;
}

export function inWholeRequests({ requests, bad }: Tally): Tally {
  return { requests: Math.round(requests), bad: Math.max(0, Math.round(bad)) };
}

export function judgeRequests(requests: number, minRequests: number): CheckResult {
  const check = `requests>=${minRequests}`;
  const lack = shortfall(requests, minRequests);
  return lack ? noData(check, lack) : { check, verdict: 'Pass', value: String(Math.round(requests)) };
}

export function judge(check: Check, target: Figure, others: Figure | undefined, minRequests: number): CheckResult {
  const { text, metric, operator, limit, unit } = check;
  const lack = shortfall(target.requests, minRequests);
  if (lack) return noData(text, lack);
  const isUsable = metric.kind === 'latency' ? !Number.isNaN(target.value) : Number.isFinite(target.value);
  if (!isUsable) return noData(text, `the query gave ${target.value}`);

  const value = formatValue(check, target.value);
  const result = (bound: number, shown: string): CheckResult => ({
    check: text,
    verdict: isWithin(target.value, operator, bound) ? 'Pass' : 'Fail',
    value: shown,
    ...(target.bad !== undefined && inWholeRequests({ requests: target.requests ?? 0, bad: target.bad })),
  });
  if (unit !== 'x') return result(limit, value);

  const othersLack = shortfall(others?.requests ?? 0, minRequests);
  if (othersLack || !others) return noData(text, `the other versions had ${othersLack}`);
  if (!Number.isFinite(others.value)) return noData(text, `the query gave ${others.value} for the other versions`);
  const baseline = Math.max(others.value, LEAST_BASELINE[metric.kind]);
  return result(limit * baseline, `${value} (others: ${formatValue(check, others.value)})`);
}
