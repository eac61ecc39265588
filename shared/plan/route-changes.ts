/** Puts one routing into one route. */
import type { KubeObject } from '../kube/objects.ts';
import { sameJson } from '../model/json.ts';
import {
  blankRecord,
  type Edits,
  hasEmptyRecord,
  nextRecord,
  type Routing,
  readRecord,
  routingIn,
  subjectOf,
  withoutRecord,
  withRecord,
  withRouting,
} from '../model/record.ts';
import type { Finding, ProviderName } from '../model/split.ts';
import {
  OutcomeNeeded,
  type Provider,
  RewriteError,
  type Rewritten,
  type Scene,
  type Usage,
} from '../providers/provider.ts';
import { changeTo, describe, marked } from './ownership.ts';
import type { Change } from './snapshot.ts';
import type { Sighting } from './survey.ts';
import { messageOf } from '../errors.ts';

export interface RouteOutcome {
  changes: Change[];
  findings: Finding[];
  /** The route cannot hold the routing, and stays as it is. */
  isStuck?: boolean;
  /** Those of a user's route, once the changes are made. */
  edits?: Edits;
}

/** Keeps the earlier `source` where nothing else differs, so that a recreated Split changes no route. */
function unlessSame(routing: Routing, stored: Routing | undefined): Routing {
  return stored && sameJson({ ...routing, source: stored.source }, stored) ? stored : routing;
}

function withoutUnsupported(routing: Routing, usage: Usage | undefined, route: string): [Routing, Finding[]] {
  const refused = (['rules', 'mirror', 'sticky'] as const).filter(
    (feature) => usage?.unsupported?.[feature] !== undefined,
  );
  const spec = routing.split?.spec ?? {};
  const findings = refused
    .filter((feature) => (feature === 'rules' ? spec.rules?.length : spec[feature]))
    .map((feature): Finding => {
      const message = `${route} does not get spec.${feature}: ${usage?.unsupported?.[feature]}.`;
      return { severity: 'Degraded', reason: 'Unsupported', message };
    });
  return [{ ...routing, ...Object.fromEntries(refused.map((feature) => [feature, undefined])) }, findings];
}

interface Attempt {
  provider: Provider;
  scene: Scene;
  route: KubeObject;
  usage: Usage | undefined;
}

/** Runs the provider's rewrite, and turns what it could not do into findings. */
function attempt(
  { provider, scene, route, usage }: Attempt,
  routing: Routing,
  rewrite: (routing: Routing) => Pick<RouteOutcome, 'changes' | 'edits'> & Pick<Rewritten, 'omissions'>,
): RouteOutcome {
  const name = describe(route, scene);
  const [supported, findings] = routing.leave ? [routing, []] : withoutUnsupported(routing, usage, name);
  const named = (found: Finding[]): Finding[] =>
    [...findings, ...found].map((one) => ({ ...one, provider: provider.name }));
  try {
    const { changes, edits, omissions } = rewrite(supported);
    const omitted = omissions
      .filter(({ service }) => service === subjectOf(routing))
      .map(
        ({ message, finding }): Finding => ({
          severity: 'Warning',
          reason: 'Omitted',
          ...finding,
          message: `In ${name}, ${message}.`,
        }),
      );
    return { changes: changes.map((change) => ({ ...change, isRoute: true })), edits, findings: named(omitted) };
  } catch (error) {
    if (error instanceof OutcomeNeeded) throw error;
    // Whatever is wrong with one route must not stop the others.
    const finding =
      error instanceof RewriteError ? error.finding : ({ severity: 'Degraded', reason: 'RouteFault' } as const);
    const message = `${name} stays as it is: ${messageOf(error)}.`;
    return { changes: [], isStuck: true, findings: named([{ ...finding, message }]) };
  }
}

export function rewriteAdopted(provider: Provider, scene: Scene, sighting: Sighting, wanted: Routing): RouteOutcome {
  const { route, record, stored, usage } = sighting;
  return attempt({ provider, scene, route, usage }, wanted, (supported) => {
    const routing = unlessSame(supported, stored);
    const isRestored =
      record.writtenOn !== undefined && record.writtenOn.uid !== (route.metadata.uid ?? record.writtenOn.uid);
    const intent = routing === stored && !isRestored ? record : nextRecord(route, record, routing);
    const rewritten = provider.rewrite(route, intent);
    const isDone = provider.listed && rewritten.record.services.length === 0;
    const after = isDone ? withoutRecord(rewritten.route) : withRecord(rewritten.route, rewritten.record);
    const request = provider.listed ? undefined : withRecord(route, intent);
    const change: Change = { action: 'rewrite', before: route, after, request, provider: provider.name };
    // An order is never stored, so it always looks new. Once carried out, it would change nothing but the serial.
    const isCarriedOut =
      routing.takeOver &&
      sameJson(
        withRecord(rewritten.route, { ...rewritten.record, serial: record.serial, writtenOn: record.writtenOn }),
        route,
      );
    return {
      changes: isCarriedOut || sameJson(after, route) ? [] : [change],
      edits: rewritten.record.edits,
      omissions: rewritten.omissions,
    };
  });
}

/** `plain` names the plain Service. It is expanded afresh each time, so a hand edit to ours does not last. */
export function rewriteGenerated(
  context: Omit<Attempt, 'route'> & { plain: KubeObject; live: KubeObject | undefined },
  wanted: Routing,
): RouteOutcome {
  const { provider, scene, plain, live } = context;
  return attempt({ ...context, route: plain }, wanted, (supported) => {
    const routing = unlessSame(supported, routingIn(readRecord(live), scene.namespace, scene.name));
    const { route, record, omissions } = provider.rewrite(plain, withRouting(blankRecord(), routing));
    const desired = withRecord(marked(route, scene), { ...record, edits: {} });
    return { changes: changeTo(desired, live, provider.name), omissions };
  });
}

/** Hands a route back if we have a part in it. The empty record that this leaves is cleared by the next plan. */
export function releaseAdopted(
  provider: Provider,
  scene: Scene,
  sighting: Sighting,
  leave: 'restore' | 'keep',
): RouteOutcome {
  const { route, stored, addressing, isUntouchable } = sighting;
  if (isUntouchable) return { changes: [], findings: [] };
  if (hasEmptyRecord(route)) {
    return {
      changes: [{ action: 'update', before: route, after: withoutRecord(route), provider: provider.name }],
      findings: [],
    };
  }
  if (!stored) return { changes: [], findings: [] };
  // Without the Service the user's own backends cannot be looked up, so those on record stand.
  const known = scene.service && leave === 'restore' ? { aliases: addressing.aliases } : {};
  const outcome = rewriteAdopted(provider, scene, sighting, { ...stored, ...known, leave });
  // Anyone can put a record on a route of their own, and that must not change this Split's phase.
  const isForeign = route.metadata.namespace !== scene.namespace && sighting.role !== 'adopted';
  return isForeign
    ? { ...outcome, findings: outcome.findings.map((one) => ({ ...one, severity: 'Warning' })) }
    : outcome;
}

/** Tells admission, once, to leave hand edits alone. Nothing but the record changes. */
export function markSuspended(
  route: KubeObject,
  scene: Scene,
  provider: ProviderName,
  copy: Routing['split'],
): Change[] {
  const record = readRecord(route);
  const stored = routingIn(record, scene.namespace, scene.name);
  if (!record || !stored || stored.suspended) return [];
  const next = nextRecord(route, record, { ...stored, split: copy, suspended: true });
  return [{ action: 'update', before: route, after: withRecord(route, next), provider }];
}
