/** Brings one provider's companions and routes to the goal. Each route depends only on the objects that it names. */

import type { KubeObject } from '../../kube/objects.ts';
import { orNothing, sameJson, uniqueBy } from '../../model/json.ts';
import { blankRecord, type RouteRecord, type Routing, readRecord, routingIn, withRouting } from '../../model/record.ts';
import type { RouteStatus } from '../../model/split.ts';
import { earliest } from '../../model/time.ts';
import type { Weights } from '../../model/weights.ts';
import { planCompanions } from '../backends/backends.ts';
import type { BackendPlan } from '../backends/lifecycle.ts';
import { type Change, hasFailed, objectOf } from '../change.ts';
import type { Feedback } from '../input.ts';
import type { PlanContext } from '../observe/context.ts';
import { areBackendsUnlisted, isAdopted, type ObservedRoute, type ProviderRoutes } from '../observe/routes.ts';
import { generatedRouteStatus, usersRouteStatus } from '../status/routes.ts';
import type { RoutingGoal } from '../weights/desired.ts';
import type { GeneratedRoute } from './generated.ts';
import { type RouteOutcome, releaseAdopted, planAdopted, planGenerated } from './rewrite.ts';
import { type Timing, timeRouting } from './timing.ts';

export interface ProviderInput {
  found: ProviderRoutes;
  generated: GeneratedRoute[];
  backends: BackendPlan | undefined;
  goal: RoutingGoal | undefined;
}

/** One route, and what this plan does to it. */
export interface PlannedRoute extends RouteOutcome {
  /** Undefined for one that sends the Service nothing, or is yet to be written. */
  status?: RouteStatus;
  /** It should carry the split. */
  isCarrier: boolean;
  /** It does, once the changes are made. */
  isFollowing: boolean;
  /** What it says then. */
  weights?: Weights;
  /** Callers that an outgoing route of ours takes now depend on it. */
  replacesOurs: boolean;
  isOutgoing?: boolean;
}

export interface ProviderPlan extends Pick<Timing, 'isPartial' | 'waitUntil'> {
  routes: PlannedRoute[];
  companions?: BackendPlan;
}

/** It still names the plain Service, and so loses no request by waiting. */
function isNew(observed: ObservedRoute): boolean {
  return isAdopted(observed) && !observed.stored && !observed.isRecordLost;
}

/** A controller that has reported on a route has yet to see a change to it. */
function acceptanceAfter(
  { acceptance, controllers }: RouteStatus,
  changes: Change[],
  { isWatching }: Feedback,
): RouteStatus['acceptance'] {
  const isChanged = controllers && changes.some(({ before, after }) => !sameJson(before?.spec, after?.spec));
  if (!isChanged && acceptance !== 'Awaited') return acceptance;
  return isWatching ? 'Awaited' : undefined;
}

/** With no routing, the routes stay as they are. One that is early is kept from those that do not carry the split yet. */
function plannedRoutes(
  { state, feedback }: PlanContext,
  { found, generated }: ProviderInput,
  routing?: Routing,
  isEarly = false,
): PlannedRoute[] {
  const { provider, users } = found;
  const rewrite = (observed: ObservedRoute, wanted: Routing): RouteOutcome =>
    isAdopted(observed)
      ? planAdopted(provider, state, observed, { ...wanted, ...observed.addressing, takeOver: observed.takeOver })
      : releaseAdopted(provider, state, observed, 'restore');
  const held: RouteOutcome = { changes: [], findings: [], isStuck: true };
  const ofUsers = users.map((observed) => ({
    observed,
    outcome: routing && !(isEarly && isNew(observed)) ? rewrite(observed, routing) : held,
  }));
  const ofOurs = generated.map((route) => ({
    route,
    outcome:
      routing && !(isEarly && !route.live)
        ? planGenerated(provider, state, route, { ...routing, aliases: undefined })
        : held,
  }));

  const isAllStuck =
    provider.capabilities.allOrNothing && [...ofUsers, ...ofOurs].some(({ outcome }) => outcome.isStuck);
  const isWritten = ({ isStuck, changes }: RouteOutcome): boolean =>
    !isAllStuck && !isStuck && !changes.some((change) => hasFailed(objectOf(change), feedback.failures));
  const routes: PlannedRoute[] = [
    ...ofUsers.map(({ observed, outcome }) => {
      const isFollowing = isAdopted(observed) && isWritten(outcome);
      const { claims, findings = [] } = observed.usage;
      return {
        ...outcome,
        findings: [...outcome.findings, ...(isAdopted(observed) || observed.role === 'pinned' ? findings : [])],
        status: usersRouteStatus(provider.name, observed, state, isFollowing ? outcome.edits : undefined),
        isCarrier: isAdopted(observed),
        isFollowing,
        weights: (isFollowing ? routing : observed.stored)?.weights,
        replacesOurs: isAdopted(observed) && (claims !== undefined || !provider.capabilities.isMesh),
      };
    }),
    ...ofOurs.map(({ route: { plain, live, usage, isOutgoing }, outcome }) => ({
      ...outcome,
      findings: [...outcome.findings, ...(usage?.findings ?? [])],
      status: live || isWritten(outcome) ? generatedRouteStatus(provider.name, plain, usage) : undefined,
      isCarrier: true,
      isFollowing: isWritten(outcome),
      weights: (isWritten(outcome) ? routing : routingIn(readRecord(live), state.namespace, state.name))?.weights,
      replacesOurs: !isOutgoing,
      isOutgoing,
    })),
  ];
  return routes.map((route) => ({
    ...route,
    status: route.status && {
      ...route.status,
      acceptance: acceptanceAfter(route.status, isWritten(route) ? route.changes : [], feedback),
    },
    changes: isAllStuck ? [] : route.changes,
    findings: route.findings.map((finding) => ({ ...finding, provider: provider.name })),
  }));
}

function wantedCompanions({ found, generated }: ProviderInput, routing: Routing): KubeObject[] {
  const { companions, capabilities } = found.provider;
  if (!companions || routing.weights.length > (capabilities.maxVersions ?? Infinity)) return [];
  const wantedBy = (route: KubeObject, record: RouteRecord, own: Routing): KubeObject[] => {
    try {
      return companions.wantedBy(route, withRouting(record, own), own);
    } catch {
      // The route's rewrite meets the same fault, and reports it.
      return [];
    }
  };
  const adopted = found.users.filter(isAdopted);
  const all = [
    ...adopted.flatMap((one) =>
      wantedBy(one.route, one.record, { ...routing, ...one.addressing, takeOver: one.takeOver }),
    ),
    ...generated.flatMap(({ plain }) => wantedBy(plain, blankRecord(), routing)),
  ];
  return uniqueBy(all, ({ metadata }) => metadata.name);
}

function timingOf(context: PlanContext, { found, generated, backends, goal }: ProviderInput): Timing {
  if (!goal || areBackendsUnlisted(found)) return { isUrgent: false };
  const hasCarriers = generated.length > 0 || found.users.some(isAdopted);
  return hasCarriers ? timeRouting(context, found, goal, backends) : { routing: goal.routing, isUrgent: false };
}

export function planProvider(context: PlanContext, input: ProviderInput): ProviderPlan {
  const { state, now } = context;
  const { routing: desired, waitUntil, earlyUntil = 0, isPartial, isUrgent } = timingOf(context, input);
  if (!desired) return { routes: plannedRoutes(context, input), waitUntil };

  const routing: Routing = { ...desired, ...input.found.addressing, namespace: state.namespace, service: state.name };
  const wanted = wantedCompanions(input, routing);
  const companions = planCompanions(context, input.found, wanted);
  const usable = wanted.map(({ metadata }) => metadata.name).filter((name) => companions.usableAt.has(name));
  const usableAt = Math.max(0, ...usable.map((name) => companions.usableAt.get(name) ?? 0));
  if (usableAt > now && !isUrgent) {
    return { routes: plannedRoutes(context, input), companions: { ...companions, removals: [] }, waitUntil: usableAt };
  }
  const dueAt = Math.max(earlyUntil, usableAt);
  const isAnyHeld = dueAt > now && (input.found.users.some(isNew) || input.generated.some(({ live }) => !live));
  // A route does without a companion that cannot be written, and holds the weights itself.
  const routes = plannedRoutes(context, input, { ...routing, relays: orNothing(usable) }, isAnyHeld);
  return { routes, companions, isPartial, waitUntil: isAnyHeld ? earliest([dueAt, waitUntil]) : waitUntil };
}
