/** What only a route's owner can know to be safe. */
import type { KubeObject } from '../../kube/objects.ts';
import { ALLOW_ANNOTATION } from '../../model/labels.ts';

export type Allowance = 'named-rules' | 'mirror';

export function isAllowed({ metadata }: KubeObject, allowance: Allowance): boolean {
  return String(metadata.annotations?.[ALLOW_ANNOTATION])
    .split(/[\s,]+/)
    .includes(allowance);
}

export function remedyByAllowing(allowance: Allowance): string {
  return `annotate the route ${ALLOW_ANNOTATION}: ${allowance}`;
}
