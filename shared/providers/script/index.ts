/** Any kind of route that has a Lua script. Unlike the other providers', its routes are listed in the Split. */
import { groupOf, identityOf, isKind, type KubeObject, sameKind } from '../../kube/objects.ts';
import { degraded } from '../../model/findings.ts';
import { sameJson } from '../../model/json.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import { blankRecord, isFor, readRecord, withRouting } from '../../model/record.ts';
import type { ServiceState } from '../../model/snapshot.ts';
import type { SplitSpec } from '../../model/spec.ts';
import type { Finding, FindingReason, Target } from '../../model/split.ts';
import { scriptKeyOf, SCRIPTS_PLACE } from '../../script/catalog.ts';
import type { ScriptOutcomes } from '../../script/job.ts';
import { objectKey } from '../links.ts';
import { type Provider, UNUSED, type Usage } from '../provider.ts';
import type { FoundRoutes } from '../registry.ts';
import { versionServices } from '../version-services.ts';
import { leavesOf, serviceIn } from './mentions.ts';
import { providerFor, rewriteTarget } from './rewrite.ts';
import { keptIn } from './target.ts';

/** The index key that changes with the scripts. */
export const SCRIPTS_KEY = 'scripts';

function standInFor({ apiVersion, kind, name }: Target, namespace: string): KubeObject {
  return { apiVersion, kind, metadata: { namespace, name } };
}

function isListed(object: KubeObject, { spec, namespace }: ServiceState): boolean {
  return spec.targets?.some((target) => identityOf(standInFor(target, namespace)) === identityOf(object)) ?? false;
}

/** A script runs on the user's original, so an object can follow one Split only. */
function rivalOn(object: KubeObject, state: ServiceState): string | undefined {
  return readRecord(object)?.services.find((routing) => !isFor(routing, state.namespace, state.name))?.service;
}

function owns(object: KubeObject, state: ServiceState): boolean {
  if (object.metadata.labels?.[SERVICE_LABEL] !== undefined) return false;
  if (keptIn(readRecord(object))) return true;
  const hasScript = state.catalog?.scripts.some((script) => isKind(object, script)) ?? false;
  return hasScript && isListed(object, state) && rivalOn(object, state) === undefined;
}

/** Where a built-in provider knows the kind, it can tell who the route's callers are. */
function builtInUsage(target: KubeObject, state: ServiceState, others: readonly Provider[]): Usage | undefined {
  const provider = providerFor(target, others);
  const site = { namespace: state.namespace, service: state.name, weights: [] };
  return provider?.inspect(target, withRouting(blankRecord(), { ...provider.backends.address(state), ...site }), state);
}

function inspect(target: KubeObject, state: ServiceState, others: readonly Provider[]): Usage {
  const known = builtInUsage(target, state, others);
  const usage = { ...UNUSED, callers: known?.callers ?? [], claims: known?.claims };
  const rival = rivalOn(target, state);
  if (rival === undefined) return { ...usage, carries: isListed(target, state), findings: idleFindings(target, state) };
  const bypass = `a script manages it for Split ${rival}, and a target follows one Split. Give ${state.name} an object of its own`;
  return known?.carries || isListed(target, state) ? { ...usage, bypass } : usage;
}

/** Why objects of the target's kind are not being seen, or have no script. */
function kindFault(target: Target, { catalog, resources }: ServiceState): string | undefined {
  const kind = { group: groupOf(target), kind: target.kind };
  if (catalog?.fault) return `cannot read ${SCRIPTS_PLACE}: ${catalog.fault}`;
  if (!catalog?.scripts.some((script) => sameKind(script, kind))) {
    return `its kind has no script. Ask the operator to add the key ${scriptKeyOf(kind)} to ${SCRIPTS_PLACE}`;
  }
  const unlisted = catalog.unlisted.find(({ resource }) => sameKind(resource, kind));
  if (unlisted)
    return `cannot list its kind: ${unlisted.cause}. Grant get, list, watch and patch on ${unlisted.resource.plural}`;
  if (resources.some((served) => sameKind(served, kind))) return undefined;
  return 'the cluster serves no such kind of namespaced route. Install its CRD';
}

function targetFindings(target: Target, state: ServiceState): Finding[] {
  const finding = (severity: Finding['severity'], reason: FindingReason, text: string): Finding[] => [
    { severity, reason, message: `Target ${target.kind}/${target.name}: ${text}.`, provider: 'script' },
  ];
  const fault = kindFault(target, state);
  if (fault) return finding('Failed', 'ScriptUnavailable', fault);
  const identity = identityOf(standInFor(target, state.namespace));
  const object = state.objects.find((candidate) => identityOf(candidate) === identity);
  if (!object) return finding('Degraded', 'TargetMissing', `it does not exist in namespace ${state.namespace}`);
  if (!owns(object, state)) {
    const rival = rivalOn(object, state);
    const cause =
      rival === undefined ? 'trafficsplit generated it' : `it carries Split ${rival}, and a target follows one Split`;
    return finding('Degraded', 'TargetRefused', `${cause}. Remove it from spec.targets`);
  }
  if (object.apiVersion === target.apiVersion) return [];
  return finding('Warning', 'TargetVersion', `its script sees it as ${object.apiVersion}, not ${target.apiVersion}`);
}

/** A script that finds nothing to do is no error, but its target must not pass for one that carries the split. */
function idleFindings(target: KubeObject, state: ServiceState): Finding[] {
  const kept = keptIn(readRecord(target));
  if (!kept || !sameJson(kept.data, kept.written)) return [];
  const namesService = leavesOf(target.spec).some(({ value }) => serviceIn(value, state.namespace) === state.name);
  const hint = namesService
    ? 'Try it with "kubectl trafficsplit script run"'
    : `It does not name Service ${state.name}`;
  const message = `Target ${target.kind}/${target.metadata.name}: its script changes nothing. ${hint}.`;
  return [degraded('ScriptIdle', message)];
}

/** The index keys of the targets, and of the scripts. */
export function targetKeys(namespace: string, { targets = [] }: SplitSpec = {}): string[] {
  return targets.length === 0
    ? []
    : [SCRIPTS_KEY, ...targets.map((target) => objectKey(standInFor(target, namespace)))];
}

/** The Service's targets, with a provider made for their kinds and scripts. Undefined if scripts have no part in it. */
export function scriptedRoutesOf(
  state: ServiceState,
  outcomes: ScriptOutcomes,
  others: readonly Provider[],
): FoundRoutes | undefined {
  const targets = state.spec.targets ?? [];
  const routes = state.objects.filter((object) => owns(object, state));
  const isChosen = (state.spec.providers ?? [state.settings.provider]).includes('script');
  if (targets.length + routes.length === 0 && !isChosen) return undefined;
  const kinds = state.resources
    .filter((served) => routes.some((object) => isKind(object, served)))
    .map((served) => ({ ...served, versions: [served.version] }));
  const provider: Provider = {
    name: 'script',
    capabilities: { isMesh: false, allOrNothing: true },
    kinds,
    routeKinds: kinds,
    backends: versionServices,
    links: () => ({ keys: [] }),
    inspect: (target) => inspect(target, state, others),
    rewrite: (target, record) => rewriteTarget(target, record, { state, outcomes, others }),
    generate: () => [],
  };
  const findings = targets.flatMap((target) => targetFindings(target, state));
  return { provider, routes, findings, unlisted: [], isPartial: targets.some((target) => kindFault(target, state)) };
}
