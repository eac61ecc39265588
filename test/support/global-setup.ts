import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { keptSandbox, wantsProduct } from '../sandbox/kept.ts';
import { localFolder, MissingProgramsError } from '../sandbox/programs.ts';
import { serveObjects } from '../sandbox/remote.ts';
import { type Sandbox, startSandbox } from '../sandbox/sandbox.ts';

declare module 'vitest' {
  interface ProvidedContext {
    sharedSandboxSocket: string;
    concurrentTests?: boolean;
  }
}

export interface SharedSandbox {
  /** The sandbox's folder, or undefined when this machine cannot run one. */
  folder(): Promise<string | undefined>;
}

/** Offers the test files one sandbox, which starts when the first of them asks for it. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const reuse = Boolean(process.env.TRAFFICSPLIT_REUSE);
  const progress = (line: string): void => console.error(`[sandbox] ${line}`);
  let sandbox: Sandbox | undefined;
  let skipNotice: string | undefined;

  const start = async (): Promise<string | undefined> => {
    try {
      sandbox = await (reuse ? keptSandbox(progress) : startSandbox({ progress }));
    } catch (error) {
      if (!(error instanceof MissingProgramsError) || process.env.CI) throw error;
      const rule = '!'.repeat(80);
      skipNotice = `\n${rule}\nEVERY TEST THAT NEEDS A CLUSTER IS SKIPPED.\n${error.message}\n${rule}\n`;
      return undefined;
    }
    if (wantsProduct) {
      progress('Installing trafficsplit and starting its server');
      await sandbox.product.reset();
    }
    return sandbox.workspace.folder;
  };

  let started: Promise<string | undefined> | undefined;
  const shared: SharedSandbox = { folder: () => (started ??= start()) };
  const socketFolder = mkdtempSync(join(tmpdir(), 'trafficsplit-tests-'));
  const socket = join(socketFolder, 'socket');
  const server = await serveObjects(socket, { shared });
  project.provide('sharedSandboxSocket', socket);

  return async () => {
    server.close();
    rmSync(socketFolder, { recursive: true });
    if (skipNotice) console.error(skipNotice);
    if (!sandbox || reuse) return;
    const logs = join(localFolder, 'logs');
    rmSync(logs, { recursive: true, force: true });
    cpSync(sandbox.workspace.path('logs'), logs, { recursive: true });
    await sandbox.stop();
  };
}
