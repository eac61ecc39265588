import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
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

  const output = await within(TIME_LIMIT_MS, context.signal, async (signal) => {
    const stdio: ['inherit' | 'ignore', 'pipe', 'inherit'] = [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'];
    const child = spawn(config.command, (config.args ?? []).map(String), { env, stdio, signal });
    const ended = once(child, 'close').catch((error: NodeJS.ErrnoException) => {
      const hint = config.installHint?.trim() ?? 'install it, or correct the kubeconfig';
      throw failure(error.code === 'ENOENT' ? `was not found: ${hint}` : `did not run: ${messageOf(error)}`);
    });
    const [printed, [code, killedBy]] = await Promise.all([text(child.stdout), ended]);
    if (code !== 0) throw failure(`failed with ${killedBy ?? `exit code ${code}`}`);
    return printed;
  });

  const credential = credentialIn(output);
  if (credential) return credential;
  throw failure('printed no ExecCredential with a token or a client certificate');
}

function credentialIn(output: string): ExecCredential | undefined {
  try {
    const { status } = JSON.parse(output) as { status: ExecCredential };
    return status.token || (status.clientCertificateData && status.clientKeyData) ? status : undefined;
  } catch {
    // The parser's message would quote the output, which may hold a secret.
    return undefined;
  }
}
