import type { ChildProcess } from 'node:child_process';
import { spawn } from 'node:child_process';
import type { Workspace } from './workspace.ts';

export interface RunOptions {
  stdin?: string | Buffer;
  /** Added to the sandbox's environment; `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
  /** Whose kubeconfig to use: admin by default, or alice, bob or carol, who have no rights until given some. */
  user?: string;
  cwd?: string;
  /** Milliseconds until the command is killed. */
  timeout?: number;
}

export interface RunResult {
  /** Null when a signal ended the command. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Await it for the result. Meanwhile `child` takes signals, and `output` grows. */
export type RunningCommand = Promise<RunResult> & {
  child: ChildProcess;
  output: RunResult;
  /** The result, or an error with the command's output unless it exited with 0. */
  ok(): Promise<RunResult>;
};

/** A string is split at spaces; pass a list when an argument holds one. */
export type Arguments = string | string[];

export function wordsOf(args: Arguments): string[] {
  return typeof args === 'string' ? args.split(' ').filter(Boolean) : args;
}

export function run(workspace: Workspace, program: string, args: Arguments, options: RunOptions = {}): RunningCommand {
  const { stdin, user = 'admin', cwd, timeout = 120_000 } = options;
  const env = { ...workspace.env(user), ...options.env };
  const child = spawn(program, wordsOf(args), { env, cwd, timeout, killSignal: 'SIGKILL' });
  const output: RunResult = { code: null, stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (chunk) => (output.stdout += chunk));
  child.stderr.setEncoding('utf8').on('data', (chunk) => (output.stderr += chunk));
  // A command may exit without reading its input.
  child.stdin.on('error', () => {}).end(stdin);

  const finished = new Promise<RunResult>((resolve, reject) => {
    child.once('error', reject).once('close', (code) => resolve(Object.assign(output, { code })));
  });
  const ok = async (): Promise<RunResult> => {
    const { code, stdout, stderr } = await finished;
    if (code === 0) return output;
    const end = code === null ? `got ${child.signalCode} (its time limit is ${timeout} ms)` : `exited with ${code}`;
    throw new Error(`${program} ${wordsOf(args).join(' ')} ${end}:\n${stdout}${stderr}`);
  };
  return Object.assign(finished, { child, output, ok });
}
