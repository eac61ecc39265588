/** Labels, and the selectors that match them. */
import type { V1LabelSelector } from '@kubernetes/client-node';
import type { Labels } from '../kube/objects.ts';

/** Safe for any key, `constructor` included. */
export function labelOf(labels: Labels | undefined | null, key: string): string | undefined {
  return labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
}

/** An empty selector selects nothing, as on a Service. */
export function selects(selector: Labels | undefined, labels: Labels | undefined): boolean {
  const pairs = Object.entries(selector ?? {});
  return pairs.length > 0 && pairs.every(([key, value]) => labelOf(labels, key) === value);
}

export function selectorMatches(selector: V1LabelSelector | undefined, labels: Labels): boolean {
  const { matchLabels = {}, matchExpressions = [] } = selector ?? {};
  return (
    Object.entries(matchLabels).every(([key, value]) => labelOf(labels, key) === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = labelOf(labels, key);
      const isThere = value !== undefined && (!values?.length || values.includes(value));
      return isThere === (operator === 'In' || operator === 'Exists');
    })
  );
}
