/** Plays `plan` out in memory, for a dry run or a render. */
import { identityOf, type KubeObject } from '../kube/objects.ts';
import { sameJson } from '../model/json.ts';
import { hasEmptyRecord, withoutRecord } from '../model/record.ts';
import type { Split } from '../model/split.ts';
import { objectOf } from '../plan/snapshot.ts';
import { computePlan } from './compute.ts';
import { MemorySource, type Source } from './source.ts';

const MOST_PASSES = 32;

export interface Preview {
  /** With the status that would result. */
  split: Split | undefined;
  /** Each object that would end up different, in the order of first change. Statuses are left out. */
  changes: { before?: KubeObject; after?: KubeObject }[];
}

/** The settle time is skipped over; the drain time only with `untilDrained`. The source is left as it was. */
export async function preview(source: Source, start: number, { untilDrained = false } = {}): Promise<Preview> {
  const first = source.snapshot();
  const { split, service, deployments, replicaSets, pods, objects, resources, settings, leaving, takeOver } = first;
  const everything = [
    split ?? [],
    service ?? [],
    deployments,
    first.unselected ?? [],
    replicaSets,
    pods,
    objects,
  ].flat();
  const copy = MemorySource.of(first, everything, resources, settings);
  copy.index.catalog = first.catalog;
  copy.index.unlisted = first.unlisted ?? [];
  copy.orders = { leaving, takeOver };

  const touched = new Map<string, Preview['changes'][number]>();
  let now = start;
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const { changes, isWaiting, wakeAt } = await computePlan({ ...copy.snapshot(), isSplitFresh: true }, now);
    for (const change of changes) {
      const after = change.after && hasEmptyRecord(change.after) ? withoutRecord(change.after) : change.after;
      if (after) copy.remember(after);
      else copy.forget(objectOf(change));
      const identity = identityOf(objectOf(change));
      if (change.action !== 'status')
        touched.set(identity, { before: (touched.get(identity) ?? change).before, after });
    }
    if (changes.length > 0) continue;
    if (wakeAt === undefined || !(isWaiting || untilDrained)) break;
    now = wakeAt;
  }
  return {
    split: copy.snapshot().split,
    changes: [...touched.values()].filter(({ before, after }) => !sameJson(before, after)),
  };
}
