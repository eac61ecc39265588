/** Brings every provider's objects to one routing, in order: backends, relays, routes, then removals. */
import type { KubeObject, Labels } from '../kube/objects.ts';
import { blankRecord, type Routing, readRecord, routingIn, withRouting } from '../model/record.ts';
import type { Finding, ProviderName, RouteStatus } from '../model/split.ts';
import type { Scene, Usage } from '../providers/provider.ts';
import { isUsersOwn, keepBackends, keepRelays } from './backends.ts';
import { generatedStatus, sightingStatus } from './coverage.ts';
import { isReady } from './effective.ts';
import type { Needs } from './needs.ts';
import { describe, isOurs, nameTaken, storedAs } from './ownership.ts';
import { type RouteOutcome, releaseAdopted, rewriteAdopted, rewriteGenerated } from './route-changes.ts';
import { type Change, earliest } from './snapshot.ts';
import type { Survey } from './survey.ts';
import { stampsOf, type Upkeep } from './upkeep.ts';
import type { Version } from './versions.ts';

/** A routing, short of the parts that differ by provider. */
export type Course = Pick<Routing, 'weights' | 'rules' | 'mirror' | 'sticky' | 'split' | 'source' | 'takeOver'>;

export interface Helm {
  scene: Scene;
  surveys: Survey[];
  needs: Needs;
  versions: Version[];
  /** By version; see `bridgesOf`. */
  bridges: ReadonlyMap<string, Labels>;
  /** Undefined while the gate is shut: backends are made, and routes left alone. */
  course: Course | undefined;
  /** Providers whose writes have just failed. */
  failed: ProviderName[];
  now: number;
}

export interface Steering {
  changes: Change[];
  findings: Finding[];
  routes: RouteStatus[];
  /** Providers whose routes follow the course once the changes are made, and those whose routes cannot. */
  following: ProviderName[];
  stuck: ProviderName[];
  isSettling: boolean;
  wakeAt?: number;
}

interface Generation {
  plain: KubeObject;
  live: KubeObject | undefined;
  usage: Usage | undefined;
}

function versionsNamedBy({ weights, rules = [], mirror }: Pick<Course, 'weights' | 'rules' | 'mirror'>): string[] {
  return [...weights, ...rules, ...(mirror ? [mirror] : [])].map(({ version }) => version);
}

function generationsOf({ scene, needs }: Helm, { provider, addressing }: Survey, findings: Finding[]): Generation[] {
  const routing = { ...addressing, namespace: scene.namespace, service: scene.name, weights: [] };
  return (needs.routes.get(provider.name) ?? []).flatMap((plain) => {
    const live = storedAs(plain, scene);
    if (live && !isOurs(live, scene)) {
      findings.push(nameTaken(live, scene, provider.name));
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
}

/**
 * The routes send traffic to a version or a backend that is not there, or to a version whose last pods are being
 * replaced under another label. Waiting for anything would cost requests.
 */
function cannotWait({ scene, versions }: Helm, survey: Survey): boolean {
  const made = scene.objects.filter((object) => isOurs(object, scene)).flatMap(stampsOf);
  const exists = (name: string): boolean => isUsersOwn(survey, name) || made.some((stamp) => stamp.name === name);
  const isLeaving = (name: string): boolean =>
    versions.some((one) => one.name === name && one.deployments.length === 0 && one.podSets.some(({ owner }) => owner));
  const stored = [
    ...survey.sightings.map((sighting) => sighting.stored),
    ...survey.generated.map((route) => routingIn(readRecord(route), scene.namespace, scene.name)),
  ];
  return stored.some((routing) =>
    routing?.weights.some(
      ({ version }) =>
        !isReady(version, versions) ||
        isLeaving(version) ||
        !routing.backends.some((one) => one.version === version && exists(one.name)),
    ),
  );
}

/** When the provider may name these backends: Infinity if one cannot be made. */
function usableAt(names: string[], kept: Upkeep | undefined, isUrgent: () => boolean, now: number): number {
  const latest = Math.max(0, ...names.map((name) => kept?.usableAt.get(name) ?? Infinity));
  return latest > now && latest < Infinity && isUrgent() ? now : latest;
}

interface Lane extends RouteOutcome {
  breaks: Change[];
  /** Absent once the routes follow the course. */
  heldUntil?: number;
  wakeAt?: number;
}

function steerProvider(helm: Helm, course: Course, survey: Survey, generations: Generation[], backends?: Upkeep): Lane {
  const { scene, now } = helm;
  const { provider, addressing, sightings } = survey;
  const adopted = sightings.filter(({ role }) => role === 'adopted');
  const named = adopted.length + generations.length > 0 ? versionsNamedBy(course) : [];
  const needed = addressing.backends.filter(
    ({ version, name }) => named.includes(version) && !isUsersOwn(survey, name),
  );
  const isUrgent = (): boolean => cannotWait(helm, survey);
  const backendsAt = usableAt(
    needed.map(({ name }) => name),
    backends,
    isUrgent,
    now,
  );
  if (backendsAt > now) return { changes: [], breaks: [], findings: [], heldUntil: backendsAt };

  const base: Routing = { ...course, ...addressing, namespace: scene.namespace, service: scene.name };
  const carriers = [...adopted.map(({ route }) => route), ...generations.map(({ plain }) => plain)];
  const wantedRelays = provider.relays?.(scene, base, carriers) ?? [];
  const kept = keepRelays(scene, survey, wantedRelays, now);
  const relayNames = wantedRelays.map(({ metadata }) => metadata.name);
  const relaysAt = usableAt(relayNames, kept, isUrgent, now);
  if (relaysAt > now) return { changes: kept.makes, breaks: [], findings: kept.findings, heldUntil: relaysAt };

  const routing = { ...base, relays: relayNames.length > 0 ? relayNames : undefined };
  const outcomes = [
    ...sightings.map((sighting) =>
      sighting.role === 'adopted'
        ? rewriteAdopted(provider, scene, sighting, { ...routing, ...sighting.addressing })
        : releaseAdopted(provider, scene, sighting, 'restore'),
    ),
    ...generations.map((generation) =>
      rewriteGenerated({ provider, scene, ...generation }, { ...routing, aliases: undefined, takeOver: undefined }),
    ),
  ];
  const isStuck = outcomes.some((outcome) => outcome.isStuck);
  return {
    isStuck,
    changes: isStuck && provider.listed ? [] : [...kept.makes, ...outcomes.flatMap(({ changes }) => changes)],
    breaks: kept.breaks,
    findings: [...kept.findings, ...outcomes.flatMap(({ findings }) => findings)],
    wakeAt: kept.wakeAt,
  };
}

export function steer(helm: Helm): Steering {
  const { scene, surveys, bridges, course, failed, now } = helm;
  const findings = surveys.flatMap(({ provider }) => provider.listed?.findings ?? []);
  const generations = new Map(surveys.map((survey) => [survey, generationsOf(helm, survey, findings)]));
  const generationsFor = (survey: Survey): Generation[] => generations.get(survey) ?? [];
  const carries = (survey: Survey): boolean =>
    generationsFor(survey).length > 0 || survey.sightings.some(({ role }) => role === 'adopted');
  const active = surveys.filter((survey) => carries(survey) || survey.sightings.some(({ role }) => role === 'pinned'));
  const versions = [...helm.versions.map(({ name }) => name), ...(course ? versionsNamedBy(course) : [])];
  const families = keepBackends(scene, surveys, { active, versions, bridges }, now);
  const backends = [...families.values()];

  const lanes = surveys.map((survey) => {
    const canSteer = course && !failed.includes(survey.provider.name);
    const lane: Lane = canSteer
      ? steerProvider(helm, course, survey, generationsFor(survey), families.get(survey.provider.backends))
      : { changes: [], breaks: [], findings: [], heldUntil: Infinity };
    return { ...lane, survey, isFollowing: lane.heldUntil === undefined && !lane.isStuck };
  });
  const carrying = lanes.filter(({ survey }) => carries(survey));
  const names = (list: typeof lanes): ProviderName[] => list.map(({ survey }) => survey.provider.name);

  // A route of ours makes way for the user's only once that carries the weights, whichever provider it belongs to.
  const superseded = (course && carrying.every(({ isFollowing }) => isFollowing) ? surveys : []).flatMap((survey) =>
    survey.generated
      .filter((route) => !generationsFor(survey).some(({ live }) => live === route))
      .map(
        (before): Change => ({
          action: 'delete',
          before,
          providers: [...new Set([survey.provider.name, ...names(carrying)])],
        }),
      ),
  );
  const changes = [
    ...backends.flatMap(({ makes }) => makes),
    ...lanes.flatMap((lane) => lane.changes),
    ...superseded,
    ...[...lanes, ...backends].flatMap(({ breaks }) => breaks),
  ];
  const settlingUntil = lanes.map(({ heldUntil }) => (heldUntil === Infinity ? undefined : heldUntil));
  const reviews = active.flatMap((survey) => {
    const generated = generationsFor(survey).map(({ live, plain }) => live ?? plain);
    const adopted = survey.sightings.filter(({ role }) => role === 'adopted').map(({ route }) => route);
    const found = survey.provider.review?.(scene, [...adopted, ...generated]) ?? [];
    return found.map((finding) => ({ ...finding, provider: survey.provider.name }));
  });
  return {
    changes,
    findings: [...findings, ...[...backends, ...lanes].flatMap((part) => part.findings), ...reviews],
    routes: lanes.flatMap(({ survey, heldUntil, changes: written }) => [
      ...survey.sightings.flatMap((sighting) =>
        sightingStatus(
          survey.provider.name,
          sighting,
          written.some(({ before }) => before === sighting.route),
        ),
      ),
      ...generationsFor(survey)
        .filter(({ live }) => live || heldUntil === undefined)
        .map(({ plain, usage }) => generatedStatus(survey.provider.name, plain, usage)),
    ]),
    following: names(carrying.filter(({ isFollowing }) => isFollowing)),
    stuck: names(carrying.filter(({ isFollowing }) => !isFollowing)),
    isSettling: earliest(settlingUntil) !== undefined,
    wakeAt: earliest([...settlingUntil, ...[...lanes, ...backends].map(({ wakeAt }) => wakeAt)]),
  };
}
