import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { isolatedEnvironment } from './environment.ts';
import { sleep } from './wait.ts';

export interface DaemonSpec {
  command: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  cwd?: string;
  /** Output is appended here, across restarts. */
  logFile: string;
  isReady: () => Promise<boolean>;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

const START_TIMEOUT_MS = 180_000;
const STOP_TIMEOUT_MS = 45_000;
const running = new Set<Daemon>();

/** A long-running program that can be stopped and started again, and never outlives this process. */
export class Daemon {
  #child: ChildProcess | undefined;
  #exit: Promise<Exit> = Promise.resolve({ code: null, signal: null });

  constructor(readonly spec: DaemonSpec) {}

  /** Undefined while the program is not running. */
  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** Starts the program unless it runs already, and waits until it is ready. */
  async start(): Promise<void> {
    if (!this.#child) this.#spawn();
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!(await this.spec.isReady().catch(() => false))) {
      if (!this.#child) throw this.#failure('exited');
      if (Date.now() > deadline) throw this.#failure('did not get ready');
      await sleep(100);
    }
  }

  signal(signal: NodeJS.Signals): void {
    this.#child?.kill(signal);
  }

  /** Sends the signal and waits for the exit. A program that ignores it is killed in the end. */
  async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<Exit> {
    this.signal(signal);
    this.signal('SIGCONT');
    const lastResort = setTimeout(() => this.signal('SIGKILL'), STOP_TIMEOUT_MS);
    return this.#exit.finally(() => clearTimeout(lastResort));
  }

  #spawn(): void {
    const { command, args, env, cwd, logFile } = this.spec;
    const log = openSync(logFile, 'a');
    const child = spawn(command, args, { env, cwd, stdio: ['ignore', log, log], detached: true });
    closeSync(log);
    const cancelKill = afterOurDeath('kill -9 "$1"', String(child.pid));
    this.#child = child;
    running.add(this);
    this.#exit = new Promise((resolve) => {
      const ended = (code: number | null, signal: NodeJS.Signals | null): void => {
        cancelKill();
        this.#child = undefined;
        running.delete(this);
        resolve({ code, signal });
      };
      child.once('exit', ended).once('error', () => ended(null, null));
    });
  }

  #failure(what: string): Error {
    const tail = readFileSync(this.spec.logFile, 'utf8').split('\n').slice(-15).join('\n');
    return new Error(`${[this.spec.command, ...this.spec.args].join(' ')} ${what}. Its log ends:\n${tail}`);
  }
}

export async function killAllDaemons(): Promise<void> {
  await Promise.all([...running].map((daemon) => daemon.stop()));
}

/**
 * Runs a shell command once this process is gone, and returns the way to cancel that. The shell waits on
 * a pipe that the kernel closes for us, so it works after SIGKILL too, when no handler of ours can run.
 */
export function afterOurDeath(script: string, argument: string): () => void {
  const shell = spawn('/bin/sh', ['-c', `read _; ${script}`, 'sandbox-cleanup', argument], {
    env: isolatedEnvironment(),
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  return () => shell.kill('SIGKILL');
}

/** A readiness check: the URL answers with a 2xx. */
export function answers(url: string): () => Promise<boolean> {
  return async () => {
    const response = await fetch(url, { signal: AbortSignal.timeout(2000) });
    await response.arrayBuffer();
    return response.ok;
  };
}
