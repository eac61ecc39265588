/** Puts the weights back into a route inside the request that would have lost them. Reads nothing but that request. */
import type { KubeObject } from '../../shared/kube/objects.ts';
import { SERVICE_LABEL } from '../../shared/model/labels.ts';
import {
  hasEmptyRecord,
  hasNewerRecord,
  type RouteRecord,
  readRecord,
  subjectOf,
  withRecord,
} from '../../shared/model/record.ts';
import { formatWeights } from '../../shared/model/weights.ts';
import { RewriteError } from '../../shared/providers/provider.ts';
import { providerOfRoute } from '../../shared/providers/registry.ts';
import type { AdmissionRequest, Verdict } from './review.ts';

/** An exported copy of the route brings an old record with it. Its edits describe that copy; its weights are stale. */
function recordFor(route: KubeObject, stored: KubeObject | undefined): RouteRecord | undefined {
  const [given, old] = [readRecord(route), readRecord(stored)];
  if (!given || !old || given.serial >= old.serial) return given ?? old;
  return { ...old, edits: given.edits };
}

export function admitRoute({ object, oldObject, namespace }: AdmissionRequest): Verdict {
  const provider = object && providerOfRoute(object);
  const isExempt =
    !object || hasEmptyRecord(object) || hasNewerRecord(object) || object.metadata.labels?.[SERVICE_LABEL];
  const record = isExempt || object.metadata.deletionTimestamp ? undefined : recordFor(object, oldObject);
  // A new route that comes with a record is a copy or a restore, and the backends on record may not exist here or yet.
  if (!object || !oldObject || !provider || !record) return {};
  // A script's target comes here only as a built-in provider hands it over.
  if (record.edits.original !== undefined) return {};
  try {
    const rewritten = provider.rewrite({ ...object, metadata: { ...object.metadata, namespace } }, record);
    const warnings = record.services
      .filter((routing) => rewritten.overridden.includes(subjectOf(routing)))
      .map(
        ({ service, weights }) =>
          `the weights of ${service} stay at ${formatWeights(weights)}; change them with: kubectl trafficsplit set ${service} VERSION=PERCENT`,
      );
    return { object: withRecord({ ...rewritten.route, metadata: object.metadata }, rewritten.record), warnings };
  } catch (error) {
    if (!(error instanceof RewriteError)) throw error;
    return { denial: `${object.kind} ${object.metadata.name} could not keep its traffic split: ${error.message}.` };
  }
}
