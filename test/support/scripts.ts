/** Kinds of route that only a script knows, for tests on the shared sandbox. */
import type { Json } from '../sandbox/kinds.ts';
import { minimalCrd } from '../sandbox/minimal-crds.ts';
import { productNamespace, serverUser } from '../sandbox/product.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { eventually } from '../sandbox/wait.ts';

const CONFIG_MAP = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'trafficsplit-scripts', namespace: productNamespace },
};

/** Sets one key of the scripts' ConfigMap, or removes it, whatever other tests do to the rest. */
export async function setScript(sandbox: Sandbox, kind: string, group: string, source: string | null): Promise<void> {
  const key = `lua.traffic.routing.${kind}.${group}`;
  const path = `/api/v1/namespaces/${productNamespace}/configmaps/${CONFIG_MAP.metadata.name}?fieldManager=${key}&force=true`;
  const body = { ...CONFIG_MAP, data: source === null ? {} : { [key]: source } };
  await sandbox.api.request('PATCH', path, body, 'application/apply-patch+yaml');
}

export async function defineKind(sandbox: Sandbox, kind: string, group: string, spec?: Json): Promise<void> {
  await sandbox.api.apply(minimalCrd(group, kind, ['v1'], { spec }));
  await eventually(() => sandbox.api.list({ apiVersion: `${group}/v1`, kind }));
}

/** What an operator does to let the server manage a group's kinds. */
export async function grantServer(sandbox: Sandbox, group: string): Promise<void> {
  const apiGroup = 'rbac.authorization.k8s.io';
  const head = { apiVersion: `${apiGroup}/v1`, metadata: { name: group } };
  await sandbox.api.apply(
    {
      ...head,
      kind: 'ClusterRole',
      rules: [{ apiGroups: [group], resources: ['*'], verbs: ['get', 'list', 'watch', 'patch'] }],
    },
    {
      ...head,
      kind: 'ClusterRoleBinding',
      roleRef: { apiGroup, kind: 'ClusterRole', name: group },
      subjects: [{ apiGroup, kind: 'User', name: serverUser }],
    },
  );
}
