/** What `init` will lead to once the pods have been replaced. */
import { InputError } from '../../shared/errors.ts';
import { controllerOf, isKind } from '../../shared/kube/objects.ts';
import { withSpec } from '../../shared/model/journal.ts';
import { SPLITS, type Split, type SplitSpec } from '../../shared/model/split.ts';
import { everythingTo, sameShares } from '../../shared/model/weights.ts';
import { type Preview, preview } from '../../shared/reconcile/preview.ts';
import { MemorySource } from '../../shared/reconcile/source.ts';
import { patched } from '../change/objects.ts';
import { rolledOut } from '../change/simulation.ts';
import { withWeights } from '../change/weights.ts';
import { wantedWeights } from '../split/state.ts';
import { type Labelling, labellingPatch } from './labelling.ts';
import { pinnedVersion } from './pins.ts';

export interface Steps {
  labelling?: Labelling;
  /** A merge patch for the Service. */
  optIn?: object;
  takeOver?: boolean;
}

export interface Forecast extends Preview {
  /** The version whose pins are taken over. */
  pinned?: string;
}

function afterRollout(source: MemorySource, { labelling, optIn }: Steps): MemorySource {
  const { service, pods, settings } = source.snapshot();
  const future = MemorySource.of(source.subject, source.index.objects(), source.resources, settings);
  future.index.catalog = source.index.catalog;
  if (service && optIn) future.remember(patched(service, optIn));
  if (!labelling) return future;
  const labelled = patched(labelling.deployment, labellingPatch(labelling, settings.versionLabel));
  if (!labelling.restarts) {
    future.remember(labelled);
    return future;
  }
  for (const object of rolledOut(labelled)) future.remember(object);
  for (const pod of pods) {
    const replicaSet = `${labelled.metadata.name}-${pod.metadata.labels?.['pod-template-hash']}`;
    if (controllerOf(pod)?.name === replicaSet) future.forget(pod);
  }
  return future;
}

export function withEverythingTo(split: Split, version: string): SplitSpec {
  const weights = everythingTo(version);
  return sameShares(wantedWeights(split), weights) && split.spec.weights ? split.spec : withWeights(split, weights);
}

export async function forecast(source: MemorySource, steps: Steps, now: number): Promise<Forecast> {
  const future = afterRollout(source, steps);
  const plain = await preview(future, now);
  if (!steps.takeOver || !plain.split) return plain;
  const { name } = source.subject;
  if (plain.split.spec.suspend) throw new InputError(`${name} is suspended. Run "resume ${name}" first.`);
  const pinned = pinnedVersion(future.snapshot(), wantedWeights(plain.split));
  if (pinned === undefined) return plain;

  const { split: stored } = future.snapshot();
  const edited = withSpec(
    stored ?? { ...plain.split, status: undefined },
    withEverythingTo(plain.split, pinned),
    {},
    now,
  );
  future.remember({ ...edited, metadata: { ...edited.metadata, generation: (edited.metadata.generation ?? 0) + 1 } });
  future.orders = { takeOver: true };
  const { split, changes } = await preview(future, now);
  const others = changes.filter(({ after }) => !after || !isKind(after, SPLITS));
  return { split, pinned, changes: [{ before: stored, after: split }, ...others] };
}
