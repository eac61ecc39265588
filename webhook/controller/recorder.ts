/** Kubernetes Events on a Split. */
import { randomBytes } from 'node:crypto';
import type { CallOptions, KubeApi } from '../../shared/kube/api.ts';
import { EVENTS } from '../../shared/kube/resources.ts';
import { MANAGER } from '../../shared/model/labels.ts';
import type { Split } from '../../shared/model/split.ts';
import type { SplitEvent } from './events.ts';

export async function recordEvent(api: KubeApi, split: Split, event: SplitEvent, call: CallOptions): Promise<void> {
  const { apiVersion, kind, metadata } = split;
  const { name, namespace, uid } = metadata;
  const time = new Date().toISOString();
  const object = {
    apiVersion: 'v1',
    kind: EVENTS.kind,
    metadata: { name: `${name}.${Date.now().toString(16)}${randomBytes(3).toString('hex')}`, namespace },
    involvedObject: { apiVersion, kind, name, namespace, uid },
    ...event,
    source: { component: MANAGER },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
  await api.create(EVENTS, object, call);
}
