import { eventually } from '../sandbox/wait.ts';
import {
  type Entry,
  Load,
  type LoadOptions,
  type Reply,
  type RequestOptions,
  send,
  sendMany,
  type Tally,
} from './traffic.ts';

export interface DivisionOptions extends RequestOptions {
  count?: number;
  /** In points. By default it suits the proxy. */
  tolerance?: number;
}

export interface CallerSpec {
  entry: Entry;
  /** What requests carry by default. */
  host: string;
  /** By how many points a share may be off among `count` requests. */
  tolerance(share: number, count: number): number;
  /** Stops the loads. */
  ended: AbortSignal;
}

/** Traefik takes turns, but restarts its rotation whenever any test changes a route. */
export const rotationError = (): number => 3;

/** Envoy picks at random. Three standard deviations will do, since a batch that is further off is sent again. */
export const samplingError = (share: number, count: number): number => 3 * Math.sqrt((share * (100 - share)) / count);

/** Sends requests through one proxy. */
export class Caller {
  constructor(private readonly spec: CallerSpec) {}

  /** The same proxy, with another default host. */
  to(host: string): Caller {
    return new Caller({ ...this.spec, host });
  }

  send(options?: RequestOptions): Promise<Reply> {
    return send(this.spec.entry, { host: this.spec.host, ...options });
  }

  sendMany(count: number, options?: RequestOptions): Promise<Tally> {
    return sendMany(this.spec.entry, count, { host: this.spec.host, ...options });
  }

  /** Waits until a request gets a 200. */
  async reachable(options?: RequestOptions): Promise<void> {
    await eventually(async () => {
      const { status, error = '' } = await this.send(options);
      if (status !== 200) throw new Error(`${options?.host ?? this.spec.host} answers ${status} ${error}`);
    });
  }

  /** Waits until a batch of requests all succeed, reach only these versions, and divide in these percentages. */
  dividesAs(
    shares: Record<string, number>,
    { count = 200, tolerance, ...options }: DivisionOptions = {},
  ): Promise<Tally> {
    const attempt = async (): Promise<Tally> => {
      const tally = await this.sendMany(count, options);
      const seen = tally.shares;
      const isOff = (version: string): boolean => {
        const [wanted, actual] = [shares[version] ?? 0, seen[version] ?? 0];
        const allowed = tolerance ?? this.spec.tolerance(wanted, count);
        return (wanted === 0) !== (actual === 0) || Math.abs(wanted - actual) > allowed;
      };
      if (tally.failures.length === 0 && !Object.keys({ ...shares, ...seen }).some(isOff)) return tally;
      throw new Error(
        `Traffic divides wrongly: ${JSON.stringify({ wanted: shares, seen, statuses: tally.by('status') })}`,
      );
    };
    return eventually(attempt, { interval: 400 });
  }

  /** Starts steady requests. They end with the test at the latest. */
  load(options?: LoadOptions): Load {
    const load = new Load(this.spec.entry, { host: this.spec.host, ...options });
    this.spec.ended.addEventListener('abort', () => void load.stop());
    return load;
  }
}
