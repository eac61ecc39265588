import { isKind, type KindSpec, type KubeObject, type Resource } from '../kube/objects.ts';
import { uniqueBy } from '../model/json.ts';
import { gatewayApi } from './gateway-api/index.ts';
import { gloo } from './gloo/index.ts';
import { istio } from './istio/index.ts';
import type { Provider, Scene } from './provider.ts';
import { script } from './script/index.ts';
import { smi } from './smi/index.ts';
import { traefik } from './traefik/index.ts';

export const PROVIDERS: readonly Provider[] = [istio, gatewayApi, smi, gloo, traefik, script];

/** Every kind that some provider reads. */
export const PROVIDER_KINDS: readonly KindSpec[] = uniqueBy(
  PROVIDERS.flatMap(({ kinds }) => kinds),
  ({ group, kind }) => `${group}/${kind}`,
);

/** The providers that have a part in the scene. */
export function providersIn(scene: Scene): Provider[] {
  const fixed = PROVIDERS.filter((provider) => !provider.within);
  return PROVIDERS.flatMap((provider) => {
    if (provider.within) return provider.within(scene, fixed) ?? [];
    return isInstalled(provider, [...scene.resources, ...(scene.unlisted ?? []).map(({ resource }) => resource)])
      ? [provider]
      : [];
  });
}

export function isRouteOf(provider: Provider, object: KubeObject): boolean {
  return provider.routeKinds.some((kind) => isKind(object, kind));
}

export function providerOfRoute(route: KubeObject): Provider | undefined {
  return PROVIDERS.find((provider) => isRouteOf(provider, route));
}

function isInstalled({ routeKinds }: Provider, resources: readonly Resource[]): boolean {
  return routeKinds.some(({ group, kind }) =>
    resources.some((served) => served.group === group && served.kind === kind),
  );
}
