import { sameJson } from './json.ts';
import type { Finding, FindingReason, ProviderName, Split } from './split.ts';

export function warning(reason: FindingReason, message: string, provider?: ProviderName): Finding {
  return { severity: 'Warning', reason, message, provider };
}

export function degraded(reason: FindingReason, message: string, provider?: ProviderName): Finding {
  return { severity: 'Degraded', reason, message, provider };
}

export function findingsAdded(before: Finding[] = [], after: Finding[] = []): Finding[] {
  return after.filter((finding) => !before.some((known) => sameJson(known, finding)));
}

export function hasFinding(split: Split | undefined, reason: FindingReason): boolean {
  return split?.status?.findings?.some((finding) => finding.reason === reason) ?? false;
}
