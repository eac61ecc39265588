/** Set-up and readers shared by the ramp tests. */
import type { Json } from '../sandbox/kinds.ts';
import { eventually } from '../sandbox/wait.ts';
import { deployment, httpRoute, type PodBehaviour, service, split } from './builders.ts';
import type { TestNamespace } from './namespace.ts';

/** `web` with everything on v1, and an idle v2 that behaves as given. */
export async function twoVersions(ns: TestNamespace, v2: PodBehaviour = {}, route = httpRoute): Promise<void> {
  const workloads = [deployment('web', 'v1'), deployment('web', 'v2', v2)];
  await ns.apply(split('web', { v1: 100 }), service('web'), route('web', ns.host), ...workloads);
  await ns.rolledOut();
  await ns.splitIs('web');
  await ns.reachable();
}

/** Waits until the ramp's status has these fields and the routes follow it, and gives the Split's status. */
export function rampIs(ns: TestNamespace, wanted: Json): Promise<Json> {
  return eventually(async () => {
    const { status } = await ns.splitIs('web');
    const isApplied = status.conditions.some(({ type, status: holds }: Json) => type === 'Applied' && holds === 'True');
    if (isApplied && Object.entries(wanted).every(([field, value]) => status.ramp?.[field] === value)) return status;
    throw new Error(`The ramp is not ${JSON.stringify(wanted)}: ${JSON.stringify([status.ramp, status.rampProgress])}`);
  });
}

/** v2's percentage in a stored HTTPRoute. */
export function shareOfV2(route: Json): number {
  const refs: Json[] = route.spec.rules[0].backendRefs;
  const total = (chosen: Json[]): number => chosen.reduce((sum, { weight }) => sum + weight, 0);
  return (100 * total(refs.filter(({ name }) => name.startsWith('web-v2')))) / total(refs);
}

/** Each share that v2 was given, in order. */
export function sharesOfV2(revisions: Json[]): number[] {
  return revisions.map(shareOfV2).filter((share, index, all) => share !== (all[index - 1] ?? 0));
}
