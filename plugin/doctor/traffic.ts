/** Whether the requests that Prometheus has counted are those that the Split accounts for. */
import { bypassesIn, bypassTitle } from '../../shared/model/bypasses.ts';
import type { Split } from '../../shared/model/split.ts';
import { lastReached } from '../split/goals.ts';
import { versionIn } from '../split/state.ts';
import { failed, ok, type Verdict, warning } from './check.ts';

/** The figures look a minute back, and are renewed twice a minute. */
const MEASURING_LAG_MS = 120_000;

function isExplained(split: Split, name: string, now: number): boolean {
  const { rules = [], mirror } = split.spec;
  const { routes = [], handovers = [] } = split.status ?? {};
  const { weight = 0, effectiveWeight = 0 } = versionIn(split, name) ?? {};
  const isNamed =
    [...rules, mirror].some((one) => one?.version === name) ||
    routes.some(({ pins, weights }) => pins?.includes(name) || weights?.some(({ version }) => version === name));
  return (
    weight + effectiveWeight > 0 || isNamed || handovers.length > 0 || now < lastReached(split, name) + MEASURING_LAG_MS
  );
}

export function judgeTraffic(split: Split | undefined, now: number): Verdict[] {
  if (!split?.status?.measured) return [];
  const strays = split.status.measured.versions.filter(
    ({ name, share }) => share > 0 && !isExplained(split, name, now),
  );
  if (strays.length === 0) return [ok('No version at 0% gets requests that the Split does not account for.')];
  const bypasses = bypassesIn(split.status).map((one) => bypassTitle(one, split.metadata.namespace));
  return strays.map(({ name, share }) => {
    const message = `Version ${name} is at 0%, and gets ${share}% of the requests. No rule, pin or mirror explains that.`;
    return bypasses.length > 0
      ? warning(message, `They may come by ${bypasses.join(', ')}.`)
      : failed(
          message,
          'Look for callers outside the mesh, for ones that dial the pods, and for another Service that selects them.',
        );
  });
}
