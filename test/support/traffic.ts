import { once } from 'node:events';
import { Agent, type IncomingHttpHeaders, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { PodAnswer } from '../sandbox/pod.ts';
import { sleep } from '../sandbox/wait.ts';
import { callGrpc } from './grpc.ts';

export interface RequestOptions {
  host?: string;
  path?: string;
  method?: string;
  headers?: Record<string, string>;
  cookies?: Record<string, string>;
  /** A gRPC call of the method in `path`. Its status is 200 only if its gRPC status is OK. */
  grpc?: boolean;
  /** Milliseconds after which the caller gives up. */
  patience?: number;
}

/** The pod's own fields are there only when a pod answered. */
export interface Reply extends Partial<PodAnswer> {
  /** 0 when no answer came; `error` then says why. */
  status: number;
  error?: string;
  responseHeaders: IncomingHttpHeaders;
  /** `Date.now()` when the request was sent. */
  sentAt: number;
}

/** A gateway's URL, or how to find where a request for a host connects to, and from. */
export type Entry = string | ((host: string) => Promise<{ url: string; localAddress?: string }>);

const agent = new Agent({ keepAlive: true, timeout: 30_000 });
const REQUEST_TIMEOUT_MS = 20_000;

/** One request through the gateway. It is never retried, and never throws. */
export async function send(entry: Entry, options: RequestOptions): Promise<Reply> {
  const { host, path = '/', method = 'GET', cookies = {} } = options;
  const cookie = Object.entries(cookies).map((pair) => pair.join('='));
  const headers = { host, ...(cookie.length > 0 && { cookie: cookie.join('; ') }), ...options.headers };
  const sentAt = Date.now();
  try {
    const signal = AbortSignal.timeout(options.patience ?? REQUEST_TIMEOUT_MS);
    const { url, localAddress } = typeof entry === 'string' ? { url: entry } : await entry(host ?? '');
    if (options.grpc) return { ...(await callGrpc(url, { path, headers, signal, localAddress })), sentAt };
    const outgoing = request(url, { path, method, headers, agent, signal, localAddress }).end();
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    const body = await text(response);
    const answer = body.startsWith('{') ? JSON.parse(body) : {};
    return { ...answer, status: response.statusCode, responseHeaders: response.headers, sentAt };
  } catch (error) {
    return { status: 0, error: String(error), responseHeaders: {}, sentAt };
  }
}

export class Tally {
  constructor(readonly replies: Reply[] = []) {}

  get total(): number {
    return this.replies.length;
  }

  /** Every reply that is not a 200. */
  get failures(): Reply[] {
    return this.replies.filter((reply) => reply.status !== 200);
  }

  /** Replies by the version label of the pod that answered, whatever their status. */
  get versions(): Record<string, number> {
    return this.by('version');
  }

  /** `versions` in percent of all requests. */
  get shares(): Record<string, number> {
    return Object.fromEntries(Object.entries(this.versions).map(([name, count]) => [name, (100 * count) / this.total]));
  }

  by(field: 'version' | 'image' | 'pod' | 'port' | 'status'): Record<string, number> {
    const counts = new Map<string | number, number>();
    for (const { [field]: value } of this.replies) {
      if (value !== undefined) counts.set(value, (counts.get(value) ?? 0) + 1);
    }
    return Object.fromEntries(counts);
  }

  /** The requests sent from one `Date.now()` until another. */
  between(from: number, until = Infinity): Tally {
    return new Tally(this.replies.filter(({ sentAt }) => sentAt >= from && sentAt < until));
  }
}

/** Sends `count` requests, a few at a time. */
export async function sendMany(entry: Entry, count: number, options: RequestOptions): Promise<Tally> {
  const tally = new Tally();
  let left = count;
  const client = async (): Promise<void> => {
    while (left-- > 0) tally.replies.push(await send(entry, options));
  };
  await Promise.all(Array.from({ length: 8 }, client));
  return tally;
}

export interface LoadOptions extends RequestOptions {
  /** Requests a second, at most. */
  rate?: number;
}

const LONGEST_LOAD_MS = 10 * 60_000;
const MOST_IN_FLIGHT = 64;

/** Steady requests in the background, until stopped. */
export class Load {
  /** Grows while the load runs. */
  readonly tally = new Tally();
  readonly #finished: Promise<void>;
  #deadline = Date.now() + LONGEST_LOAD_MS;

  constructor(entry: Entry, options: LoadOptions) {
    this.#finished = this.#run(entry, options);
  }

  /** Waits for the requests in flight, and gives the whole tally. */
  async stop(): Promise<Tally> {
    this.#deadline = 0;
    await this.#finished;
    return this.tally;
  }

  async #run(entry: Entry, { rate = 40, ...options }: LoadOptions): Promise<void> {
    const inFlight = new Set<Promise<void>>();
    while (Date.now() < this.#deadline) {
      const pending: Promise<void> = send(entry, options).then((reply) => {
        this.tally.replies.push(reply);
        inFlight.delete(pending);
      });
      inFlight.add(pending);
      if (inFlight.size >= MOST_IN_FLIGHT) await Promise.race(inFlight);
      await sleep(1000 / rate);
    }
    await Promise.all(inFlight);
  }
}
