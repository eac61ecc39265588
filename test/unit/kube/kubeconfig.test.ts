import { spawnSync } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { InputError } from '../../../shared/errors.ts';
import { loadTarget } from '../../../shared/kube/kubeconfig.ts';
import { proxyFromEnvironment } from '../../../shared/kube/proxy.ts';
import { folderWith, kubeconfigFor } from './fake-api.ts';

const config = (name, port, current = name) => `apiVersion: v1
kind: Config
current-context: "${current}"
contexts:
- {name: ${name}, context: {cluster: ${name}, user: ${name}, namespace: ns-${port}}}
clusters:
- {name: ${name}, cluster: {server: "https://127.0.0.1:${port}"}}
users:
- {name: ${name}, user: {token: token-${port}}}
`;
const utf16 = () => Buffer.from(`\uFEFF${config('a', 1)}`, 'utf16le');
const FILES = {
  a: config('a', 1),
  b: config('b', 2),
  'other-a': config('a', 3),
  'no-current': config('c', 4, ''),
  'only-current': 'current-context: b\n',
  empty: '',
  comments: '# nothing yet\n',
  windows: `\uFEFF${config('a', 1).replaceAll('\n', '\r\n')}`,
  'utf-16le': utf16(),
  'utf-16be': utf16().swap16(),
  documents: `---\n${config('a', 1)}---\n${config('b', 2)}`,
  nulls: 'clusters: null\ncontexts: null\nusers: null\npreferences: {}\n',
  'broken-elsewhere': 'clusters:\n- {name: z, cluster: {}}\n',
};
const LISTS = [
  ['a b', 1],
  ['b a', 2],
  ['other-a a', 3],
  ['a a', 1],
  ['missing empty comments nulls b a', 2],
  ['no-current b', 2],
  ['only-current a b', 2],
  ['windows b', 1],
  ['utf-16le b', 1],
  ['utf-16be b', 1],
  ['documents', 1],
  ['broken-elsewhere a', 1],
];

function environment(list, files = FILES) {
  const folder = folderWith(files);
  return {
    HOME: folder,
    KUBECONFIG: list
      .split(' ')
      .map((name) => join(folder, name))
      .join(delimiter),
  };
}

describe.each(LISTS)('KUBECONFIG lists %s', (list, port) => {
  const expected = { server: `https://127.0.0.1:${port}`, namespace: `ns-${port}`, token: `token-${port}` };

  test('the first definition wins', () => {
    const { cluster, namespace, user } = loadTarget({ env: environment(list) });
    expect({ server: cluster.server, namespace, token: user.token }).toEqual(expected);
  });

  test('kubectl picks the same', ({ skip }) => {
    const env = { PATH: process.env.PATH, ...environment(list) };
    const run = spawnSync('kubectl', ['config', 'view', '--minify', '--raw', '-o', 'json'], { env, encoding: 'utf8' });
    skip(run.error?.code === 'ENOENT', 'kubectl is not on PATH');
    const { clusters, contexts, users } = JSON.parse(run.stdout);
    expect({
      server: clusters[0].cluster.server,
      namespace: contexts[0].context.namespace,
      token: users[0].user.token,
    }).toEqual(expected);
  });
});

test('flags outrank the environment, which outranks the home folder', () => {
  const env = environment('a b', { ...FILES, '.kube/config': config('home', 9) });
  expect(loadTarget({ env, context: 'b' }).namespace).toBe('ns-2');
  expect(loadTarget({ env, kubeconfig: join(env.HOME, 'other-a') }).namespace).toBe('ns-3');
  expect(loadTarget({ env: { ...env, KUBECONFIG: '' } }).namespace).toBe('ns-9');
});

test('relative paths are relative to the file that defines the entry', () => {
  const { users, ...rest } = kubeconfigFor(
    { server: 'https://127.0.0.1:1', 'certificate-authority': 'ca.pem' },
    { tokenFile: '../token', 'client-key': 'key.pem', exec: { command: './login' } },
  );
  const env = environment('one/config two/config', { 'one/config': rest, 'two/config': { users } });
  expect(loadTarget({ env })).toMatchObject({
    namespace: 'default',
    cluster: { caFile: join(env.HOME, 'one/ca.pem') },
    user: {
      tokenFile: join(env.HOME, 'token'),
      keyFile: join(env.HOME, 'two/key.pem'),
      exec: { command: join(env.HOME, 'two/login') },
    },
  });
});

test('a pod uses its own account, unless it is given a kubeconfig', () => {
  const serviceAccountDirectory = folderWith({ token: 't', namespace: 'ours\n' });
  const pod = { KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '443' };
  expect(loadTarget({ serviceAccountDirectory, env: { ...pod, HOME: folderWith() } })).toMatchObject({
    namespace: 'ours',
    cluster: { server: 'https://[::1]:443' },
    user: { tokenFile: join(serviceAccountDirectory, 'token') },
  });
  expect(loadTarget({ serviceAccountDirectory, env: { ...pod, ...environment('a') } }).namespace).toBe('ns-1');
});

test.each([
  ['missing', {}, /no cluster is configured in .*missing/],
  ['no-current', {}, /no current context: pass --context with one of c/],
  ['a b', { context: 'typo' }, /context "typo" is not in the kubeconfig, which has a, b/],
  ['a', { kubeconfig: '/no/such/file' }, /cannot read kubeconfig \/no\/such\/file/],
  ['a', { asGroups: ['admins'] }, /needs a user/],
  ['unclosed', {}, /^(?!.*hunter2).*at line \d/s],
  ['pod', {}, /is not a kubeconfig/],
  ['twice', {}, /defines user "u" twice/],
  ['serverless', {}, /cluster "test" .* cluster.server is missing/],
])('%s with %o is refused clearly', (list, options, message) => {
  const files = {
    ...FILES,
    unclosed: 'users: [{token: hunter2\n',
    pod: 'kind: Pod',
    twice: 'users: [{name: u}, {name: u}]',
    serverless: kubeconfigFor({}),
  };
  const load = () => loadTarget({ env: environment(list, files), ...options });
  expect(load).toThrow(InputError);
  expect(load).toThrow(message);
});

test.each([
  ['api.example.test', '', true],
  ['api.example.test', '*', false],
  ['api.example.test', 'a.test, Example.test', false],
  ['api.example.test', '.example.test', false],
  ['example.test', '.example.test', true],
  ['api.example.test', 'ample.test', true],
  ['api.example.test:6443', 'example.test:6443', false],
  ['api.example.test', 'example.test:6443', true],
  ['192.0.2.7', '192.0.2.0/24', false],
  ['192.0.2.7', '198.51.100.0/24,192.0.2.0/99', true],
  ['[2001:db8::1]', '2001:db8::/32', false],
  ['localhost', '', false],
  ['127.0.0.2', '', false],
  ['[::1]', '', false],
])('%s with NO_PROXY=%s is proxied: %s', (host, NO_PROXY, proxied) => {
  const proxy = proxyFromEnvironment(new URL(`https://${host}`), { https_proxy: 'proxy.test:3128', NO_PROXY });
  expect(proxy).toBe(proxied ? 'http://proxy.test:3128' : undefined);
});
