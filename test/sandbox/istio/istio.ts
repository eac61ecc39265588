import { apiAs } from '../control-plane.ts';
import { answers, Daemon } from '../daemon.ts';
import type { Json } from '../kinds.ts';
import { sharedGateway } from '../traefik.ts';
import { eventually } from '../wait.ts';
import type { Workspace } from '../workspace.ts';
import { type Envoy, envoyFor, XDS_PORT } from './envoy.ts';
import { requireOwnNetwork, SIDECAR_ADDRESSES } from './network.ts';
import { GATEWAY_LABELS, GATEWAY_PORT, gatewayObjects, meshConfig, meshObjects, ROOT_NAMESPACE } from './objects.ts';

const HTTP_ADDRESS = '127.0.0.1:15014';
/** Serves `/validate` and `/debug`. */
export const istiodUrl = `http://${HTTP_ADDRESS}`;

export interface MeshOptions {
  /** Fields of Istio's MeshConfig. */
  settings?: Json;
  /** Milliseconds for which istiod holds each change back; 100 by default, as in Istio. */
  pushDelay?: number;
}

export interface IstioAddresses {
  gatewayUrl: string;
  gatewayAdminUrl: string;
}

/** istiod, a gateway, and the sidecars that tests ask for. */
export class Istio {
  #istiod: Daemon | undefined;
  #options: string | undefined;
  /** By address. */
  readonly #proxies = new Map<string, Envoy>();
  readonly #freeAddresses = [...SIDECAR_ADDRESSES];

  constructor(private readonly workspace: Workspace) {}

  async start(): Promise<IstioAddresses> {
    requireOwnNetwork();
    const api = apiAs(this.workspace, 'admin');
    await api.apply(...meshObjects, ...gatewayObjects);
    await this.configure();
    const address: string = await eventually(
      async () => (await api.in(sharedGateway.namespace).get('Pod', sharedGateway.name)).status.podIP ?? false,
    );
    const envoy = await envoyFor(this.workspace, { role: 'router', ...sharedGateway, address, labels: GATEWAY_LABELS });
    this.#proxies.set(address, envoy);
    await envoy.daemon.start();
    return { gatewayUrl: `http://127.0.0.1:${GATEWAY_PORT}`, gatewayAdminUrl: envoy.adminUrl };
  }

  /**
   * Replaces the options; with none it restores the defaults. If that changes anything, istiod and the proxies
   * restart, so that all have the new settings when this returns.
   */
  async configure({ settings = {}, pushDelay = 100 }: MeshOptions = {}): Promise<void> {
    const options = JSON.stringify({ settings, pushDelay });
    if (options === this.#options) return;
    this.#options = options;
    const proxies = [...this.#proxies.values()].map(({ daemon }) => daemon);
    await Promise.all([...proxies.map((proxy) => proxy.stop()), this.#istiod?.stop()]);
    await apiAs(this.workspace, 'admin').apply(meshConfig(settings));
    this.#istiod = istiod(this.workspace, pushDelay);
    await this.#istiod.start();
    await Promise.all(proxies.map((proxy) => proxy.start()));
  }

  async stopIstiod(): Promise<void> {
    await this.#istiod?.stop();
  }

  async startIstiod(): Promise<void> {
    await this.#istiod?.start();
  }

  /** The sidecar takes every connection from its `address` to a cluster IP. */
  async startSidecar(
    namespace: string,
    labels: Record<string, string>,
  ): Promise<{ address: string; adminUrl: string }> {
    const address = this.#freeAddresses.shift();
    if (!address) throw new Error(`The sandbox runs at most ${SIDECAR_ADDRESSES.length} sidecars at once`);
    const envoy = await envoyFor(this.workspace, { role: 'sidecar', name: 'caller', namespace, address, labels });
    this.#proxies.set(address, envoy);
    await envoy.daemon.start();
    return { address, adminUrl: envoy.adminUrl };
  }

  async stopSidecar(address: string): Promise<void> {
    await this.#proxies.get(address)?.daemon.stop();
    if (this.#proxies.delete(address)) this.#freeAddresses.push(address);
  }
}

function istiod(workspace: Workspace, pushDelay: number): Daemon {
  return new Daemon({
    command: workspace.path('bin', 'pilot-discovery'),
    args: [
      'discovery',
      `--kubeconfig=${workspace.kubeconfig('sandbox-istiod')}`,
      `--httpAddr=${HTTP_ADDRESS}`,
      `--grpcAddr=127.0.0.1:${XDS_PORT}`,
      // With no address of their own, the validator and the debug pages are served at the one above.
      '--httpsAddr=',
      '--monitoringAddr=',
      '--secureGRPCAddr=',
      '--ctrlz_address=127.0.0.1',
      '--ctrlz_port=0',
      '--profile=false',
    ],
    // It looks for files under the working directory, and may write some there.
    cwd: workspace.folder,
    env: {
      ...workspace.env(),
      GOGC: '300',
      POD_NAMESPACE: ROOT_NAMESPACE,
      ENABLE_LEADER_ELECTION: 'false',
      INJECT_ENABLED: 'false',
      PILOT_ENABLE_GATEWAY_API_DEPLOYMENT_CONTROLLER: 'false',
      // A stock Envoy lacks Istio's own filters.
      PILOT_ENABLE_METADATA_EXCHANGE: 'false',
      PILOT_ENABLE_ALPN_FILTER: 'false',
      PILOT_DEBOUNCE_AFTER: `${pushDelay}ms`,
      // Otherwise one test's stream of changes would hold back another's for up to ten seconds.
      PILOT_DEBOUNCE_MAX: `${pushDelay}ms`,
    },
    isReady: answers(`${istiodUrl}/ready`),
    logFile: workspace.logFile('istiod'),
  });
}
