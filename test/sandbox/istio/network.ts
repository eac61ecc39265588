/**
 * istiod needs real pod addresses and a sidecar needs its callers' connections, so a sandbox with Istio has a network
 * namespace of its own. That has no interface but `lo`, so nothing can leave it.
 */
import { spawnSync } from 'node:child_process';
import { networkInterfaces } from 'node:os';

export const POD_PREFIX = '198.18';
export const SERVICE_RANGE = '198.19.0.0/16';
/** Stands in for whatever DNS would answer for a name that is no Service's. */
export const OTHER_HOSTS_ADDRESS = '198.19.255.254';
export const SIDECAR_PORT = 15001;
export const SIDECAR_ADDRESSES = Array.from({ length: 32 }, (_, index) => `${POD_PREFIX}.255.${index + 1}`);

/** True for the processes that `runInOwnNetwork` starts. */
export const inOwnNetwork = process.env.TRAFFICSPLIT_OWN_NETWORK === '1';

/** A caller picks its sidecar by connecting from that sidecar's address. Envoy's own connections come from others. */
const INTERCEPTION = `table ip sidecars {
  chain output {
    type nat hook output priority -100;
    ip saddr ${POD_PREFIX}.255.0/24 ip daddr ${SERVICE_RANGE} meta l4proto tcp dnat to ip saddr : ${SIDECAR_PORT};
  };
}`;

const SET_UP_AND_RUN = `set -e
ip link set lo up
ip route add local ${POD_PREFIX}.0.0/15 dev lo
nft '${INTERCEPTION}'
exec "$@"`;

/** Runs a command in a new network namespace, which ends with it, and gives its exit code. */
export function runInOwnNetwork(command: string[]): number {
  const namespaces = process.getuid?.() === 0 ? ['--net'] : ['--net', '--map-root-user'];
  const env = { ...process.env, TRAFFICSPLIT_OWN_NETWORK: '1' };
  const args = [...namespaces, 'sh', '-c', SET_UP_AND_RUN, 'sandbox-network', ...command];
  return spawnSync('unshare', args, { env, stdio: 'inherit' }).status ?? 1;
}

/** istiod and Envoy listen on every address, with no authentication. */
export function requireOwnNetwork(): void {
  if (inOwnNetwork && Object.keys(networkInterfaces()).every((name) => name === 'lo')) return;
  throw new Error('Istio runs only in a network namespace that has nothing but lo. Use `npm run test:mesh`.');
}
