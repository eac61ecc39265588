import { type ClientOptions, KubeClient } from './client.ts';
import { type KubeconfigOptions, loadTarget } from './kubeconfig.ts';

export type { KubeClient };
export type ConnectOptions = KubeconfigOptions & ClientOptions;

/**
 * A client for the cluster that kubectl would use. Nothing is sent until the first call.
 * Rejects with an `InputError` when there is no usable configuration.
 */
export async function connect(options: ConnectOptions): Promise<KubeClient> {
  return new KubeClient(loadTarget(options), options);
}
