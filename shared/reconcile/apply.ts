/** Carries a plan out, in order, and stops as soon as it proves to rest on something stale. */
import { ApiError, hasStatus } from '../kube/api.ts';
import { identityOf, type KubeObject, type Resource, sameKind } from '../kube/objects.ts';
import { type Change, type Failure, objectOf, type RemovalGuard } from '../plan/index.ts';
import type { Source } from './source.ts';
import type { WriteBackoff } from './write-backoff.ts';
import { addressOf, write, type Writer } from './write.ts';

export interface Applier extends Writer {
  source: Source;
  backoff: WriteBackoff;
  /** That of the Split which the changes were planned for. */
  generation?: number;
  now: () => number;
  /** Told of each change that was stored. */
  onWritten?(change: Change, stored: KubeObject | undefined): void;
}

/** `error` is the API server's refusal. Without one, the write was not sent. */
export type WriteFailure = Failure & { error?: ApiError; retryAt: number };

export async function refresh({ api, resources, call, source }: Applier, object: KubeObject): Promise<boolean> {
  const fresh = await api.get(addressOf(object, resources), call);
  if (fresh) source.remember(fresh);
  else source.forget(object);
  return fresh !== undefined;
}

type Lists = Map<string, Promise<KubeObject[]>>;

/** Hands the source any route that names what is about to go, which it had not seen yet. */
async function isStillNamed(applier: Applier, guard: RemovalGuard, lists: Lists): Promise<boolean> {
  const { api, resources, call, source } = applier;
  const served = resources.filter((resource) => guard.kinds.some((kind) => sameKind(kind, resource)));
  const listed = (resource: Resource, namespace: string): Promise<KubeObject[]> => {
    const key = `${resource.group}/${resource.kind}/${namespace}`;
    const list = lists.get(key) ?? api.list(resource, { ...call, namespace }).then(({ items }) => items);
    lists.set(key, list);
    return list;
  };
  const routes = await Promise.all(served.flatMap((kind) => guard.namespaces.map((one) => listed(kind, one))));
  const naming = routes.flat().filter((route) => guard.isNamedBy(route));
  for (const route of naming) source.remember(route);
  return naming.length > 0;
}

function failureOf(change: Change, cause: string): Failure {
  const object = objectOf(change);
  const verb = change.action === 'create' || change.action === 'delete' ? change.action : 'update';
  const message = `cannot ${verb} ${object.kind}/${object.metadata.name}: ${cause}`;
  return { object: identityOf(object), provider: change.provider, message };
}

function postponed({ backoff, now }: Applier, change: Change, cause: string, retryAt: number): WriteFailure {
  return { ...failureOf(change, cause), retryAt, readySince: backoff.readySince(change, now()) };
}

/** A conflict, or an object that is gone, calls for a new plan. A creation's 404 means that its namespace or kind is. */
function isStale(change: Change, error: ApiError): boolean {
  return hasStatus(error, 409) || (hasStatus(error, 404) && change.action !== 'create');
}

export interface Applied {
  failures: WriteFailure[];
  /** Changes that were planned from a copy which proved stale. */
  stale: Change[];
}

async function applyOne(applier: Applier, change: Change, lists: Lists): Promise<Partial<Applied>> {
  const { source, backoff } = applier;
  try {
    if (change.guard && (await isStillNamed(applier, change.guard, lists))) {
      return { failures: [{ ...failureOf(change, 'a route still names it.'), retryAt: applier.now() + 1000 }] };
    }
    const stored = await write(applier, change);
    backoff.record(change, applier.now());
    if (stored) source.remember(stored);
    else source.forget(objectOf(change));
    applier.onWritten?.(change, stored);
    return {};
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (isStale(change, error)) {
      await refresh(applier, objectOf(change));
      return { stale: [change] };
    }
    const retryAt = backoff.refuse(change, applier.generation, error, applier.now());
    return { failures: [{ ...postponed(applier, change, error.message, retryAt), error }] };
  }
}

/** Routes that stand together in a plan are written at once, so that one whose write hangs delays no other. */
function batchesOf(changes: Change[]): Change[][] {
  const batches: Change[][] = [];
  for (const change of changes) {
    const last = batches.at(-1);
    if (change.isRoute && last?.[0]?.isRoute) last.push(change);
    else batches.push([change]);
  }
  return batches;
}

/** Stops at the first write that does not succeed. The next plan is told of it, and does all that does not need it. */
export async function apply(applier: Applier, changes: Change[]): Promise<Applied> {
  const heldBack = changes.flatMap((change) => {
    const hold = applier.backoff.holdOn(change, applier.generation, applier.now());
    return hold ? postponed(applier, change, hold.cause, hold.until) : [];
  });
  if (heldBack.length > 0) return { failures: heldBack, stale: [] };

  const lists: Lists = new Map();
  for (const batch of batchesOf(changes)) {
    const writes = batch.map((change) => applyOne(applier, change, lists));
    // None may still be in flight when an error ends this run.
    await Promise.allSettled(writes);
    const results = await Promise.all(writes);
    const failures = results.flatMap((result) => result.failures ?? []);
    const stale = results.flatMap((result) => result.stale ?? []);
    if (failures.length + stale.length > 0) return { failures, stale };
  }
  return { failures: [], stale: [] };
}

/** For an object that conflicts on every try, so that the others are written without it. */
export function alwaysStale(change: Change, now: number): WriteFailure {
  return { ...failureOf(change, 'something else keeps changing it.'), retryAt: now + 1000 };
}
