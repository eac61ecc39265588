import { OTHER_HOSTS_ADDRESS } from '../sandbox/istio/network.ts';
import type { Json } from '../sandbox/kinds.ts';
import { eventually } from '../sandbox/wait.ts';
import { Caller, type CallerSpec, samplingError } from './caller.ts';
import type { TestNamespace } from './namespace.ts';
import type { Entry } from './traffic.ts';

/** Requests through one of the mesh's proxies, and what that proxy says of itself. */
export class EnvoyCaller extends Caller {
  constructor(
    spec: Omit<CallerSpec, 'tolerance'>,
    readonly adminUrl: string,
  ) {
    super({ ...spec, tolerance: samplingError });
  }

  /** The whole dump, or with `resource` (such as `dynamic_route_configs`) one part of it. */
  async configDump(resource?: string): Promise<Json[]> {
    return (await this.#ask('config_dump', resource ? { resource } : {})).configs ?? [];
  }

  /** The names of the clusters that requests can use, such as `outbound|80|subset-v1|web.prod.svc.cluster.local`. */
  async clusters(): Promise<string[]> {
    return (await this.configDump('dynamic_active_clusters')).map(({ cluster }) => cluster.name);
  }

  /**
   * Waits until the proxy's HTTP routes name versions of the Service, and none the plain Service. With one version,
   * requests cannot show that.
   */
  async hasSplit(ns: TestNamespace, service: string): Promise<void> {
    await eventually(async () => {
      const routes = JSON.stringify(await this.configDump('dynamic_route_configs'));
      const named = routes.match(new RegExp(`outbound\\|[^"]*\\|${service}[^".]*\\.${ns.name}\\.`, 'g')) ?? [];
      if (named.length > 0 && !named.some((name) => name.includes(`||${service}.`))) return;
      throw new Error(`Envoy's routes name ${named.join(', ') || `nothing of ${service}`}`);
    });
  }

  /** The counters and gauges whose names match. */
  async stats(pattern: RegExp): Promise<Record<string, number>> {
    const { stats } = await this.#ask('stats', { format: 'json', filter: pattern.source });
    return Object.fromEntries(stats.filter(({ name }: Json) => name).map(({ name, value }: Json) => [name, value]));
  }

  /** The sum of `stats`. It is an error if there are none, so that a misspelt name does not count as 0. */
  async count(pattern: RegExp): Promise<number> {
    const values = Object.values(await this.stats(pattern));
    if (values.length === 0) throw new Error(`Envoy has no statistic that matches ${pattern}`);
    return values.reduce((sum, value) => sum + value, 0);
  }

  async #ask(page: string, query: Record<string, string>): Promise<Json> {
    const search = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(value)}`);
    const response = await fetch(`${this.adminUrl}/${page}?${search.join('&')}`);
    if (!response.ok) throw new Error(`Envoy's /${page} answers ${response.status} ${await response.text()}`);
    return (await response.json()) as Json;
  }
}

/** Connects as a pod of the namespace would: to the cluster IP of the Service that the host names. */
export function throughSidecar(ns: TestNamespace, localAddress: string): Entry {
  const clusterIps = new Map<string, string>();
  return async (host) => {
    const { hostname, port } = new URL(`http://${host}`);
    if (!clusterIps.has(hostname)) {
      const [name = '', namespace = ns.name] = hostname.split('.');
      const clusterIp = (await ns.in(namespace).find('Service', name))?.spec.clusterIP;
      if (clusterIp && clusterIp !== 'None') clusterIps.set(hostname, clusterIp);
    }
    return { url: `http://${clusterIps.get(hostname) ?? OTHER_HOSTS_ADDRESS}:${port || 80}`, localAddress };
  };
}
