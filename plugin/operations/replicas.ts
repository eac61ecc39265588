/** Who else decides how many pods a Deployment has. */
import type { Autoscaler } from '../../shared/kube/objects.ts';
import { isJsonObject, parseJson } from '../../shared/model/json.ts';
import { gitOpsOwnerOf } from '../../shared/model/split.ts';
import type { Deployment } from '../../shared/workloads/deployment.ts';

/** The tools that put their own copy back without being asked. */
const SYNCING = ['Argo CD', 'Flux'];

function hasField(object: unknown, [name, ...rest]: string[]): boolean {
  return name === undefined || (isJsonObject(object) && Object.hasOwn(object, name) && hasField(object[name], rest));
}

/** Without a trace of the manifest, it is taken to set them. */
function isSetByManifest({ metadata: { annotations = {}, managedFields = [] } }: Deployment): boolean {
  const applied = managedFields.filter(({ operation }) => operation === 'Apply');
  if (applied.length > 0) return applied.some(({ fieldsV1 }) => hasField(fieldsV1, ['f:spec', 'f:replicas']));
  const manifest = parseJson(annotations['kubectl.kubernetes.io/last-applied-configuration']);
  return manifest === undefined || hasField(manifest, ['spec', 'replicas']);
}

/** Why scaling it to `replicas` would not last, with the remedy. Undefined if it would. */
export function rivalFor(deployment: Deployment, autoscalers: Autoscaler[], replicas: number): string | undefined {
  const { name } = deployment.metadata;
  const autoscaler = autoscalers.find(
    ({ spec }) => spec?.scaleTargetRef.kind === 'Deployment' && spec.scaleTargetRef.name === name,
  );
  if (autoscaler)
    return `HorizontalPodAutoscaler ${autoscaler.metadata.name} owns its replicas. Raise its minReplicas to ${replicas}`;
  const tool = gitOpsOwnerOf(deployment) ?? '';
  return SYNCING.includes(tool) && isSetByManifest(deployment)
    ? `${tool} owns its replicas, and its next sync would undo that. Commit replicas: ${replicas}`
    : undefined;
}
