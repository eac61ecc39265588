/** Any kind of route that has a Lua script. Unlike the other providers', its routes are listed in the Split. */
import { groupOf, identityOf, isKind, type KubeObject } from '../../kube/objects.ts';
import { sameJson } from '../../model/json.ts';
import { SERVICE_LABEL } from '../../model/labels.ts';
import { blankRecord, isFor, readRecord, withRouting } from '../../model/record.ts';
import type { Finding, Target } from '../../model/split.ts';
import { SCRIPTS_PLACE, sameKind, scriptKeyOf } from '../../script/catalog.ts';
import { objectKey, type Provider, type Scene, type Usage } from '../provider.ts';
import { versionServices } from '../version-services.ts';
import { leavesOf, serviceIn } from './mentions.ts';
import { providerFor, rewriteTarget } from './rewrite.ts';
import { keptIn } from './target.ts';

/** The index key that changes with the scripts. */
export const SCRIPTS_KEY = 'scripts';

function standInFor({ apiVersion, kind, name }: Target, namespace: string): KubeObject {
  return { apiVersion, kind, metadata: { namespace, name } };
}

function isListed(object: KubeObject, { spec, namespace }: Scene): boolean {
  return spec.targets?.some((target) => identityOf(standInFor(target, namespace)) === identityOf(object)) ?? false;
}

/** A script runs on the user's original, so an object can follow one Split only. */
function rivalOn(object: KubeObject, scene: Scene): string | undefined {
  return readRecord(object)?.services.find((routing) => !isFor(routing, scene.namespace, scene.name))?.service;
}

function owns(object: KubeObject, scene: Scene): boolean {
  if (object.metadata.labels?.[SERVICE_LABEL] !== undefined) return false;
  if (keptIn(readRecord(object))) return true;
  const hasScript = scene.catalog?.scripts.some((script) => isKind(object, script)) ?? false;
  return hasScript && isListed(object, scene) && rivalOn(object, scene) === undefined;
}

/** Where a built-in provider knows the kind, it can tell who the route's callers are. */
function builtInUsage(target: KubeObject, scene: Scene, others: readonly Provider[]): Usage | undefined {
  const provider = providerFor(target, others);
  const site = { namespace: scene.namespace, service: scene.name, weights: [] };
  return provider?.inspect(target, withRouting(blankRecord(), { ...provider.backends.address(scene), ...site }), scene);
}

function inspect(target: KubeObject, scene: Scene, others: readonly Provider[]): Usage {
  const known = builtInUsage(target, scene, others);
  const usage = { carries: false, splits: [], pins: [], callers: known?.callers ?? [], claims: known?.claims };
  const rival = rivalOn(target, scene);
  if (rival === undefined) return { ...usage, carries: isListed(target, scene) };
  const bypass = `a script manages it for Split ${rival}, and a target follows one Split. Give ${scene.name} an object of its own`;
  return known?.carries || isListed(target, scene) ? { ...usage, bypass } : usage;
}

/** Why objects of the target's kind are not being seen, or have no script. */
function kindFault(target: Target, { catalog, resources }: Scene): string | undefined {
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

function targetFindings(target: Target, scene: Scene): Finding[] {
  const finding = (severity: Finding['severity'], reason: string, text: string): Finding[] => [
    { severity, reason, message: `Target ${target.kind}/${target.name}: ${text}.`, provider: 'script' },
  ];
  const fault = kindFault(target, scene);
  if (fault) return finding('Failed', 'ScriptUnavailable', fault);
  const identity = identityOf(standInFor(target, scene.namespace));
  const object = scene.objects.find((candidate) => identityOf(candidate) === identity);
  if (!object) return finding('Degraded', 'TargetMissing', `it does not exist in namespace ${scene.namespace}`);
  if (!owns(object, scene)) {
    const rival = rivalOn(object, scene);
    const cause =
      rival === undefined ? 'trafficsplit generated it' : `it carries Split ${rival}, and a target follows one Split`;
    return finding('Degraded', 'TargetRefused', `${cause}. Remove it from spec.targets`);
  }
  if (object.apiVersion === target.apiVersion) return [];
  return finding('Warning', 'TargetVersion', `its script sees it as ${object.apiVersion}, not ${target.apiVersion}`);
}

/** A script that finds nothing to do is no error, but its target must not pass for one that carries the split. */
function review(scene: Scene, targets: KubeObject[]): Finding[] {
  return targets.flatMap((target): Finding[] => {
    const kept = keptIn(readRecord(target));
    if (!kept || !sameJson(kept.data, kept.written)) return [];
    const namesService = leavesOf(target.spec).some(({ value }) => serviceIn(value, scene.namespace) === scene.name);
    const hint = namesService
      ? 'Try it with "kubectl trafficsplit script run"'
      : `It does not name Service ${scene.name}`;
    const message = `Target ${target.kind}/${target.metadata.name}: its script changes nothing. ${hint}.`;
    return [{ severity: 'Degraded', reason: 'ScriptIdle', message }];
  });
}

function within(scene: Scene, others: readonly Provider[]): Provider | undefined {
  const targets = scene.spec.targets ?? [];
  const owned = scene.objects.filter((object) => owns(object, scene));
  const isChosen = (scene.spec.providers ?? [scene.settings.provider]).includes('script');
  if (targets.length + owned.length === 0 && !isChosen) return undefined;
  const kinds = scene.resources
    .filter((served) => owned.some((object) => isKind(object, served)))
    .map((served) => ({ ...served, versions: [served.version] }));
  return {
    ...script,
    kinds,
    routeKinds: kinds,
    listed: {
      routes: owned,
      findings: targets.flatMap((target) => targetFindings(target, scene)),
      isPartial: targets.some((target) => kindFault(target, scene)),
    },
    inspect: (target) => inspect(target, scene, others),
    rewrite: (target, record) => rewriteTarget(target, record, scene, others),
    review,
  };
}

export const script: Provider = {
  name: 'script',
  isMesh: false,
  kinds: [],
  routeKinds: [],
  backends: versionServices,
  within,
  startingKeys: (namespace, _settings, { targets = [] } = {}) =>
    targets.length === 0 ? [] : [SCRIPTS_KEY, ...targets.map((target) => objectKey(standInFor(target, namespace)))],
  // Outside a scene it has no kinds, so nothing is ever passed to these.
  links: () => ({ keys: [] }),
  inspect: () => undefined,
  rewrite: (route, record) => ({ route, record, overridden: [], omissions: [] }),
  generate: () => [],
};
