/** Keeps every controller from leading. Deleting role bindings does not stop one that runs with someone's own rights. */
import { setTimeout as sleep } from 'node:timers/promises';
import { SERVER_NAME, SYSTEM_NAMESPACE } from '../../shared/installation/names.ts';
import type { KubeApi } from '../../shared/kube/api.ts';
import type { Lease } from '../../shared/kube/objects.ts';
import { LEASES } from '../../shared/kube/resources.ts';

const ADDRESS = { resource: LEASES, namespace: SYSTEM_NAMESPACE, name: SERVER_NAME };
const HOLDER = 'kubectl-trafficsplit-uninstall';
const LEASE_SECONDS = 15;
/** A leader finds out at its next renewal, which is two seconds away at most. */
const NOTICE_MS = 3000;

/** Holds the controllers' Lease, if there is one, for as long as `work` runs. */
export async function holdingLease<T>(api: KubeApi, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const lease = await api.get<Lease>(ADDRESS, { signal });
  if (!lease) return work();
  const renew = (): Promise<unknown> => {
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: HOLDER, leaseDurationSeconds: LEASE_SECONDS, renewTime };
    return api.patch(ADDRESS, { type: 'merge', body: { spec } }, { signal });
  };
  await renew();
  // One missed renewal does no harm, and the work's own calls report an API server that stays away.
  const timer = setInterval(() => void renew().catch(() => {}), NOTICE_MS);
  try {
    if (lease.spec?.holderIdentity && lease.spec.holderIdentity !== HOLDER)
      await sleep(NOTICE_MS, undefined, { signal });
    return await work();
  } finally {
    clearInterval(timer);
  }
}
