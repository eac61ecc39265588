/** The sandbox that `npm run sandbox -- up` keeps in the background, one for each clone. */
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { localFolder } from './programs.ts';
import { Sandbox, startSandbox } from './sandbox.ts';

const pointer = join(localFolder, 'kept');

export async function findKeptSandbox(): Promise<Sandbox | undefined> {
  if (!existsSync(pointer)) return undefined;
  try {
    const sandbox = new Sandbox(readFileSync(pointer, 'utf8'));
    await sandbox.product.replicas();
    return sandbox;
  } catch {
    rmSync(pointer); // Left over from before a reboot or a kill.
    return undefined;
  }
}

/** The kept sandbox, started now if there is none. */
export async function keptSandbox(progress: (line: string) => void): Promise<Sandbox> {
  const running = await findKeptSandbox();
  if (running) return running;
  const sandbox = await startSandbox({ progress });
  mkdirSync(localFolder, { recursive: true });
  writeFileSync(pointer, sandbox.workspace.folder);
  await sandbox.outliveOwner();
  return sandbox;
}

/** TRAFFICSPLIT_PRODUCT=off leaves the cluster bare. */
export const wantsProduct = process.env.TRAFFICSPLIT_PRODUCT !== 'off';

/** Shell lines that point a terminal at the sandbox. */
export function shellSetup({ workspace, addresses }: Sandbox): string[] {
  return [
    `export KUBECONFIG='${workspace.kubeconfig()}'`,
    `export PATH='${workspace.path('bin')}':"$PATH"`,
    `export GATEWAY=${addresses.gatewayUrl}`,
    ...(addresses.prometheusUrl ? [`export PROMETHEUS=${addresses.prometheusUrl}`] : []),
    `export SANDBOX_LOGS='${workspace.path('logs')}'`,
  ];
}
