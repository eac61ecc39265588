import { deployment, eventually, httpRoute, productNamespace, service, test } from '../support/cluster.ts';

test('with the server down, doctor says what is broken, and init --direct still works', async ({
  ns,
  sandbox,
  product,
  expect,
}) => {
  await ns.apply(service('web'), deployment('web'), httpRoute('web', ns.host));
  await product.stop();
  await product.install(['--drain-time', '1s']);
  await ns.plugin('init web --version v1 --direct').ok();
  expect((await ns.get('HTTPRoute', 'web')).spec.rules[0].backendRefs).toMatchObject([
    { name: expect.stringMatching(/^web-v1-/) },
  ]);

  await sandbox.api.delete('ClusterRoleBinding', 'trafficsplit-controller');
  await sandbox.api.in(productNamespace).patch('Secret', 'trafficsplit-tls', { data: { 'tls.crt': '' } });
  await ns.patch('Split', 'web', { spec: { failover: false } });
  await eventually(async () => {
    const { code, stdout } = await ns.plugin('doctor web -o json');
    const failures = JSON.parse(stdout).checks.filter(({ status }) => status === 'failed');
    expect(failures.map(({ name }) => name)).toEqual([
      'controller',
      'certificate',
      'webhook',
      'server-rights',
      'applied',
    ]);
    expect(failures[2].message).toContain('connection refused');
    expect(code).toBe(1);
  });
});
