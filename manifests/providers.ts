import type { KindSpec } from '../shared/kube/objects.ts';
import type { Provider } from '../shared/providers/provider.ts';

type Access = Pick<Provider, 'name' | 'kinds' | 'routeKinds' | 'readOnlyKinds' | 'stripsWeights'>;

const of = (group: string, ...plurals: string[]): KindSpec[] =>
  plurals.map((plural) => ({ group, plural, kind: '', versions: [] }));
const istio = 'networking.istio.io';
const gateway = 'gateway.networking.k8s.io';

export const PROVIDERS: Access[] = [
  { name: 'istio', kinds: of(istio, 'virtualservices', 'destinationrules'), routeKinds: of(istio, 'virtualservices') },
  {
    name: 'gateway-api',
    kinds: of(gateway, 'httproutes', 'grpcroutes', 'backendtlspolicies', 'referencegrants'),
    routeKinds: of(gateway, 'httproutes', 'grpcroutes'),
  },
];
