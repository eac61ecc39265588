import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { freePort } from '../sandbox/ports.ts';
import { eventually, test } from '../support/cluster.ts';

const PROXY_VARIABLES = [
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]),
  'Https_Proxy',
  'grpc_proxy',
  'SOCKS_PROXY',
  'npm_config_proxy',
  'npm_config_https_proxy',
];

/** Each as `PID ARGUMENTS`. */
const processesNaming = (text) =>
  execFileSync('ps', ['-A', '-ww', '-o', 'pid,args'], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(text));

/** A process that starts a sandbox, and gives its folder and the environment of a command run in it. */
async function startOwner(onTestFinished, env = {}) {
  const script = `
    const { startSandbox } = await import('./test/sandbox/sandbox.ts');
    const sandbox = await startSandbox({ parts: [], crds: [] });
    const { stdout } = await sandbox.run(process.execPath, ['--print', 'Object.keys(process.env).join()']).ok();
    process.stdout.write(JSON.stringify({ folder: sandbox.workspace.folder, commandVariables: stdout.trim().split(',') }));
    process.stdin.resume();`;
  const args = ['--import', 'tsx', '--input-type=module', '--eval', script];
  const owner = spawn(process.execPath, args, { env: { ...process.env, ...env } });
  onTestFinished(() => void owner.kill());
  return { owner, ...JSON.parse(String(await once(owner.stdout, 'data'))) };
}

test('a sandbox leaves nothing behind when its owner is killed', async ({ expect, onTestFinished }) => {
  const { owner, folder } = await startOwner(onTestFinished);
  expect(processesNaming(folder).join('\n')).toMatch(/etcd[^]*kube-apiserver|kube-apiserver[^]*etcd/);

  owner.kill('SIGKILL');

  await eventually(() => expect(processesNaming(folder)).toEqual([]));
  expect(existsSync(folder)).toBe(false);
});

test("no process of a sandbox gets its owner's proxy variables", async ({ expect, onTestFinished }) => {
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  const env = { ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, nowhere])), PASSED_ON: 'yes' };
  const { folder, commandVariables } = await startOwner(onTestFinished, env);
  const passedOn = (names) => names.filter((name) => name in env);

  expect(passedOn(commandVariables)).toEqual(['PASSED_ON']);
  const processes = processesNaming(folder);
  for (const program of ['host.ts', 'sandbox-cleanup', 'bin/etcd', 'bin/kube-apiserver']) {
    expect(processes.join('\n')).toContain(program);
  }
  for (const line of processes) {
    const variables = readFileSync(`/proc/${Number.parseInt(line, 10)}/environ`, 'utf8').split('\0');
    expect(passedOn(variables.map((variable) => variable.split('=')[0])), line).toEqual(['PASSED_ON']);
  }
});
