/** Whether the mesh or gateway that reads a Split's routes is running, where its Deployment can be found. */
import { DEPLOYMENTS } from '../../shared/kube/resources.ts';
import { carriesSplit, type RouteStatus, type Split } from '../../shared/model/split.ts';
import type { Deployment } from '../../shared/workloads/deployment.ts';
import { ifAllowed } from '../split/read.ts';
import { failed, ok, type Verdict } from './check.ts';
import type { Place } from './installation.ts';

interface Program {
  name: string;
  /** The labels that its usual installations put on its Deployment. */
  selector: string;
  serves(route: RouteStatus): boolean;
}

function servedBy(provider: string, domain: string): Program['serves'] {
  return (route) =>
    route.provider === provider || (route.controllers ?? []).some((name) => name.startsWith(`${domain}/`));
}

const PROGRAMS: Program[] = [
  { name: 'istiod', selector: 'app=istiod', serves: servedBy('istio', 'istio.io') },
  {
    name: "Istio's gateway",
    selector: 'istio=ingressgateway',
    serves: ({ provider, callers }) => provider === 'istio' && callers.includes('ingress'),
  },
  { name: 'Traefik', selector: 'app.kubernetes.io/name=traefik', serves: servedBy('traefik', 'traefik.io') },
  {
    name: 'Linkerd',
    selector: 'linkerd.io/control-plane-component=destination',
    serves: servedBy('smi', 'linkerd.io'),
  },
  { name: 'Gloo', selector: 'gloo=gloo', serves: servedBy('gloo', 'solo.io') },
  { name: "Gloo's gateway", selector: 'gloo=gateway-proxy', serves: servedBy('gloo', 'solo.io') },
  { name: 'Envoy Gateway', selector: 'control-plane=envoy-gateway', serves: servedBy('', 'gateway.envoyproxy.io') },
];

function verdictOn({ name }: Program, deployments: Deployment[]): Verdict[] {
  const titles = deployments.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`).join(', ');
  if (deployments.length === 0) return [];
  if (deployments.some(({ status }) => status?.readyReplicas)) return [ok(`${name} is running: ${titles}.`)];
  return [
    failed(
      `${name} has no ready pod, so the traffic does not follow the routes: Deployment ${titles}.`,
      'See why with "kubectl describe deployment".',
    ),
  ];
}

/** Each program is looked for once, however many Splits it serves. */
export function proxyJudge({ client, signal }: Place): (split: Split | undefined) => Promise<Verdict[]> {
  const verdicts = new Map<Program, Promise<Verdict[]>>();
  const judge = async (program: Program): Promise<Verdict[]> => {
    const found = await ifAllowed(client.list<Deployment>(DEPLOYMENTS, { labelSelector: program.selector, signal }));
    return verdictOn(program, found?.items ?? []);
  };
  return async (split) => {
    const routes = (split?.status?.routes ?? []).filter(carriesSplit);
    const serving = PROGRAMS.filter((program) => routes.some((route) => program.serves(route)));
    for (const program of serving) if (!verdicts.has(program)) verdicts.set(program, judge(program));
    return (await Promise.all(serving.map(async (program) => (await verdicts.get(program)) ?? []))).flat();
  };
}
