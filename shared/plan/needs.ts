/** Which routes to generate, and with which provider. */
import { identityOf, type KubeObject } from '../kube/objects.ts';
import { uniqueBy } from '../model/json.ts';
import { escapeRegex } from '../model/rules.ts';
import type { Finding, ProviderName } from '../model/split.ts';
import { protocolOf, type ServicePort } from '../model/workloads.ts';
import type { Scene } from '../providers/provider.ts';
import type { Survey } from './survey.ts';

export interface Needs {
  /** Each provider's routes, naming the plain Service. */
  routes: Map<ProviderName, KubeObject[]>;
  /** Why in-cluster callers have no route, if they have none. */
  uncovered?: string;
  findings: Finding[];
}

function chosenProviders({ spec, settings }: Scene, surveys: Survey[]): ProviderName[] {
  if (spec.providers?.length) return spec.providers;
  if (settings.provider) return [settings.provider];
  const meshes = surveys.filter(({ provider }) => provider.isMesh);
  // Another mesh's CRDs may arrive later. That is no reason to withdraw a route that carries traffic.
  const inUse = meshes.filter(({ generated }) => generated.length > 0);
  const candidates = inUse.length > 0 ? inUse : meshes;
  return candidates.length === 1 ? candidates.map(({ provider }) => provider.name) : [];
}

function isAllowed(value: string, patterns: string[]): boolean {
  return patterns.some((pattern) => new RegExp(`^${pattern.split('*').map(escapeRegex).join('.*')}$`).test(value));
}

function exposeFault({ spec, settings, service, namespace }: Scene): string | undefined {
  const { hosts = [], gateways = [], entryPoints = [], rootHost, port } = spec.expose ?? {};
  const host = [...hosts, ...(rootHost ? [rootHost] : [])].find((name) => !isAllowed(name, settings.allowHosts));
  if (host) return `host ${host} is not on the allow-list. Ask the operator to add it with "install --allow-hosts"`;
  if (gateways.includes('mesh')) return 'the gateway "mesh" would capture other hosts\' in-cluster callers. Remove it';
  const qualified = gateways.map((gateway) => (gateway.includes('/') ? gateway : `${namespace}/${gateway}`));
  const gateway = [...qualified, ...entryPoints].find((name) => !isAllowed(name, settings.allowGateways));
  if (gateway) return `${gateway} is not on the allow-list. Ask the operator to add it with "install --allow-gateways"`;
  const ports = service?.spec?.ports ?? [];
  if (port !== undefined && !ports.some((one) => one.port === port)) return `the Service has no port ${port}`;
  return exposedPort(ports, port) ? undefined : 'the Service has several ports. Name one in spec.expose.port';
}

function exposedPort(ports: ServicePort[], wanted: number | undefined): ServicePort | undefined {
  if (wanted !== undefined) return ports.find(({ port }) => port === wanted);
  const candidates = ports.length > 1 ? ports.filter((port) => protocolOf(port) === 'http') : ports;
  return candidates.length === 1 ? candidates[0] : undefined;
}

function whyUncovered(scene: Scene, surveys: Survey[], chosen: ProviderName[]): string {
  const meshes = surveys.filter(({ provider }) => provider.isMesh).map(({ provider }) => provider.name);
  const gateways = surveys.filter(({ provider }) => !provider.isMesh).map(({ provider }) => provider.name);
  if (chosen.length > 0 && chosen.every((name) => gateways.includes(name)))
    return `they do not go through ${chosen.join(' or ')}`;
  if (chosen.length > 0) return `${chosen.join(' and ')} generated none for the Service's ports`;
  if (meshes.length === 0) return 'no mesh is installed';
  return `the installed CRDs (${meshes.join(', ')}) do not show which mesh runs. Name one in spec.providers of Split ${scene.name}, or with "install --provider"`;
}

export function needsOf(scene: Scene, surveys: Survey[]): Needs {
  const chosen = chosenProviders(scene, surveys);
  const claims = surveys.flatMap(({ sightings }) => sightings.flatMap(({ usage }) => [usage.claims ?? []].flat()));
  const ports = scene.service?.spec?.ports ?? [];
  const open = ports.filter(({ port }) => !claims.includes('all') && !claims.includes(port));
  const fault = scene.spec.expose && exposeFault(scene);
  const exposePort = scene.spec.expose && !fault ? exposedPort(ports, scene.spec.expose.port) : undefined;

  const routes = new Map<ProviderName, KubeObject[]>();
  const findings: Finding[] = [];
  let isExposed = false;
  let isCovered = open.length === 0;
  for (const { provider, sightings } of surveys) {
    const isChosen = chosen.includes(provider.name);
    const need = {
      chosen: isChosen,
      hasAdopted: sightings.some(({ role }) => role === 'adopted'),
      meshPorts: isChosen ? open : [],
    };
    const unexposed = provider.generate(scene, need);
    const all = isChosen && exposePort ? provider.generate(scene, { ...need, exposePort }) : unexposed;
    routes.set(provider.name, all);
    isCovered ||= provider.isMesh && unexposed.length > 0;
    isExposed ||= JSON.stringify(all) !== JSON.stringify(unexposed);
  }
  for (const name of chosen.filter((one) => !routes.has(one))) {
    const message = `Provider ${name} is not installed: the cluster serves none of its kinds. Install its CRDs, or choose another.`;
    findings.push({ severity: 'Degraded', reason: 'ProviderMissing', message, provider: name });
  }
  if (scene.spec.expose && !isExposed) {
    const why =
      fault ??
      'no chosen provider can use it. Name one in spec.providers, and give hosts with gateways or entry points';
    findings.push({
      severity: 'Degraded',
      reason: 'ExposeRefused',
      message: `spec.expose is not carried out: ${why}.`,
    });
  }
  return { routes, findings, uncovered: isCovered ? undefined : whyUncovered(scene, surveys, chosen) };
}

/** With our stored routes that are to be replaced, which must go on following the split until they can be. */
export function withOutgoing(needs: Needs, scene: Scene, surveys: Survey[]): Needs {
  const ports = scene.service?.spec?.ports ?? [];
  const exposePort = scene.spec.expose && !exposeFault(scene) ? exposedPort(ports, scene.spec.expose.port) : undefined;
  const routes = surveys.map(({ provider, generated }) => {
    const outgoing = provider
      .generate(scene, { chosen: true, hasAdopted: false, meshPorts: ports, exposePort })
      .filter((plain) => generated.some((live) => identityOf(live) === identityOf(plain)));
    return [provider.name, uniqueBy([...(needs.routes.get(provider.name) ?? []), ...outgoing], identityOf)] as const;
  });
  return { ...needs, routes: new Map(routes) };
}
