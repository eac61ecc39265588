import type { Sandbox } from '../sandbox/sandbox.ts';

/** Asks the API server whether `user` may make a request written as `VERB PLURAL[.GROUP][/SUBRESOURCE] [NAME]`. */
export async function may(sandbox: Sandbox, user: string, request: string, namespace?: string): Promise<boolean> {
  const [verb, target = '', name] = request.split(' ');
  const [qualified = '', subresource] = target.split('/');
  const [resource, ...group] = qualified.split('.');
  const resourceAttributes = { verb, resource, group: group.join('.'), subresource, name, namespace };
  const { status } = await sandbox.api.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', {
    spec: { user, groups: ['system:authenticated'], resourceAttributes },
  });
  return status.allowed;
}
