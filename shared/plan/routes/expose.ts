/** Whether `spec.expose` may be carried out. Editing a Split must give no more power than the installation allows. */
import { escapeRegex } from '../../model/rules.ts';
import { protocolOf, type ServicePort } from '../../model/services.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Expose } from '../../model/spec.ts';

function isAllowed(value: string, patterns: string[]): boolean {
  return patterns.some((pattern) => new RegExp(`^${pattern.split('*').map(escapeRegex).join('.*')}$`).test(value));
}

function allowListFault({ settings, namespace }: ServiceState, expose: Expose): string | undefined {
  const { hosts = [], gateways = [], entryPoints = [], rootHost } = expose;
  const host = [...hosts, ...(rootHost ? [rootHost] : [])].find((name) => !isAllowed(name, settings.allowHosts));
  if (host) return `host ${host} is not on the allow-list. Ask the operator to add it with "install --allow-hosts"`;
  if (gateways.includes('mesh')) return 'the gateway "mesh" would capture other hosts\' in-cluster callers. Remove it';
  const qualified = gateways.map((gateway) => (gateway.includes('/') ? gateway : `${namespace}/${gateway}`));
  const gateway = [...qualified, ...entryPoints].find((name) => !isAllowed(name, settings.allowGateways));
  return gateway && `${gateway} is not on the allow-list. Ask the operator to add it with "install --allow-gateways"`;
}

function exposedPort(ports: ServicePort[], wanted: number | undefined): ServicePort | undefined {
  if (wanted !== undefined) return ports.find(({ port }) => port === wanted);
  const candidates = ports.length > 1 ? ports.filter((port) => protocolOf(port) === 'http') : ports;
  return candidates.length === 1 ? candidates[0] : undefined;
}

/** Neither is set where the Split exposes nothing. */
export function exposureOf(state: ServiceState): { port?: ServicePort; fault?: string } {
  const { expose } = state.spec;
  if (!expose) return {};
  const fault = allowListFault(state, expose);
  const port = exposedPort(state.service?.spec?.ports ?? [], expose.port);
  if (fault || port) return fault ? { fault } : { port };
  if (expose.port !== undefined) return { fault: `the Service has no port ${expose.port}` };
  return { fault: 'the Service has several ports. Name one in spec.expose.port' };
}
