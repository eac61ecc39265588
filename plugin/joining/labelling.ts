/** Which Deployment `init` labels, and what it changes on the Service. */
import { InputError } from '../../shared/errors.ts';
import { ENABLED_ANNOTATION, KEEP_ROUTES_ANNOTATION, REASON_ANNOTATION } from '../../shared/model/labels.ts';
import { isLabelValue } from '../../shared/model/names.ts';
import { type Deployment, exclusionOf, labelOf, podLabelsOf, type Service } from '../../shared/model/workloads.ts';
import type { Snapshot } from '../../shared/plan/snapshot.ts';
import { isOptedIn, liveDeployments, versionOfDeployment } from '../../shared/plan/versions.ts';
import { patched } from '../change/objects.ts';
import { quoted } from '../input/arguments.ts';

export interface Choice {
  version?: string;
  deployment?: string;
}

export interface Labelling {
  deployment: Deployment;
  version: string;
  /** False if the pod template has the label already. */
  restarts: boolean;
}

export function checkChoice({ version, deployment }: Choice): void {
  if (version !== undefined && (version === '' || !isLabelValue(version))) {
    throw new InputError(
      `--version: ${quoted(version)} cannot be a label's value. Use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end.`,
    );
  }
  if (deployment !== undefined && version === undefined) throw new InputError('--deployment needs --version too.');
}

function namesOf(deployments: Deployment[]): string {
  return deployments.map(({ metadata }) => metadata.name).join(', ');
}

function candidate(snapshot: Snapshot, version: string, named: string | undefined): Deployment {
  const { name, settings } = snapshot;
  const all = liveDeployments(snapshot);
  if (named !== undefined) {
    const found = all.find(({ metadata }) => metadata.name === named.replace(/^deploy(ments?(\.apps)?)?\//i, ''));
    if (found) return found;
    throw new InputError(`the Service ${name} selects no Deployment ${quoted(named)}. It selects: ${namesOf(all)}.`);
  }
  const versionOf = (deployment: Deployment): string | undefined =>
    versionOfDeployment(deployment, settings.versionLabel);
  // A second run must find what the first one labelled, and not go on to another Deployment.
  const same = all.filter((deployment) => versionOf(deployment) === version);
  const unlabelled = all.filter((deployment) => versionOf(deployment) === undefined);
  const found = same.find((one) => !isOptedIn(one, settings.versionLabel)) ?? same[0];
  if (found) return found;
  const [only, another] = unlabelled;
  if (only && !another) return only;
  throw new InputError(
    only
      ? `the Service ${name} selects several Deployments without a version: ${namesOf(unlabelled)}. Say which is ${version}, as in "init ${name} --version ${version} --deployment ${only.metadata.name}", and then do the same for the others.`
      : `every Deployment behind ${name} has a version already, and none is ${version}: ${all.map((one) => `${one.metadata.name} is ${versionOf(one)}`).join(', ')}. Leave out --version.`,
  );
}

/** Undefined if there is nothing to label. */
export function labellingOf(snapshot: Snapshot, { version, deployment: named }: Choice): Labelling | undefined {
  const { name, settings } = snapshot;
  const { versionLabel } = settings;
  const all = liveDeployments(snapshot);
  if (all.length === 0) throw new InputError(`the Service ${name} selects no Deployment. Check its spec.selector.`);
  if (version === undefined) {
    if (all.some((deployment) => isOptedIn(deployment, versionLabel))) return undefined;
    throw new InputError(`no Deployment behind ${name} is labelled yet. Name the version that runs now: --version v1.`);
  }
  const deployment = candidate(snapshot, version, named);
  const present = versionOfDeployment(deployment, versionLabel) ?? version;
  if (present !== version) {
    throw new InputError(
      `Deployment ${deployment.metadata.name} is version ${present} already. Give --version ${present}.`,
    );
  }
  const restarts = labelOf(podLabelsOf(deployment), versionLabel) === undefined;
  return restarts || !isOptedIn(deployment, versionLabel) ? { deployment, version, restarts } : undefined;
}

/** The template is labelled here and not left to admission, so that this works with no server. */
export function labellingPatch({ version }: Labelling, versionLabel: string, reason?: string): object {
  const labels = { [versionLabel]: version };
  const annotations = reason ? { 'kubernetes.io/change-cause': reason } : undefined;
  return { metadata: { labels, annotations }, spec: { template: { metadata: { labels } } } };
}

/** Undefined if the Service takes part as it is. Refuses one that cannot. */
export function optInPatch(service: Service, versionLabel: string): object | undefined {
  if (!exclusionOf(service, versionLabel)) return undefined;
  const annotations = {
    [ENABLED_ANNOTATION]: service.spec?.clusterIP === 'None' ? 'true' : null,
    [KEEP_ROUTES_ANNOTATION]: null,
    [REASON_ANNOTATION]: null,
  };
  const patch = { metadata: { annotations } };
  const exclusion = exclusionOf(patched(service, patch), versionLabel);
  if (!exclusion) return patch;
  throw new InputError(
    `the Service ${service.metadata.name} cannot be split, because ${exclusion}. Name one that selects the pods of every version.`,
  );
}
