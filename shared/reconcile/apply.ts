/** Carries a plan out, in order, and stops as soon as it proves to rest on something stale. */
import { ApiError, hasStatus } from '../kube/api.ts';
import { identityOf, type KubeObject } from '../kube/objects.ts';
import { type Change, exceptFailed, type Failure, objectOf, type RemovalGuard } from '../plan/snapshot.ts';
import type { Contests } from './contests.ts';
import type { Source } from './source.ts';
import { addressOf, type Writer, write } from './write.ts';

export interface Applier extends Writer {
  source: Source;
  contests: Contests;
  now(): number;
  /** Told of each change that was stored. */
  onWritten?(change: Change, stored: KubeObject | undefined): void;
}

/** `error` is the API server's refusal. Without one, the write is only being held back until `retryAt`. */
export type WriteFailure = Failure & { error?: ApiError; retryAt?: number };

export async function refresh({ api, resources, call, source }: Applier, object: KubeObject): Promise<boolean> {
  const fresh = await api.get(addressOf(object, resources), call);
  if (fresh) source.remember(fresh);
  else source.forget(object);
  return fresh !== undefined;
}

/** Hands the source any route that names what is about to go, which it had not seen yet. */
async function isStillNamed(
  applier: Applier,
  guard: RemovalGuard,
  lists: Map<string, Promise<KubeObject[]>>,
): Promise<boolean> {
  const { api, resources, call, source } = applier;
  const served = resources.filter(({ group, kind }) =>
    guard.kinds.some((one) => one.group === group && one.kind === kind),
  );
  const routes = await Promise.all(
    served.flatMap((resource) =>
      guard.namespaces.map((namespace) => {
        const key = `${resource.group}/${resource.kind}/${namespace}`;
        const list = lists.get(key) ?? api.list(resource, { ...call, namespace }).then(({ items }) => items);
        lists.set(key, list);
        return list;
      }),
    ),
  );
  const naming = routes.flat().filter((route) => guard.isNamedBy(route));
  for (const route of naming) source.remember(route);
  return naming.length > 0;
}

function failureOf(change: Change, cause: string): Failure {
  const object = objectOf(change);
  const verb = change.action === 'create' || change.action === 'delete' ? change.action : 'update';
  return {
    object: identityOf(object),
    providers: change.providers,
    message: `cannot ${verb} ${object.kind}/${object.metadata.name}: ${cause}`,
  };
}

const CONTESTED =
  'something keeps reverting our change, so we try less and less often. Find the other writer in its managedFields.';

/** A conflict, or an object that is gone, calls for a new plan. A creation's 404 means that its namespace or kind is. */
async function isStale(applier: Applier, change: Change, error: ApiError): Promise<boolean> {
  if (!hasStatus(error, 409) && !(hasStatus(error, 404) && change.action !== 'create')) return false;
  await refresh(applier, objectOf(change));
  return true;
}

/** Returns what failed. The status is left for the next plan then, so that it can say so. */
export async function apply(applier: Applier, changes: Change[]): Promise<WriteFailure[]> {
  const { source, contests } = applier;
  const failures: WriteFailure[] = [];
  const lists = new Map<string, Promise<KubeObject[]>>();
  for (const change of changes) {
    if (failures.length > 0 && (change.action === 'status' || exceptFailed([change], failures).length === 0)) continue;
    const retryAt = contests.allowedAt(change);
    if (retryAt > applier.now()) {
      failures.push({ ...failureOf(change, CONTESTED), retryAt });
      continue;
    }
    try {
      if (change.guard && (await isStillNamed(applier, change.guard, lists))) {
        failures.push({ ...failureOf(change, 'a route still names it.'), retryAt: applier.now() + 1000 });
        continue;
      }
      const stored = await write(applier, change);
      contests.record(change, applier.now());
      if (stored) source.remember(stored);
      else source.forget(objectOf(change));
      applier.onWritten?.(change, stored);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (await isStale(applier, change, error)) break;
      failures.push({ ...failureOf(change, error.message), error });
    }
  }
  return failures;
}
