/** The RouteTables that a user would otherwise write, and who delegates to them. */
import { isKind, type KubeObject, type Labels } from '../../kube/objects.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import { routeName } from '../../model/names.ts';
import { labelOf } from '../../model/workloads.ts';
import { listOf } from '../lists/dialect.ts';
import { type Need, type Scene, servedVersionOf } from '../provider.ts';
import {
  qualified,
  ROUTE_TABLES,
  type Route,
  routesAmong,
  rulesOf,
  type Selector,
  targetsOf,
  UPSTREAMS,
  type Upstream,
} from './shapes.ts';
import { routablePorts } from './upstreams.ts';

function holds(
  { key = '', operator = 'Equals', values = [] }: NonNullable<Selector['expressions']>[0],
  labels: Labels,
): boolean {
  const value = labelOf(labels, key);
  if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists');
  if (operator === 'GreaterThan') return Number(value) > Number(values[0]);
  if (operator === 'LessThan') return Number(value) < Number(values[0]);
  return (value !== undefined && values.includes(value)) !== operator.startsWith('Not');
}

function isSelected({ metadata }: KubeObject, selector: Selector, home: string | undefined): boolean {
  const { namespace, labels = {} } = metadata;
  const namespaces = selector.namespaces?.length ? selector.namespaces : [home];
  return (
    (namespaces.includes('*') || namespaces.includes(namespace)) &&
    Object.entries(selector.labels ?? {}).every(([key, value]) => labelOf(labels, key) === value) &&
    listOf(selector.expressions).every((expression) => holds(expression, labels))
  );
}

export function isDelegatedTo(table: KubeObject, scene: Scene): boolean {
  return routesAmong(scene.objects).some((route) =>
    rulesOf(route).some(({ delegateAction: action }) => {
      if (!action) return false;
      const home = route.metadata.namespace;
      return action.selector
        ? isSelected(table, action.selector, home)
        : qualified(action.ref ?? action, home) === qualified(table.metadata);
    }),
  );
}

function routeTable(scene: Scene, name: string, port: number | undefined): Route {
  const single = { kube: { ref: { name: scene.name, namespace: scene.namespace }, port } };
  return {
    apiVersion: servedVersionOf(scene, ROUTE_TABLES),
    kind: ROUTE_TABLES.kind,
    metadata: { name, namespace: scene.namespace },
    spec: { routes: [{ inheritablePathMatchers: true, matchers: [{ prefix: '/' }], routeAction: { single } }] },
  };
}

/** A matcher cannot test the port, so each has a table. The first has the short name, which so survives a second port. */
function routeTables(scene: Scene): Route[] {
  return routablePorts(scene).map(({ port }, index) =>
    routeTable(scene, routeName(scene.name, index === 0 ? undefined : port), port),
  );
}

/** One of ours that the user delegates to stays, whatever else has changed. */
export function generateTables(scene: Scene, { chosen, hasAdopted }: Need): Route[] {
  const inUse = routesAmong(scene.objects)
    .filter((table) => table.metadata.labels?.[SERVICE_LABEL] === scene.name && isDelegatedTo(table, scene))
    .map(({ metadata }) => qualified(metadata));
  return routeTables(scene).filter(({ metadata }) => (chosen && !hasAdopted) || inUse.includes(qualified(metadata)));
}

export function standDown(table: KubeObject, scene: Scene): Route | undefined {
  if (!isDelegatedTo(table, scene)) return undefined;
  const { name } = table.metadata;
  const [target] = targetsOf(table as Route);
  const ours = scene.objects.find(
    (object): object is Upstream =>
      isKind(object, UPSTREAMS) && qualified(object.metadata) === qualified(target?.upstream ?? {}),
  );
  return (
    routeTables(scene).find(({ metadata }) => metadata.name === name) ??
    routeTable(scene, name, target?.kube?.port ?? ours?.spec?.kube?.servicePort)
  );
}
