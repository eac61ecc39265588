/** Kubernetes objects as raw JSON. Fields that we do not know are carried along untouched. */

import type * as k8s from '@kubernetes/client-node';

/** One of the library's types as it is on the wire, where a time is text and not a `Date`. */
export type Raw<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Raw<T[Key]> } : T;

export type Labels = Record<string, string>;
export type ManagedFieldsEntry = Raw<k8s.V1ManagedFieldsEntry>;
export type ObjectMeta = Raw<k8s.V1ObjectMeta> & { name: string };

export interface KubeObject<Spec = unknown, Status = unknown> {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  spec?: Spec;
  status?: Status;
}

export type Typed<T> = KubeObject & Raw<Omit<T, keyof KubeObject>>;
export type ConfigMap = Typed<k8s.V1ConfigMap>;
export type Autoscaler = KubeObject<Raw<k8s.V2HorizontalPodAutoscalerSpec>>;
export type CronJob = KubeObject<Raw<k8s.V1CronJobSpec>>;
export type Job = KubeObject<Raw<k8s.V1JobSpec>, Raw<k8s.V1JobStatus>>;
export type Lease = KubeObject<Raw<k8s.V1LeaseSpec>>;
export type Secret = Typed<k8s.V1Secret>;
export type WebhookConfiguration = Typed<k8s.V1MutatingWebhookConfiguration>;

/** A kind at one API version: all that is needed to build its URLs. The core group is ''. */
export interface Resource {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

/** A kind that a cluster may serve, with the versions that we can read, best first. */
export interface KindSpec {
  group: string;
  kind: string;
  plural: string;
  versions: readonly string[];
}

export function apiVersionOf({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return group === '' ? version : `${group}/${version}`;
}

export function groupOf({ apiVersion }: Pick<KubeObject, 'apiVersion'>): string {
  const slash = apiVersion.indexOf('/');
  return slash < 0 ? '' : apiVersion.slice(0, slash);
}

export function isKind(object: KubeObject, { group, kind }: Pick<KindSpec, 'group' | 'kind'>): boolean {
  return object.kind === kind && groupOf(object) === group;
}

/** The same for every API version of one object, and different for any two objects. */
export function identityOf(object: KubeObject): string {
  return `${groupOf(object)}/${object.kind}/${object.metadata.namespace ?? ''}/${object.metadata.name}`;
}

export function controllerOf(object: KubeObject): k8s.V1OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller === true);
}

export function isTerminating(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

export type GroupKind = Pick<KindSpec, 'group' | 'kind'>;

export function sameKind(a: GroupKind, b: GroupKind): boolean {
  return a.group === b.group && a.kind === b.kind;
}

export function withMetadata<T extends KubeObject>(object: T, fields: Partial<ObjectMeta>): T {
  return { ...object, metadata: { ...object.metadata, ...fields } };
}

export function withAnnotation<T extends KubeObject>(object: T, key: string, value: string): T {
  return withMetadata(object, { annotations: { ...object.metadata.annotations, [key]: value } });
}
