/**
 * Variables that would point a program at another cluster, a proxy or a collector, or change how it behaves. Go, gRPC,
 * Node and npm each spell their proxy settings differently, so any name that holds the word goes.
 */
const FOREIGN_VARIABLE =
  /PROXY|^(KUBE|HELM_|ETCD_|TRAEFIK_|PILOT_|ISTIO_|OTEL_|NODE_EXTRA_CA_CERTS$|(NO|FORCE)_COLOR$|NODE_ENV$)/i;

/** What every program of the sandbox starts from. Only the installer, which must reach conda-forge, gets more. */
export function isolatedEnvironment(): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !FOREIGN_VARIABLE.test(name))),
    // Without a kubeconfig, a kubectl that picks its version by the server's cannot call the user's own cluster.
    KUBECONFIG: '/dev/null',
  };
}
