import type { Resource } from './objects.ts';

function namespaced(group: string, kind: string, plural: string): Resource {
  return { group, version: 'v1', kind, plural, namespaced: true };
}

function clusterWide(group: string, kind: string, plural: string): Resource {
  return { group, version: 'v1', kind, plural, namespaced: false };
}

export const CONFIG_MAPS = namespaced('', 'ConfigMap', 'configmaps');
export const EVENTS = namespaced('', 'Event', 'events');
export const NAMESPACES = clusterWide('', 'Namespace', 'namespaces');
export const PODS = namespaced('', 'Pod', 'pods');
export const SECRETS = namespaced('', 'Secret', 'secrets');
export const SERVICE_ACCOUNTS = namespaced('', 'ServiceAccount', 'serviceaccounts');
export const SERVICES = namespaced('', 'Service', 'services');

export const DEPLOYMENTS = namespaced('apps', 'Deployment', 'deployments');
export const REPLICA_SETS = namespaced('apps', 'ReplicaSet', 'replicasets');
export const LEASES = namespaced('coordination.k8s.io', 'Lease', 'leases');
export const POD_DISRUPTION_BUDGETS = namespaced('policy', 'PodDisruptionBudget', 'poddisruptionbudgets');

export const CRDS = clusterWide('apiextensions.k8s.io', 'CustomResourceDefinition', 'customresourcedefinitions');
export const MUTATING_WEBHOOKS = clusterWide(
  'admissionregistration.k8s.io',
  'MutatingWebhookConfiguration',
  'mutatingwebhookconfigurations',
);

const RBAC = 'rbac.authorization.k8s.io';
export const CLUSTER_ROLE_BINDINGS = clusterWide(RBAC, 'ClusterRoleBinding', 'clusterrolebindings');
export const CLUSTER_ROLES = clusterWide(RBAC, 'ClusterRole', 'clusterroles');
export const ROLE_BINDINGS = namespaced(RBAC, 'RoleBinding', 'rolebindings');
export const ROLES = namespaced(RBAC, 'Role', 'roles');
