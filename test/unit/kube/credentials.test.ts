import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { issueAuthority, issueServing } from '../../../certs/issue.ts';
import { clientWith, FakeApi, folderWith, reply } from './fake-api.ts';

const DAY = 86_400_000;
const base64 = (text) => Buffer.from(text).toString('base64');
let authority;
let serving;
beforeAll(async () => {
  authority = await issueAuthority(Date.now(), DAY);
  serving = await issueServing(authority, ['127.0.0.1', 'api.test'], Date.now(), DAY);
});

/** A server that tells each caller who it is. */
async function setUp({ cluster = {}, ...options } = {}) {
  const api = await FakeApi.start({ ...serving, requestCert: true, rejectUnauthorized: false });
  api.intercept = ({ headers, socket }, response) =>
    headers.authorization === api.revoked && api.revoked
      ? reply(response, 401)
      : reply(response, 200, { token: headers.authorization, name: socket.getPeerCertificate().subject?.CN });
  const client = await api.client({
    cluster: { 'certificate-authority-data': base64(authority.cert), ...cluster },
    ...options,
  });
  return { api, whoAmI: () => client.request('/') };
}

function skipAhead(ms) {
  vi.setSystemTime(Date.now() + ms);
  onTestFinished(() => vi.useRealTimers());
}

test('a token file is read again after a minute, and at once after a 401', async () => {
  const tokenFile = join(folderWith({ token: 'one\n' }), 'token');
  const { api, whoAmI } = await setUp({ user: { tokenFile } });
  expect(await whoAmI()).toEqual({ token: 'Bearer one' });
  writeFileSync(tokenFile, 'two');
  skipAhead(61_000);
  expect(await whoAmI()).toEqual({ token: 'Bearer two' });
  api.revoked = 'Bearer two';
  await expect(whoAmI()).rejects.toThrow(/refused the credentials of user "tester"/);
  writeFileSync(tokenFile, 'three');
  expect(await whoAmI()).toEqual({ token: 'Bearer three' });
  expect(api.connections).toBe(1);
});

test('a client certificate that is replaced on disk is taken up', async () => {
  const folder = folderWith(serving);
  const { whoAmI } = await setUp({
    user: { 'client-certificate': join(folder, 'cert'), 'client-key': join(folder, 'key') },
  });
  expect((await whoAmI()).name).toBe('trafficsplit-webhook');
  for (const part of ['cert', 'key']) writeFileSync(join(folder, part), authority[part]);
  skipAhead(61_000);
  expect((await whoAmI()).name).toMatch(/^trafficsplit-ca/);
});

test('a client key that does not fit is named as the cause', async () => {
  const key = generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({ type: 'pkcs8', format: 'pem' });
  const { whoAmI } = await setUp({
    user: { 'client-certificate-data': base64(serving.cert), 'client-key-data': base64(key) },
  });
  await expect(whoAmI()).rejects.toThrow(/credentials of user "tester" are unusable|TLS with/);
});

test('a pod authenticates with its mounted token and CA', async () => {
  const { api } = await setUp();
  const folder = folderWith({ token: 'mounted', 'ca.crt': authority.cert });
  const env = { HOME: folder, KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(api.port) };
  const client = await clientWith({ env, serviceAccountDirectory: folder });
  expect(await client.request('/')).toEqual({ token: 'Bearer mounted' });
});

function plugin(status) {
  const script = `const fs = require('fs');
    fs.appendFileSync(process.env.LOG, process.env.KUBERNETES_EXEC_INFO + '\\n');
    const token = 'run-' + fs.readFileSync(process.env.LOG, 'utf8').trim().split('\\n').length;
    console.log(JSON.stringify({ status: { token, ...${JSON.stringify(status)} } }));`;
  const log = join(folderWith(), 'log');
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: process.execPath,
    args: ['-e', script],
    env: [{ name: 'LOG', value: log }],
    provideClusterInfo: true,
  };
  return { exec, log };
}

test('a credential plugin runs once for many calls, and again after a 401', async () => {
  const { exec, log } = plugin({});
  const { api, whoAmI } = await setUp({ user: { exec } });
  await Promise.all([whoAmI(), whoAmI()]);
  skipAhead(600_000);
  expect(await whoAmI()).toEqual({ token: 'Bearer run-1' });
  expect(JSON.parse(readFileSync(log, 'utf8'))).toMatchObject({
    apiVersion: exec.apiVersion,
    kind: 'ExecCredential',
    spec: { interactive: false, cluster: { server: api.url } },
  });
  api.revoked = 'Bearer run-1';
  expect(await Promise.all([whoAmI(), whoAmI()])).toEqual([{ token: 'Bearer run-2' }, { token: 'Bearer run-2' }]);
});

test('a credential plugin may give a certificate, and runs again when it expires', async () => {
  const expirationTimestamp = new Date(Date.now() + 300_000);
  const { exec } = plugin({ expirationTimestamp, clientCertificateData: serving.cert, clientKeyData: serving.key });
  const { whoAmI } = await setUp({ user: { exec } });
  expect(await whoAmI()).toEqual({ token: 'Bearer run-1', name: 'trafficsplit-webhook' });
  skipAhead(300_000);
  expect((await whoAmI()).token).toBe('Bearer run-2');
});

test.each([
  [{ command: 'no-such-login-tool', installHint: 'ask your admin' }, /was not found: ask your admin/],
  [{ command: process.execPath, args: ['-e', 'process.exit(3)'] }, /failed with exit code 3/],
  [{ command: process.execPath, args: ['-p', '"hunter2"'] }, /^(?!.*hunter2).*printed no ExecCredential/],
])('a failing credential plugin is explained (%#)', async (exec, message) => {
  const { whoAmI } = await setUp({ user: { exec } });
  await expect(whoAmI()).rejects.toThrow(message);
});

test('impersonation carries the user, UID, groups and extras', async () => {
  const user = { as: 'ann', 'as-uid': '7', 'as-groups': ['a', 'b'], 'as-user-extra': { 'x/y': ['z'] } };
  const { api, whoAmI } = await setUp({ user, as: 'bob' });
  await whoAmI();
  expect({ ...api.requests[0].headersDistinct }).toMatchObject({
    'impersonate-user': ['bob'],
    'impersonate-uid': ['7'],
    'impersonate-group': ['a', 'b'],
    'impersonate-extra-x%2fy': ['z'],
  });
});

test('credentials are never sent without TLS', async () => {
  const api = await FakeApi.start();
  api.intercept = ({ headers }, response) => reply(response, 200, headers);
  const client = await api.client({ user: { token: 'secret' } });
  expect(await client.request('/')).not.toHaveProperty('authorization');
});

test.each([
  [{ 'certificate-authority-data': '' }, false],
  [{ 'certificate-authority-data': '', 'insecure-skip-tls-verify': true }, true],
  [{ 'tls-server-name': 'api.test' }, true],
  [{ 'tls-server-name': 'other.test' }, false],
])('the server is verified as %o says', async (cluster, trusted) => {
  const { whoAmI } = await setUp({ cluster });
  expect(await whoAmI().then(() => 'trusted', String)).toMatch(
    trusted ? /^trusted/ : /TLS with the API server .* failed/,
  );
});

function tunnel(socket, port, greeting) {
  const upstream = net.connect(port, '127.0.0.1', () => socket.write(greeting));
  socket.on('error', () => upstream.destroy()).on('close', () => upstream.destroy());
  socket.pipe(upstream.on('error', () => socket.destroy())).pipe(socket);
}

const PROXIES = {
  http: () =>
    http
      .createServer()
      .on('connect', ({ url }, socket) => tunnel(socket, Number(url.split(':')[1]), 'HTTP/1.1 200 OK\r\n\r\n')),
  socks5: () =>
    net.createServer((socket) =>
      socket.once('data', () => {
        socket.write(Buffer.of(5, 0));
        socket.once('data', (ask) =>
          tunnel(socket, ask.readUInt16BE(ask.length - 2), Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0)),
        );
      }),
    ),
};

test.each(['http', 'socks5'])('calls go through a %s proxy on one verified connection', async (scheme) => {
  let tunnels = 0;
  const proxy = PROXIES[scheme]().on('connection', () => tunnels++);
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void proxy.close());
  const cluster = { 'proxy-url': `${scheme}://127.0.0.1:${proxy.address().port}` };
  const user = { 'client-certificate-data': base64(serving.cert), 'client-key-data': base64(serving.key) };
  const { whoAmI } = await setUp({ cluster, user });
  for (let i = 0; i < 3; i++) expect(await whoAmI()).toEqual({ name: 'trafficsplit-webhook' });
  expect(tunnels).toBe(1);
  const untrusting = await setUp({ cluster: { ...cluster, 'certificate-authority-data': '' } });
  await expect(untrusting.whoAmI()).rejects.toThrow(/TLS with/);
});
