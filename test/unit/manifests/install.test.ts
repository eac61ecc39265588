/** What `install` does before it needs a cluster. */
import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { pluginFile } from '../../sandbox/workspace.ts';

function install(...args: string[]) {
  const env = { ...process.env, KUBECONFIG: '/dev/null' };
  return spawnSync(process.execPath, [pluginFile, 'install', ...args], { env, encoding: 'utf8' });
}

function printed(...args: string[]) {
  const { status, stdout, stderr } = install('--dry-run', ...args);
  expect(status, stderr).toBe(0);
  const objects = parseAllDocuments(stdout, { version: '1.1' }).map((document) => document.toJS());
  return { objects, stderr, kinds: objects.map(({ kind }) => kind) };
}

test('a dry run needs no cluster, and says when its image is a placeholder', () => {
  expect(printed().stderr).toMatch(/placeholder.*--image/);
  const { objects, stderr } = printed('--image', 'registry.example/ts:1');
  expect(stderr).toBe('');
  expect(objects.find(({ kind }) => kind === 'Deployment').spec).toMatchObject({
    replicas: 2,
    template: { spec: { containers: [{ image: 'registry.example/ts:1' }] } },
  });
});

test('--crd-only gives the CRD alone, or with the settings that the plugin should plan with', () => {
  expect(printed('--crd-only').kinds).toEqual(['CustomResourceDefinition']);
  const { objects, kinds } = printed(
    '--crd-only',
    '--version-label',
    'on',
    '--allow-hosts',
    'a, b',
    '--allow-hosts',
    'c',
  );
  expect(kinds).toEqual(['Namespace', 'CustomResourceDefinition', 'Role', 'RoleBinding', 'ConfigMap']);
  expect(objects.at(-1).data).toMatchObject({ versionLabel: 'on', allowHosts: 'a,b,c' });
});

test.each([
  [['--url', 'http://127.0.0.1:8443'], /--url.*https/],
  [['--url', 'https://127.0.0.1:99999'], /--url.*port/],
  [['--url', 'https://127.0.0.1:8443', '--image', 'a'], /Give one/],
  [['--provider', 'linkerd'], /--provider.*istio, gateway-api/],
  [['--version-label', "a' || true"], /--version-label.*label key/],
  [['--watch-namespaces', 'shop,kube-system'], /kube-system is never managed/],
  [['--drain-time', '30'], /--drain-time.*duration/],
  [['--replicas', '0'], /--replicas/],
  [['--prometheus-url', 'http://user:hunter2@127.0.0.1'], /--prometheus-url.*no password/],
  [['--notify-url', 'hunter2'], /--notify-url/],
  [['--crd-only', '--fail-open'], /leave out --fail-open/],
])('%j is refused', (args, message) => {
  const { status, stdout, stderr } = install(...args);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).toMatch(message);
  expect(stderr).not.toContain('hunter2');
});
