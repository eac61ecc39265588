/** Brings every provider's objects to one routing, in order: backends, relays, routes, then removals. */
import type { Labels } from '../kube/objects.ts';
import { blankRecord, withRouting } from '../model/record.ts';
import { carriesSplit, type Finding, type RouteStatus } from '../model/split.ts';
import { stampsOf } from '../model/stamps.ts';
import { sameShares, type Weights } from '../model/weights.ts';
import type { Scene } from '../providers/provider.ts';
import { keepBackends } from './backends.ts';
import type { Needs } from './needs.ts';
import { describe, isOurs, nameTaken, storedAs } from './ownership.ts';
import { type Generation, type Lane, planProvider } from './provider-routes.ts';
import { type Change, earliest, exceptFailed, type Failure, objectOf } from './snapshot.ts';
import type { Survey } from './survey.ts';
import { type Target, versionsNamedBy } from './timing.ts';
import { hiddenRoutes, mayHideRoutes, unlistedFindings } from './unlisted.ts';
import type { Version } from './versions.ts';

export interface Helm {
  scene: Scene;
  surveys: Survey[];
  needs: Needs;
  versions: Version[];
  /** By version; see `bridgesOf`. */
  bridges: ReadonlyMap<string, Labels>;
  /** Undefined before first adoption is safe: backends are made, and routes left alone. */
  target: Target | undefined;
  /** The routes in the stored status. */
  known: RouteStatus[] | undefined;
  failures: Failure[];
  now: number;
}

export interface Steering {
  /** Those of `changes` that make or alter a backend, and carry no weights. */
  backends: Change[];
  changes: Change[];
  findings: Finding[];
  routes: RouteStatus[];
  /** What the routes that follow say. Undefined if none does. */
  weights?: Weights;
  /** Some route should carry the split and does not, or not all of it. */
  isAnyStuck: boolean;
  /** A route of ours should go, and cannot until what replaces it is written. */
  isReplacementStuck: boolean;
  isSettling: boolean;
  wakeAt?: number;
}

/** The routes to generate or keep, and why any other is not made. */
function generationsOf(helm: Helm, survey: Survey, hidden: RouteStatus[]): [Generation[], Finding[]] {
  const { scene, needs } = helm;
  const { provider, addressing, sightings } = survey;
  const routing = { ...addressing, namespace: scene.namespace, service: scene.name, weights: [] };
  const wanted = needs.routes.get(provider.name) ?? [];
  const findings: Finding[] = [];
  let isWaiting = false;
  const generations = wanted.flatMap((plain) => {
    const live = storedAs(plain, scene);
    if (live && !isOurs(live, scene)) {
      findings.push(nameTaken(live, scene, provider.name));
      return [];
    }
    if (!live && (mayHideRoutes(survey) || hidden.some(({ callers }) => callers.includes('mesh')))) {
      isWaiting = true;
      return [];
    }
    // What a gateway has said of the stored route holds for its next form too.
    const reported = { ...plain, metadata: live?.metadata ?? plain.metadata, status: live?.status };
    const usage = provider.inspect(reported, withRouting(blankRecord(), routing), scene);
    if (live || !usage?.obstacle) return [{ plain, live, usage }];
    const message = `${describe(plain, scene)} is not generated: ${usage.obstacle}.`;
    findings.push({ severity: 'Degraded', reason: 'NotGenerated', message, provider: provider.name });
    return [];
  });
  const hasNoRoute = helm.surveys.every(
    (one) => one.generated.length === 0 && one.sightings.every(({ role }) => !role),
  );
  const isUsed = wanted.length > 0 || sightings.some(({ role }) => role) || (hasNoRoute && mayHideRoutes(survey));
  return [generations, [...findings, ...unlistedFindings(survey, { hidden, isUsed, isWaiting })]];
}

function reviewOf(scene: Scene, { provider, sightings }: Survey, generations: Generation[]): Finding[] {
  const adopted = sightings.filter(({ role }) => role === 'adopted').map(({ route }) => route);
  const found = provider.review?.(scene, [...adopted, ...generations.map(({ live, plain }) => live ?? plain)]) ?? [];
  return found.map((finding) => ({ ...finding, provider: provider.name }));
}

/** A route in the Service's own namespace that says all that is wanted speaks first for the Split. */
function weightsIn(lanes: Lane[], { namespace }: Scene): Weights | undefined {
  const following = lanes
    .toSorted((a, b) => Number(a.isPartial ?? false) - Number(b.isPartial ?? false))
    .flatMap(({ routes }) => routes.filter(({ isFollowing }) => isFollowing));
  return (following.find(({ status }) => status?.namespace === namespace) ?? following[0])?.weights;
}

function routeStatuses(lanes: Lane[], effective: Weights | undefined): RouteStatus[] {
  const states = lanes.flatMap(({ routes }) => routes);
  const usual = effective ?? states.find(({ isCarrier, weights }) => isCarrier && weights)?.weights ?? [];
  return states.flatMap(({ status, weights, isCarrier }) =>
    status ? [{ ...status, weights: isCarrier && weights && !sameShares(weights, usual) ? weights : undefined }] : [],
  );
}

/** A backend that the routes will not name is written after them, so that a slow refusal of it delays no rollback. */
function inOrder(makes: Change[], routes: Change[], { target, versions }: Helm): Change[] {
  const named = target ? versionsNamedBy(target.course) : versions.map(({ name }) => name);
  const isNamed = (change: Change): boolean =>
    stampsOf(objectOf(change)).some(({ version }) => named.includes(version));
  return [...makes.filter(isNamed), ...routes, ...makes.filter((change) => !isNamed(change))];
}

export function steer(helm: Helm): Steering {
  const { scene, surveys, bridges, target, failures, now } = helm;
  const hidden = hiddenRoutes(surveys, helm.known);
  const parts = surveys.map((survey) => {
    const [generations, findings] = generationsOf(helm, survey, hidden);
    const isActive =
      generations.length > 0 || survey.sightings.some(({ role }) => role === 'adopted' || role === 'pinned');
    return { survey, generations, findings, isActive };
  });
  const active = parts.filter(({ isActive }) => isActive);

  const versions = [...helm.versions.map(({ name }) => name), ...(target ? versionsNamedBy(target.course) : [])];
  const wanted = { active: active.map(({ survey }) => survey), versions, bridges, failures };
  const families = keepBackends(scene, surveys, wanted, now);
  const backends = [...families.values()];
  const lanes = parts.map(({ survey, generations }) =>
    planProvider({
      scene,
      survey,
      generations,
      backends: families.get(survey.provider.backends),
      target,
      failures,
      now,
    }),
  );
  const states = lanes.flatMap(({ routes }) => routes);

  // A route of ours makes way only once what replaces it carries the weights, whichever provider that belongs to.
  const superseded = parts.flatMap(({ survey, generations }) =>
    survey.generated
      .filter((route) => !generations.some(({ live }) => live === route))
      .map((before): Change => ({ action: 'delete', before, provider: survey.provider.name })),
  );
  const isReplaced = target !== undefined && states.every((one) => one.isFollowing || !one.replacesOurs);

  const makes = backends.flatMap((kept) => kept.makes);
  const routes = [...lanes.flatMap(({ relays }) => relays), ...lanes.flatMap(({ changes }) => changes)];
  const removals = [...(isReplaced ? superseded : []), ...[...lanes, ...backends].flatMap(({ breaks }) => breaks)];
  const weights = weightsIn(lanes, scene);
  const waitUntil = earliest(lanes.map((lane) => lane.waitUntil));
  return {
    backends: exceptFailed(inOrder(makes, [], helm), failures),
    changes: exceptFailed([...inOrder(makes, routes, helm), ...removals], failures),
    findings: [
      ...surveys.flatMap(({ provider }) => provider.listed?.findings ?? []),
      ...[...parts, ...backends, ...lanes].flatMap(({ findings }) => findings),
      ...active.flatMap(({ survey, generations }) => reviewOf(scene, survey, generations)),
    ],
    routes: [...routeStatuses(lanes, weights), ...hidden],
    weights,
    isAnyStuck:
      hidden.some(carriesSplit) ||
      lanes.some(({ isPartial }) => isPartial) ||
      states.some(({ isCarrier, isFollowing }) => isCarrier && !isFollowing),
    isReplacementStuck: superseded.length > 0 && !isReplaced,
    isSettling: waitUntil !== undefined,
    wakeAt: earliest([waitUntil, ...[...lanes, ...backends].map(({ wakeAt }) => wakeAt)]),
  };
}
