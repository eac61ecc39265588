import { deployment, eventually, service } from '../../support/cluster.ts';
import type { TestNamespace } from '../../support/namespace.ts';

/** The Service `web`, whose ready versions have been seen by the controller. The first has all the traffic. */
export async function deployWeb(ns: TestNamespace, versions = ['v1', 'v2'], ...routes: object[]): Promise<void> {
  await ns.apply(service('web'), ...versions.map((version) => deployment('web', version)), ...routes);
  await eventually(async () => {
    const { status } = await ns.get('Split', 'web');
    // A status that is stored ahead of the routes has the versions, but no phase yet.
    const { phase = 'Pending' } = status;
    return status.versions.filter(({ ready }) => ready > 0).length === versions.length && phase !== 'Pending';
  });
}

/** The Split's weights above 0. */
export function weightsIn(split): Record<string, number> {
  return Object.fromEntries(
    split.spec.weights.filter(({ weight }) => weight > 0).map(({ version, weight }) => [version, weight]),
  );
}

/** What the generated VirtualService says. */
export async function routed(ns: TestNamespace, name = 'web'): Promise<Record<string, number>> {
  const { spec } = await ns.get('VirtualService', `${name}-trafficsplit`);
  return Object.fromEntries(
    spec.http.at(-1).route.map(({ destination, weight }) => [destination.subset.replace('subset-', ''), weight]),
  );
}

export async function grant(ns: TestNamespace, user: string, ...rules: object[]): Promise<void> {
  const apiGroup = 'rbac.authorization.k8s.io';
  const common = { apiVersion: `${apiGroup}/v1`, metadata: { name: user } };
  await ns.apply(
    { ...common, kind: 'Role', rules },
    {
      ...common,
      kind: 'RoleBinding',
      roleRef: { apiGroup, kind: 'Role', name: user },
      subjects: [{ apiGroup, kind: 'User', name: user }],
    },
  );
  await eventually(() => ns.kubectl('auth can-i get splits.trafficsplit.dev', { user }).ok());
}

export const refused = (expect, code: number, message: RegExp) => ({ code, stderr: expect.stringMatching(message) });
