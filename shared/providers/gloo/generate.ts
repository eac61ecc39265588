/** The RouteTables that a user would otherwise write, and who delegates to them. */
import { isKind, type KubeObject, type Labels, withMetadata } from '../../kube/objects.ts';
import { uniqueBy } from '../../model/json.ts';
import { routeName } from '../../model/names.ts';
import { isOurs, ourLabels } from '../../model/ownership.ts';
import { labelOf } from '../../model/selectors.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import { objectOfKind, type PlainRoute, type RouteRequest } from '../provider.ts';
import { listOf } from '../weighted-rules/dialect.ts';
import {
  qualified,
  type Route,
  ROUTE_TABLES,
  routesAmong,
  rulesOf,
  type Selector,
  targetsOf,
  type Upstream,
  UPSTREAMS,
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

export function isDelegatedTo(table: KubeObject, state: ServiceState): boolean {
  return routesAmong(state.objects).some((route) =>
    rulesOf(route).some(({ delegateAction: action }) => {
      if (!action) return false;
      const home = route.metadata.namespace;
      return action.selector
        ? isSelected(table, action.selector, home)
        : qualified(action.ref ?? action, home) === qualified(table.metadata);
    }),
  );
}

function routeTable(state: ServiceState, name: string, port: number | undefined): Route {
  const single = { kube: { ref: { name: state.name, namespace: state.namespace }, port } };
  const routes = [{ inheritablePathMatchers: true, matchers: [{ prefix: '/' }], routeAction: { single } }];
  return objectOfKind(state, ROUTE_TABLES, name, { routes });
}

/** A matcher cannot test the port, so each has a table. The first has the short name, which so survives a second port. */
function routeTables(state: ServiceState): Route[] {
  return routablePorts(state).map(({ port }, index) =>
    routeTable(state, routeName(state.name, index === 0 ? undefined : port), port),
  );
}

/** A table of ours with the plain Service in it, on the port that it has now. */
function plainFormOf(table: Route, state: ServiceState): Route {
  const [target] = targetsOf(table);
  const ours = state.objects.find(
    (object): object is Upstream =>
      isKind(object, UPSTREAMS) && qualified(object.metadata) === qualified(target?.upstream ?? {}),
  );
  return routeTable(state, table.metadata.name, target?.kube?.port ?? ours?.spec?.kube?.servicePort);
}

/** One of ours that the user delegates to stays, whatever else has changed. */
export function generateTables(state: ServiceState, { isChosen, hasAdopted, isReleasing }: RouteRequest): PlainRoute[] {
  const inUse = routesAmong(state.objects).filter((table) => isOurs(table, state) && isDelegatedTo(table, state));
  const wanted = routeTables(state).filter(
    ({ metadata }) => (isChosen && !hasAdopted) || inUse.some((table) => table.metadata.name === metadata.name),
  );
  const portless = isReleasing ? inUse.map((table) => plainFormOf(table, state)) : [];
  return uniqueBy([...wanted, ...portless], ({ metadata }) => metadata.name).map((route) => ({ route }));
}

/** Those of our tables, stored or about to be, that a user could delegate to. */
export function ourTables(state: ServiceState): Route[] {
  const stored = routesAmong(state.objects).filter((table) => isOurs(table, state));
  const labelled = (table: Route): Route => withMetadata(table, { labels: ourLabels(state.name) });
  return uniqueBy([...stored, ...routeTables(state).map(labelled)], ({ metadata }) => metadata.name);
}
