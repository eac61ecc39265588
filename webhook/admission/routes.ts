/**
 * Writes the weights of a route's record into its rules, reading nothing but the request. This is how new weights arrive,
 * since the controller changes only the record, and how they survive a re-apply of the user's plain route.
 */
import type { KubeObject } from '../../shared/kube/objects.ts';
import { sameJson } from '../../shared/model/json.ts';
import { SERVICE_LABEL } from '../../shared/model/labels.ts';
import {
  type Edits,
  hasEmptyRecord,
  hasNewerRecord,
  type RouteRecord,
  readRecord,
  routingIn,
  serviceIdOf,
  withRecord,
} from '../../shared/model/record.ts';
import { formatWeights } from '../../shared/model/weights.ts';
import { RewriteError } from '../../shared/providers/provider.ts';
import { providerOfRoute } from '../../shared/providers/registry.ts';
import type { AdmissionRequest, Decision } from './review.ts';

function sharesService(given: RouteRecord, old: RouteRecord): boolean {
  return given.services.some(({ namespace, service }) => routingIn(old, namespace, service));
}

/**
 * Whether `given` is a change that one of our writers is making to this very route. Any other record came in a
 * manifest: an export of this route, of an earlier one with its name, or of one in another namespace.
 */
function isOurChange(given: RouteRecord, old: RouteRecord, { metadata }: KubeObject): boolean {
  if (sameJson(given.writtenOn, { uid: metadata.uid, resourceVersion: metadata.resourceVersion })) return true;
  // Earlier releases do not set `writtenOn`, and pass it along as they find it.
  return sameJson(given.writtenOn, old.writtenOn) && given.serial >= old.serial && sharesService(given, old);
}

/**
 * Another namespace's edits name its own Services, and its manifest may name versions that do not exist here. What was
 * added applies here too, and so does what was written over a list that the user had spelled as in this route.
 */
function withForeignEdits(own: Edits, foreign: Edits): Edits {
  const slots = own.slots?.map((slot) => {
    const same = foreign.slots?.find(({ rule, original }) => rule === slot.rule && sameJson(original, slot.original));
    return same ? { ...same, versions: slot.versions } : slot;
  });
  return { ...own, slots, added: [...(own.added ?? []), ...(foreign.added ?? [])] };
}

/** A copy's edits describe the manifest that it came in, so they are kept. Its weights are stale, or someone else's. */
function recordFor(route: KubeObject, stored: KubeObject | undefined): RouteRecord | undefined {
  const [given, old] = [readRecord(route), readRecord(stored)];
  if (!given || !old || !stored || isOurChange(given, old, stored)) return given ?? old;
  if (sameJson(route.spec, stored.spec)) return old;
  if (sharesService(given, old)) return { ...old, edits: given.edits };
  return { ...old, edits: withForeignEdits(old.edits, given.edits) };
}

function isExempt(route: KubeObject): boolean {
  const { labels, deletionTimestamp } = route.metadata;
  return hasEmptyRecord(route) || hasNewerRecord(route) || Boolean(labels?.[SERVICE_LABEL] || deletionTimestamp);
}

export function admitRoute({ object, oldObject, namespace }: AdmissionRequest): Decision {
  // A new route that comes with a record is a copy or a restore, and the backends on record may not exist here or yet.
  if (!object || !oldObject || isExempt(object)) return {};
  const provider = providerOfRoute(object);
  const record = recordFor(object, oldObject);
  if (!provider || !record) return {};
  // A script's target comes here only as a built-in provider hands it over.
  if (record.edits.original !== undefined) return {};
  try {
    const rewritten = provider.rewrite({ ...object, metadata: { ...object.metadata, namespace } }, record);
    const warnings = record.services
      .filter((routing) => rewritten.overridden.includes(serviceIdOf(routing)))
      .map(
        ({ service, weights }) =>
          `the weights of ${service} stay at ${formatWeights(weights)}; change them with: kubectl trafficsplit set ${service} VERSION=PERCENT`,
      );
    const metadata = { ...rewritten.route.metadata, namespace: object.metadata.namespace };
    return { object: withRecord({ ...rewritten.route, metadata }, rewritten.record), warnings };
  } catch (error) {
    if (!(error instanceof RewriteError)) throw error;
    return { denial: `${object.kind} ${object.metadata.name} could not keep its traffic split: ${error.message}.` };
  }
}
