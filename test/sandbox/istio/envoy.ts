import { answers, Daemon } from '../daemon.ts';
import type { Json } from '../kinds.ts';
import { freePort } from '../ports.ts';
import type { Workspace } from '../workspace.ts';

export interface Workload {
  role: 'sidecar' | 'router';
  name: string;
  namespace: string;
  address: string;
  labels: Record<string, string>;
}

export interface Envoy {
  daemon: Daemon;
  adminUrl: string;
}

export const XDS_PORT = 15010;

const loopback = (port: number): Json => ({ socket_address: { address: '127.0.0.1', port_value: port } });

/** What Istio's agent would write, less certificates: who the proxy is, and where istiod is. */
function bootstrap({ role, name, namespace, address, labels }: Workload, adminPort: number): Json {
  const fromIstiod = { ads: {}, resource_api_version: 'V3', initial_fetch_timeout: '0s' };
  const http2 = 'envoy.extensions.upstreams.http.v3.HttpProtocolOptions';
  const istiod = {
    name: 'xds-grpc',
    load_assignment: {
      cluster_name: 'xds-grpc',
      endpoints: [{ lb_endpoints: [{ endpoint: { address: loopback(XDS_PORT) } }] }],
    },
    typed_extension_protocol_options: {
      [http2]: { '@type': `type.googleapis.com/${http2}`, explicit_http_config: { http2_protocol_options: {} } },
    },
  };
  return {
    node: {
      id: [role, address, `${name}.${namespace}`, `${namespace}.svc.cluster.local`].join('~'),
      cluster: `${name}.${namespace}`,
      metadata: {
        NAMESPACE: namespace,
        LABELS: labels,
        CLUSTER_ID: 'Kubernetes',
        ISTIO_VERSION: '1.29.0',
        SANDBOX_ADDRESS: address,
      },
    },
    admin: { address: loopback(adminPort) },
    layered_runtime: {
      layers: [{ name: 'as Istio has it', static_layer: { 're2.max_program_size.error_level': 32_768 } }],
    },
    static_resources: { clusters: [istiod] },
    dynamic_resources: {
      ads_config: { api_type: 'DELTA_GRPC', grpc_services: [{ envoy_grpc: { cluster_name: istiod.name } }] },
      cds_config: fromIstiod,
      lds_config: fromIstiod,
    },
  };
}

/** A proxy that is ready once it has its first configuration. */
export async function envoyFor(workspace: Workspace, workload: Workload): Promise<Envoy> {
  const adminPort = await freePort();
  const adminUrl = `http://127.0.0.1:${adminPort}`;
  const config = JSON.stringify(bootstrap(workload, adminPort));
  const daemon = new Daemon({
    command: workspace.path('bin', 'envoy'),
    args: ['--config-yaml', config, '--disable-hot-restart', '--concurrency', '1', '--log-level', 'warn'],
    env: workspace.env(),
    isReady: answers(`${adminUrl}/ready`),
    logFile: workspace.logFile(`envoy-${workload.role}`),
  });
  return { daemon, adminUrl };
}
