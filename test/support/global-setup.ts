import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { inOwnNetwork } from '../sandbox/istio/network.ts';
import { keptSandbox, wantsProduct } from '../sandbox/kept.ts';
import { localFolder, MissingProgramsError } from '../sandbox/programs.ts';
import { serveObjects } from '../sandbox/remote.ts';
import { type Sandbox, startSandbox } from '../sandbox/sandbox.ts';

declare module 'vitest' {
  interface ProvidedContext {
    sharedSandboxSocket: string;
    concurrentTests?: boolean;
    needsSandboxAlone?: boolean;
  }
}

export interface SharedSandbox {
  /** The folder of the sandbox with this number, or undefined when this machine cannot run one. Most tests share 1. */
  folder(number: number): Promise<string | undefined>;
  /** The lowest number that no other test file has claimed. It is the caller's until it is given up, or the process ends. */
  claim(pid: number): number;
  giveUp(number: number): void;
}

function isRunning(pid: number | undefined): boolean {
  try {
    return pid !== undefined && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Offers the test files sandboxes, each of which starts when the first of them asks for it. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const reuse = Boolean(process.env.TRAFFICSPLIT_REUSE) && !inOwnNetwork;
  const progress = (line: string): void => console.error(`[sandbox] ${line}`);
  const toStop = new Map<number, Sandbox>();
  let skipNotice: string | undefined;

  const start = async (number: number): Promise<string | undefined> => {
    const isKept = reuse && number === 1;
    let sandbox: Sandbox;
    try {
      sandbox = await (isKept ? keptSandbox(progress) : startSandbox({ progress }));
    } catch (error) {
      if (!(error instanceof MissingProgramsError) || process.env.CI) throw error;
      const rule = '!'.repeat(80);
      skipNotice = `\n${rule}\nEVERY TEST THAT NEEDS A CLUSTER IS SKIPPED.\n${error.message}\n${rule}\n`;
      return undefined;
    }
    if (!isKept) toStop.set(number, sandbox);
    if (wantsProduct) {
      progress('Installing trafficsplit and starting its server');
      await sandbox.product.reset();
    }
    return sandbox.workspace.folder;
  };

  const started: Promise<string | undefined>[] = [];
  const claimants = new Map<number, number>();
  const shared: SharedSandbox = {
    claim(pid) {
      let number = 1;
      while (isRunning(claimants.get(number))) number++;
      claimants.set(number, pid);
      return number;
    },
    giveUp: (number) => void claimants.delete(number),
    // One at a time, since the first may have to install the programs.
    folder: (number) => (started[number] ??= Promise.allSettled(started).then(() => start(number))),
  };
  const socketFolder = mkdtempSync(join(tmpdir(), 'trafficsplit-tests-'));
  const socket = join(socketFolder, 'socket');
  const server = await serveObjects(socket, { shared });
  project.provide('sharedSandboxSocket', socket);

  return async () => {
    server.close();
    rmSync(socketFolder, { recursive: true });
    if (skipNotice) console.error(skipNotice);
    const logs = join(localFolder, 'logs');
    if (toStop.size > 0) rmSync(logs, { recursive: true, force: true });
    for (const [number, sandbox] of toStop) {
      cpSync(sandbox.workspace.path('logs'), join(logs, String(number)), { recursive: true });
      await sandbox.stop();
    }
  };
}
