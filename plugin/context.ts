import { LONGEST_TIMER_MS, pause } from '../shared/kube/backoff.ts';
import { connect, type KubeClient } from '../shared/kube/client.ts';
import { formatDuration } from '../shared/model/duration.ts';
import { PLUGIN_MANAGER } from '../shared/reconcile/field-managers.ts';
import { unfinishedWrites } from '../shared/reconcile/unfinished.ts';
import { VERSION } from '../shared/version.ts';
import { EXIT, ExitError } from './exit.ts';
import type { Subject } from './split/read.ts';
import { type Output, printable, type Style, styleFor, wrap } from './terminal/style.ts';

const DEFAULT_TIMEOUT_MS = 30_000;
/** How long a command that is over still waits for a route's write to finish. */
const FINISHING_MS = 5000;

/** What the plugin takes from the process that runs it. */
export interface Host {
  stdin(): NodeJS.ReadableStream & { isTTY?: boolean };
  stdout: Output;
  stderr: Output;
  env: NodeJS.ProcessEnv;
  now(): number;
  /** From this call on, or `until` that aborts, Ctrl-C aborts the signal instead of ending the process. */
  interrupted(until?: AbortSignal): AbortSignal;
  /** Aborts once nobody reads stdout any more. */
  outputClosed: AbortSignal;
}

export interface GlobalFlags {
  namespace?: string;
  context?: string;
  kubeconfig?: string;
  as?: string;
  asGroups: string[];
  timeoutMs?: number;
  requestTimeoutMs?: number;
}

export interface DeadlineOptions {
  /** Used when there is no --timeout. 0 is no limit. */
  defaultMs?: number;
  /** Completes "timed out after 30s: ...". Called when the time is up, so it can tell how far the work got. */
  explain?: () => string;
  /** The work changes the cluster, so Ctrl-C too must say how far it got. */
  writes?: boolean;
}

/** Handed to every command. Results go to stdout; progress and warnings go to stderr. */
export class Context {
  readonly host: Host;
  /** As typed, without the program's name. */
  readonly args: readonly string[];
  /** Filled while the arguments are parsed: read them in an action, not before. */
  readonly flags: GlobalFlags = { asGroups: [] };
  /** For stdout. */
  readonly style: Style;
  /** Whether the API server's warnings are shown. */
  relaysWarnings = true;
  readonly #warned = new Set<string>();
  #client?: Promise<KubeClient>;

  constructor(args: readonly string[], host: Host) {
    this.args = args;
    this.host = host;
    this.style = styleFor(host.stdout, host.env);
  }

  /** The kubeconfig is read on the first call, so a command that needs no cluster needs none. */
  client(): Promise<KubeClient> {
    const { kubeconfig, context, as, asGroups, requestTimeoutMs } = this.flags;
    this.#client ??= connect({
      kubeconfig,
      context,
      as,
      asGroups,
      env: this.host.env,
      requestTimeoutMs,
      fieldManager: PLUGIN_MANAGER,
      userAgent: `kubectl-trafficsplit/${VERSION}`,
      onWarning: (warning) => {
        if (this.relaysWarnings) this.warn(warning);
      },
    });
    return this.#client;
  }

  /** The flag, else the kubeconfig context's, else `default`. */
  async namespace(): Promise<string> {
    return this.flags.namespace || (await this.client()).namespace;
  }

  /** `withDeadline`, for work on the Split of one Service. */
  withSplit<T>(name: string, work: (subject: Subject) => Promise<T>, options?: DeadlineOptions): Promise<T> {
    return this.withDeadline(
      async (signal) => work({ client: await this.client(), namespace: await this.namespace(), name, signal }),
      options,
    );
  }

  print(...lines: string[]): void {
    if (lines.length > 0) this.host.stdout.write(`${lines.join('\n')}\n`);
  }

  note(text: string): void {
    this.host.stderr.write(`${this.#fitted(text)}\n`);
  }

  /** Says each thing once, however often a write is retried. */
  warn(text: string): void {
    if (this.#warned.has(text)) return;
    this.#warned.add(text);
    this.#labelled('yellow', 'Warning:', text);
  }

  error(text: string): void {
    this.#labelled('red', 'error:', text);
  }

  /** Runs `work` until --timeout, then aborts its signal and rejects with exit code 3. */
  async withDeadline<T>(work: (signal: AbortSignal) => Promise<T>, options: DeadlineOptions = {}): Promise<T> {
    const { defaultMs = DEFAULT_TIMEOUT_MS, explain = () => 'the API server has not answered' } = options;
    const limitMs = this.flags.timeoutMs ?? defaultMs;
    const deadline = new AbortController();
    const over = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    const stopped = new Promise<never>((_, reject) => {
      const stop = (code: number, cause: string): void => {
        const error = new ExitError(code, `${cause}: ${explain()}`);
        reject(error);
        deadline.abort(error);
      };
      if (options.writes) {
        this.host.interrupted(over.signal).addEventListener('abort', () => stop(EXIT.interrupted, 'interrupted'));
      }
      if (limitMs === 0 || limitMs > LONGEST_TIMER_MS) return;
      timer = setTimeout(() => stop(EXIT.timedOut, `timed out after ${formatDuration(limitMs)}`), limitMs);
    });
    try {
      return await Promise.race([work(deadline.signal), stopped]);
    } finally {
      clearTimeout(timer);
      over.abort();
    }
  }

  /** Lets a route's write finish, and then ends every call in flight, so that the process can exit. */
  async close(): Promise<void> {
    const client = await this.#client?.catch(() => undefined);
    if (!client) return;
    const unfinished = unfinishedWrites(client);
    if (unfinished.size > 0) {
      const over = new AbortController();
      await Promise.race([Promise.all(unfinished.values()), pause(FINISHING_MS, over.signal)]);
      over.abort();
    }
    for (const route of unfinished.keys()) {
      this.warn(
        `the write to ${route} was not finished, so ${PLUGIN_MANAGER} may still manage its rules, and a server-side apply of it may conflict. The next change to the split mends that, and so does --force-conflicts.`,
      );
    }
    client.close();
  }

  #labelled(colour: 'red' | 'yellow', label: string, text: string): void {
    const { stderr, env } = this.host;
    const rest = this.#fitted(`${label} ${text}`).slice(label.length);
    stderr.write(`${styleFor(stderr, env).paint(colour, label)}${rest}\n`);
  }

  /** An indented line stays whole: it is a command to copy, or a quotation. */
  #fitted(text: string): string {
    const { columns } = styleFor(this.host.stderr, this.host.env);
    const lines = printable(text).split('\n');
    return lines.flatMap((line) => (/^\s/.test(line) ? line : wrap(line, columns))).join('\n');
  }
}
