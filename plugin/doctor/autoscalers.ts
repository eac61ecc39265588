/** HorizontalPodAutoscalers that a second version, or the removal of the first, has left misled. */
import type { Autoscaler } from '../../shared/kube/objects.ts';
import { labelOf, selectorMatches } from '../../shared/model/selectors.ts';
import { type Deployment, podLabelsOf } from '../../shared/workloads/deployment.ts';
import { ok, type Verdict, warning } from './check.ts';

/** For a whole namespace: once its target is gone, nothing says which Service an autoscaler was for. */
export function judgeAutoscalers(
  autoscalers: Autoscaler[],
  deployments: Deployment[],
  versionLabel: string,
): Verdict[] {
  const versionOf = (deployment: Deployment): string | undefined => labelOf(podLabelsOf(deployment), versionLabel);
  const ofDeployments = autoscalers.filter(({ spec }) => spec?.scaleTargetRef.kind === 'Deployment');
  const faults = ofDeployments.flatMap(({ metadata: { name }, spec }) => {
    const target = deployments.find(({ metadata }) => metadata.name === spec?.scaleTargetRef.name);
    if (!target) {
      const message = `HorizontalPodAutoscaler ${name} scales Deployment ${spec?.scaleTargetRef.name}, which does not exist.`;
      return warning(message, 'Point it at the Deployment that has the traffic now, or delete it.');
    }
    const others = deployments
      .filter((other) => ![undefined, versionOf(target)].includes(versionOf(other)))
      .filter((other) => selectorMatches(target.spec?.selector, podLabelsOf(other)))
      .map(({ metadata }) => metadata.name);
    if (others.length === 0) return [];
    return warning(
      `HorizontalPodAutoscaler ${name} scales ${target.metadata.name} by the load of the pods of ${others.join(', ')} too, which its selector takes in.`,
      `A selector cannot be changed. Replace the Deployment with one whose selector includes ${versionLabel}.`,
    );
  });
  return faults.length > 0 || ofDeployments.length === 0
    ? faults
    : [ok("Each autoscaler has a target, and sees only that version's pods.")];
}
