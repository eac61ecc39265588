import { messageOf } from '../errors.ts';
import { within } from './backoff.ts';
import type { Target } from './kubeconfig.ts';

interface ExecConfig {
  apiVersion?: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  interactiveMode?: 'Never' | 'IfAvailable' | 'Always';
  provideClusterInfo?: boolean;
}

export interface ExecCredential {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/** Long enough for a person to log in through a browser. */
const TIME_LIMIT_MS = 300_000;

/**
 * Runs the user's credential plugin as kubectl does. The library's own runner gives the plugin neither
 * KUBERNETES_EXEC_INFO nor the terminal, so a login prompt would hang unseen.
 */
export async function runExecPlugin(
  { user, cluster }: Target,
  context: { env: NodeJS.ProcessEnv; ca?: Buffer; signal: AbortSignal },
): Promise<ExecCredential> {
  const config: ExecConfig = user.exec;
  const failure = (cause: string): Error =>
    new Error(`the credential plugin "${config.command}" of user "${user.name}" ${cause}`);
  const interactive = config.interactiveMode !== 'Never' && process.stdin.isTTY === true;
  if (config.interactiveMode === 'Always' && !interactive) throw failure('needs a terminal, and there is none');

  const clusterInfo = {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': context.ca?.toString('base64'),
    'proxy-url': cluster.proxyUrl,
    config: cluster.execExtension,
  };
  const env = {
    ...context.env,
    ...Object.fromEntries((config.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({
      kind: 'ExecCredential',
      apiVersion: config.apiVersion,
      spec: { interactive, cluster: config.provideClusterInfo ? clusterInfo : undefined },
    }),
  };

  const { spawn } = await import('node:child_process');
  const output = await within(
    TIME_LIMIT_MS,
    context.signal,
    (signal) =>
      new Promise<string>((resolve, reject) => {
        const child = spawn(config.command, (config.args ?? []).map(String), {
          env,
          stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
          signal,
        });
        const chunks: Buffer[] = [];
        child.stdout.on('data', (chunk: Buffer) => chunks.push(chunk));
        child.on('error', (error: NodeJS.ErrnoException) => {
          const hint = config.installHint?.trim() ?? 'install it, or correct the kubeconfig';
          reject(failure(error.code === 'ENOENT' ? `was not found: ${hint}` : `did not run: ${messageOf(error)}`));
        });
        child.on('close', (code, killedBy) => {
          if (code === 0) resolve(Buffer.concat(chunks).toString());
          else reject(failure(`failed with ${killedBy ?? `exit code ${code}`}`));
        });
      }),
  );

  const credential = statusIn(output);
  if (credential?.token || (credential?.clientCertificateData && credential.clientKeyData)) return credential;
  throw failure('printed no ExecCredential with a token or a client certificate');
}

function statusIn(output: string): ExecCredential | undefined {
  try {
    return (JSON.parse(output) as { status?: ExecCredential }).status;
  } catch {
    // The parser's message would quote the output, which may hold a secret.
    return undefined;
  }
}
