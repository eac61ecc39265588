import { isKind, type KindSpec, type KubeObject, type Resource } from '../kube/objects.ts';
import { uniqueBy } from '../model/json.ts';
import { gatewayApi } from './gateway-api/index.ts';
import { istio } from './istio/index.ts';
import type { Provider } from './provider.ts';

export const PROVIDERS: readonly Provider[] = [istio, gatewayApi];

/** Every kind that some provider reads. */
export const PROVIDER_KINDS: readonly KindSpec[] = uniqueBy(
  PROVIDERS.flatMap(({ kinds }) => kinds),
  ({ group, kind }) => `${group}/${kind}`,
);

export function isRouteOf(provider: Provider, object: KubeObject): boolean {
  return provider.routeKinds.some((kind) => isKind(object, kind));
}

export function providerOfRoute(route: KubeObject): Provider | undefined {
  return PROVIDERS.find((provider) => isRouteOf(provider, route));
}

export function isInstalled({ routeKinds }: Provider, resources: readonly Resource[]): boolean {
  return routeKinds.some(({ group, kind }) =>
    resources.some((served) => served.group === group && served.kind === kind),
  );
}
