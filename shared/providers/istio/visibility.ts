/** Whether every caller that sees a route sees the subsets that it names, and every caller of the Service the route. */
import { warning } from '../../model/findings.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { Finding } from '../../model/split.ts';
import type { Usage } from '../provider.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import { rootsOf } from './delegates.ts';
import { isExact, rulesHidingOurs } from './destination-rules.ts';
import { soleAudience } from './our-rules.ts';
import { type DestinationRule, EVERYWHERE, gatewaysOf, MESH, type VirtualService } from './shapes.ts';

/** The namespaces that see the route, or `EVERYWHERE`. */
export function audienceOfRoute({ spec, metadata }: VirtualService, { mesh }: ServiceState): string[] {
  const byDefault = mesh.privateKinds?.includes('VirtualService') ? '.' : EVERYWHERE;
  return (spec?.exportTo?.length ? spec.exportTo : [byDefault]).map((name) =>
    name === '.' ? (metadata.namespace ?? '') : name,
  );
}

function hidingMessage({ metadata }: DestinationRule): string {
  return `DestinationRule ${metadata.namespace}/${metadata.name} hides this Service's subsets from the callers that it applies to, who would get 503s. Add the subsets to it, or remove it`;
}

function unexportedMessage(roots: VirtualService[], state: ServiceState): string | undefined {
  const audience = soleAudience(state);
  const isWider =
    audience && roots.some((root) => audienceOfRoute(root, state).some((name) => !audience.includes(name)));
  return isWider
    ? `your DestinationRule is exported only to ${audience.join(', ')}, so callers elsewhere would get 503s. Add "." to its exportTo`
    : undefined;
}

function unseenRouteFindings(roots: VirtualService[], state: ServiceState): Finding[] {
  const exportTo = state.service?.metadata.annotations?.['networking.istio.io/exportTo'];
  const isServicePublic =
    exportTo === undefined ? !state.mesh.privateKinds?.includes('Service') : exportTo.includes(EVERYWHERE);
  return roots
    .filter((root) => isServicePublic && root.metadata.namespace === state.namespace && gatewaysOf(root).includes(MESH))
    .map((root) => ({ name: root.metadata.name, audience: audienceOfRoute(root, state) }))
    .filter(({ audience }) => !audience.includes(EVERYWHERE))
    .map(({ name, audience }) =>
      warning(
        'InClusterNotSplit',
        `Callers outside ${audience.join(', ')} do not see VirtualService ${name}, and reach every version. If there are any, give the Service a VirtualService with exportTo: ["*"].`,
      ),
    );
}

/** `needed` are the subsets that the route may name. */
export function visibilityOf(
  route: VirtualService,
  needed: string[],
  state: ServiceState,
): Pick<Usage, 'obstacle' | 'findings'> {
  const roots = rootsOf(route, state).map(({ root }) => root);
  const edges = roots.flatMap(gatewaysOf).filter((name) => name !== MESH);
  // A gateway's pods mostly run beside its Gateway, or in the root namespace.
  const callers = edges.flatMap((name) => [name.split('/')[0], state.settings.istioRootNamespace]);
  const harmful = rulesHidingOurs(state).filter((rule) =>
    needed.some((name) => !listOf(rule.spec?.subsets).some((subset) => subset.name === name)),
  );
  // Any other wildcard rule is no sign that its namespace calls this Service, so it only earns a warning.
  const certain = harmful.filter((rule) => isExact(rule, state) || callers.includes(rule.metadata.namespace));
  const possible = harmful.filter((rule) => !certain.includes(rule));
  return {
    obstacle: certain[0] ? hidingMessage(certain[0]) : unexportedMessage(roots, state),
    findings: [
      ...possible.map((rule) => warning('SubsetsHidden', `${hidingMessage(rule)}.`)),
      ...unseenRouteFindings(roots, state),
    ],
  };
}
