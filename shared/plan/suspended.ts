/** The plan for a suspended Split, whose routes stay as they are. */
import type { KubeObject } from '../kube/objects.ts';
import { warning } from '../model/findings.ts';
import { nextRecord, readRecord, routingIn, withRecord } from '../model/record.ts';
import type { ServiceState } from '../model/snapshot.ts';
import type { SplitCopy } from '../model/spec.ts';
import type { ProviderName, Split } from '../model/split.ts';
import { type Change, type Plan, statusChange } from './change.ts';
import { currentWeights, type PlanContext } from './observe/context.ts';
import { copyOf, rememberedDecisions } from './restore.ts';
import { idleStatus } from './status/status.ts';

/** Tells admission, once, to leave hand edits alone. Nothing but the record changes. */
function markSuspended(
  route: KubeObject,
  { namespace, name }: ServiceState,
  provider: ProviderName,
  copy: SplitCopy,
): Change[] {
  const record = readRecord(route);
  const stored = routingIn(record, namespace, name);
  if (!record || !stored || stored.suspended) return [];
  const next = nextRecord(route, record, { ...stored, split: copy, suspended: true });
  return [{ action: 'update', before: route, after: withRecord(route, next), provider }];
}

export function planSuspended(context: PlanContext, split: Split): Plan {
  const { state, providers } = context;
  const copy = copyOf(split, rememberedDecisions(state, split).decisions, state);
  const marks = providers.flatMap(({ provider, users, generated }) =>
    [...users.filter(({ isUntouchable }) => !isUntouchable).map(({ route }) => route), ...generated].flatMap((route) =>
      markSuspended(route, state, provider.name, copy),
    ),
  );
  const message = `Suspended: the routes stay as they are, even if a version fails. Run "kubectl trafficsplit resume ${state.name}".`;
  const status = idleStatus(context, split, [warning('Suspended', message)], currentWeights(state) ?? []);
  return { changes: [...marks, ...statusChange(split, status)] };
}
