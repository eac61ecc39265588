import { messageOf } from '../../shared/errors.ts';
import { NOTIFY_SECRET } from '../../shared/installation/names.ts';
import { pause } from '../../shared/kube/backoff.ts';
import { aboveZero, percentOf, totalOf } from '../../shared/model/weights.ts';
import type { RampEvent } from '../../shared/ramp/events.ts';
import { exchange } from './exchange.ts';

const TIMEOUT_MS = 5000;
const RETRY_DELAYS_MS = [1000, 4000];
const LONGEST_BACKLOG = 200;

export interface Notification extends RampEvent {
  namespace: string;
  service: string;
  time: number;
}

export interface NotifierOptions {
  /** The Secret's keys, as text: `url` and `format`. Read for each message, so that a change needs no restart. */
  receiver: () => Promise<Record<string, string | undefined>>;
  onError: (message: string) => void;
  signal: AbortSignal;
}

function bodyOf({ reason, message, run, namespace, service, time }: Notification, format: string): object {
  if (format === 'slack') {
    const text = `${namespace}/${service}: ${message}`;
    return { text: text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;') };
  }
  const { version, phase, step, steps, reason: cause } = run;
  const total = totalOf(run.weights);
  const weights = aboveZero(run.weights).map((entry) => ({ ...entry, weight: percentOf(entry.weight, total) }));
  const at = new Date(time).toISOString();
  return { event: reason, time: at, namespace, service, version, phase, reason: cause, step, steps, weights, message };
}

/** Tells the receiver, one message at a time and in order. Nothing waits for it. */
export class Notifier {
  readonly #options: NotifierOptions;
  readonly #backlog: Notification[] = [];
  #isSending = false;

  constructor(options: NotifierOptions) {
    this.#options = options;
  }

  send(notification: Notification): void {
    if (this.#backlog.push(notification) > LONGEST_BACKLOG) {
      this.#backlog.shift();
      this.#options.onError('the receiver is too far behind, so the oldest message was dropped');
    }
    if (!this.#isSending) void this.#drain();
  }

  async #drain(): Promise<void> {
    this.#isSending = true;
    for (let next = this.#backlog.shift(); next; next = this.#backlog.shift()) await this.#deliver(next);
    this.#isSending = false;
  }

  async #deliver(notification: Notification): Promise<void> {
    const { onError, signal } = this.#options;
    for (const delay of [...RETRY_DELAYS_MS, undefined]) {
      if (signal.aborted) return;
      try {
        return await this.#attempt(notification);
      } catch (error) {
        if (delay === undefined) onError(messageOf(error));
        else await pause(delay, signal);
      }
    }
  }

  async #attempt(notification: Notification): Promise<void> {
    const { receiver, onError, signal } = this.#options;
    const secret = await receiver();
    const [url, format] = [secret.url?.trim(), secret.format?.trim() || 'json'];
    if (!url) return;
    if (!/^https?:\/\//.test(url) || !URL.canParse(url) || !['json', 'slack'].includes(format)) {
      return onError(`Secret ${NOTIFY_SECRET}: url must be an http or https address, and format json or slack`);
    }
    const body = JSON.stringify(bodyOf(notification, format));
    const headers = { 'content-type': 'application/json' };
    const { status } = await exchange({ url: new URL(url), headers, body, timeoutMs: TIMEOUT_MS, signal });
    if (status >= 500 || status === 429) throw new Error(`the receiver answered ${status}`);
    if (status >= 300) onError(`the receiver answered ${status}`);
  }
}
