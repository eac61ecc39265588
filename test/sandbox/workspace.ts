import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { Daemon, type DaemonSpec } from './daemon.ts';
import { isolatedEnvironment } from './environment.ts';
import { type Programs, projectRoot } from './programs.ts';

const completerFile = join(projectRoot, 'dist/kubectl_complete-trafficsplit.cjs');
export const pluginFile = join(projectRoot, 'dist/kubectl-trafficsplit.cjs');
export const serverFile = join(projectRoot, 'dist/trafficsplit-webhook.cjs');

/** The temporary folder of one sandbox: its programs, kubeconfigs, data and logs. */
export class Workspace {
  constructor(readonly folder: string) {}

  /** Links the programs and the built plugin into `bin/`, which comes first on every command's PATH. */
  prepare(programs: Programs): void {
    for (const name of ['bin', 'logs']) mkdirSync(this.path(name));
    for (const [name, file] of Object.entries({
      ...programs,
      'kubectl-trafficsplit': pluginFile,
      'kubectl_complete-trafficsplit': completerFile,
    })) {
      symlinkSync(file, this.path('bin', name));
    }
  }

  path(...parts: string[]): string {
    return join(this.folder, ...parts);
  }

  kubeconfig(user = 'admin'): string {
    const file = this.path(`${user}.kubeconfig`);
    if (!existsSync(file)) throw new Error(`The sandbox has no user ${user}`);
    return file;
  }

  logFile(name: string): string {
    return this.path('logs', `${name}.log`);
  }

  /** The environment of a command that works on this sandbox as `user`, or has no cluster to talk to. */
  env(user?: string): NodeJS.ProcessEnv {
    return {
      ...isolatedEnvironment(),
      PATH: [this.path('bin'), dirname(process.execPath), process.env.PATH].join(delimiter),
      ...(user && { KUBECONFIG: this.kubeconfig(user) }),
      KUBECACHEDIR: this.path('cache/kubectl'),
      KUBERC: 'off',
      HELM_CACHE_HOME: this.path('cache/helm'),
      HELM_CONFIG_HOME: this.path('helm'),
      HELM_DATA_HOME: this.path('helm'),
    };
  }

  daemon(program: string, flags: string[], isReady: DaemonSpec['isReady'], user?: string): Daemon {
    // The Go programs spend much less CPU when they collect garbage less often.
    const env = { ...this.env(user), GOGC: '300' };
    return new Daemon({
      command: this.path('bin', program),
      args: flags,
      env,
      isReady,
      logFile: this.logFile(program),
    });
  }
}
