import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { eventually, test } from '../support/cluster.ts';

const processesNaming = (text) =>
  execFileSync('ps', ['-A', '-ww', '-o', 'args'], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(text));

test('a sandbox leaves nothing behind when its owner is killed', async ({ expect, onTestFinished }) => {
  const script = `
    const { startSandbox } = await import('./test/sandbox/sandbox.ts');
    const { workspace } = await startSandbox({ parts: [], crds: [] });
    process.stdout.write(workspace.folder);
    process.stdin.resume();`;
  const owner = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', script]);
  onTestFinished(() => void owner.kill());
  const folder = String(await once(owner.stdout, 'data'));
  expect(processesNaming(folder).join('\n')).toMatch(/etcd[^]*kube-apiserver|kube-apiserver[^]*etcd/);

  owner.kill('SIGKILL');

  await eventually(() => expect(processesNaming(folder)).toEqual([]));
  expect(existsSync(folder)).toBe(false);
});
