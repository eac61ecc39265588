/** Keeps a Deployment's version and its pod template's the same, and says what the write will do to traffic. */
import type { V1LabelSelector } from '@kubernetes/client-node';
import { isKind, type Labels, withMetadata } from '../../shared/kube/objects.ts';
import { DEPLOYMENTS } from '../../shared/kube/resources.ts';
import { labelOf } from '../../shared/model/selectors.ts';
import type { Split } from '../../shared/model/split.ts';
import { aboveZero, percentOf, totalOf, weightOf } from '../../shared/model/weights.ts';
import { type Deployment, podLabelsOf } from '../../shared/workloads/deployment.ts';
import type { AdmissionRequest, Decision } from './review.ts';

/** A Service that can be split, with its Split if it has one yet. */
export interface SelectingService {
  service: string;
  split?: Split;
}

export interface DeploymentContext {
  versionLabel: string;
  /** From a cache that may lag, so only for warnings. Undefined until the cache is filled. */
  servicesSelecting(namespace: string, podLabels: Labels): SelectingService[] | undefined;
}

function selectorAccepts(selector: V1LabelSelector | undefined, label: string, version: string): boolean {
  const pinned = labelOf(selector?.matchLabels, label);
  const expressions = (selector?.matchExpressions ?? []).filter(({ key }) => key === label);
  return (
    (pinned === undefined || pinned === version) &&
    expressions.every(
      ({ operator, values = [] }) =>
        operator === 'Exists' || (operator !== 'DoesNotExist' && values.includes(version) === (operator === 'In')),
    )
  );
}

function withPodLabel(deployment: Deployment, label: string, version: string): Deployment {
  const { template } = deployment.spec ?? {};
  const metadata = { ...template?.metadata, labels: { ...podLabelsOf(deployment), [label]: version } };
  return { ...deployment, spec: { ...deployment.spec, template: { ...template, metadata } } };
}

function arrivalWarnings(services: SelectingService[] | undefined, version: string): string[] {
  if (services?.length === 0) return ['no Service selects these pods yet, so there is no traffic to split'];
  const isNewTo = ({ split }: SelectingService): boolean => {
    const reported = split?.status?.versions?.map(({ name, weight }) => ({ version: name, weight }));
    const weighted = aboveZero(reported ?? split?.spec.weights ?? []);
    return weighted.length > 0 && weightOf(weighted, version) === 0;
  };
  const how = (service: string): string => `give it traffic with: kubectl trafficsplit set ${service} ${version}=10`;
  return (services ?? [])
    .filter(isNewTo)
    .map(({ service }) => `${version} starts at 0% of ${service}; ${how(service)}`);
}

function departureWarnings(services: SelectingService[] = [], deployment: Deployment): string[] {
  return services.flatMap(({ service, split }) => {
    const version = split?.status?.versions?.find(
      ({ deployments = [] }) => deployments.length === 1 && deployments[0]?.name === deployment.metadata.name,
    );
    if (!version?.effectiveWeight) return [];
    const percent = percentOf(version.effectiveWeight, totalOf(split?.spec.weights ?? []) || 100);
    return [
      `this deletes ${version.name}, which has ${percent}% of the traffic of ${service}; requests may fail until it has moved`,
    ];
  });
}

function labelPods(
  request: AdmissionRequest<Deployment>,
  object: Deployment,
  version: string,
  context: DeploymentContext,
): Decision {
  const { versionLabel } = context;
  const { oldObject, namespace } = request;
  if (!selectorAccepts(object.spec?.selector, versionLabel, version)) {
    return {
      denial: `Deployment ${object.metadata.name} is labelled ${versionLabel}=${version}, but its spec.selector requires another version, and a selector cannot be changed. Make the label match the selector, or create a new Deployment for ${version}.`,
    };
  }
  const labelled = withPodLabel(object, versionLabel, version);
  const oldPodVersion = oldObject && labelOf(podLabelsOf(oldObject), versionLabel);
  const warnings: string[] = [];
  if (oldObject && oldPodVersion !== version) {
    warnings.push(`this restarts the pods, to label them ${versionLabel}=${version}`);
  }
  if (oldPodVersion === undefined)
    warnings.push(...arrivalWarnings(context.servicesSelecting(namespace, podLabelsOf(labelled)), version));
  return { object: labelled, warnings };
}

/**
 * `kubectl rollout undo` brings an old template back and leaves the Deployment's labels alone. The code is what counts.
 * Before: Deployment v2, template v2. After: Deployment v2, template v1. That gives v1, and any other change undefined.
 */
function versionAfterUndo(object: Deployment, old: Deployment | undefined, versionLabel: string): string | undefined {
  const version = labelOf(object.metadata.labels, versionLabel);
  const podVersion = labelOf(podLabelsOf(object), versionLabel);
  if (!old || labelOf(old.metadata.labels, versionLabel) !== version) return undefined;
  return podVersion === version || podVersion === labelOf(podLabelsOf(old), versionLabel) ? undefined : podVersion;
}

export function admitDeployment(request: AdmissionRequest<Deployment>, context: DeploymentContext): Decision {
  const { versionLabel } = context;
  const { object, oldObject, operation, namespace } = request;
  if (operation === 'DELETE' && oldObject) {
    return { warnings: departureWarnings(context.servicesSelecting(namespace, podLabelsOf(oldObject)), oldObject) };
  }
  const version = labelOf(object?.metadata.labels, versionLabel);
  if (!object?.spec?.template || !isKind(object, DEPLOYMENTS) || typeof version !== 'string') return {};

  const podVersion = versionAfterUndo(object, oldObject, versionLabel);
  if (podVersion === undefined) return labelPods(request, object, version, context);
  const labels = { ...object.metadata.labels, [versionLabel]: podVersion };
  const notice = `the pod template is now version ${podVersion}, so the Deployment is labelled ${versionLabel}=${podVersion} too`;
  return { object: withMetadata(object, { labels }), warnings: [notice] };
}
