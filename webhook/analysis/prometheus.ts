import { messageOf } from '../../shared/errors.ts';
import { PROMETHEUS_SECRET } from '../../shared/installation/names.ts';
import { isJsonObject, type JsonObject, parseJson } from '../../shared/model/json.ts';
import type { Sample } from '../../shared/ramp/sources.ts';
import { type MetricSource, QueryError } from './metric-source.ts';
import { exchange } from './exchange.ts';

const QUERY_TIMEOUT_MS = 10_000;
const HEADER_LINE = /^([\w!#$%&'*+.^`|~-]+):[ \t]*([\x20-\x7e]*)$/;

export interface PrometheusOptions {
  url: string;
  /** The Secret's keys, as text: `token`, `ca.crt` and `headers`. */
  credentials: () => Promise<Record<string, string | undefined>>;
  signal: AbortSignal;
  timeoutMs?: number;
}

function headersFrom({ token = '', headers = '' }: Record<string, string | undefined>): Record<string, string> {
  const lines = [...headers.split('\n'), token.trim() && `Authorization: Bearer ${token.trim()}`];
  const pairs = lines
    .map((line) => line.trim())
    .filter(Boolean)
    .map((line) => {
      const [, name, value] = HEADER_LINE.exec(line) ?? [];
      if (name !== undefined) return [name.toLowerCase(), value];
      throw new QueryError(
        `Secret ${PROMETHEUS_SECRET}: token must be one line, and each line of headers "Name: value"`,
      );
    });
  return { ...Object.fromEntries(pairs), 'content-type': 'application/x-www-form-urlencoded' };
}

function numberIn(point: unknown): number {
  const text: unknown = Array.isArray(point) ? point[1] : undefined;
  return typeof text === 'string' && text !== '' ? Number(text.replace('Inf', 'Infinity')) : NaN;
}

function samplesIn(data: unknown): Sample[] {
  const { resultType, result } = isJsonObject(data) ? data : ({} as Record<string, unknown>);
  if (resultType === 'scalar') return [{ labels: {}, value: numberIn(result) }];
  if (resultType !== 'vector' || !Array.isArray(result)) {
    throw new QueryError('the query must give an instant vector or a scalar', true);
  }
  return result.filter(isJsonObject).map(({ metric, value }) => ({
    labels: isJsonObject(metric) ? (metric as Sample['labels']) : {},
    value: numberIn(value),
  }));
}

/** Thanos and its like answer with what they have when a store is down. Prometheus's remarks on a query's style are no such sign. */
function wholeDataIn({ data, warnings, isPartial }: JsonObject): unknown {
  const warning = [warnings ?? []]
    .flat()
    .map(String)
    .find((text) => !text.startsWith('PromQL '));
  if (warning === undefined && isPartial !== true) return data;
  throw new QueryError(`Prometheus gave only part of an answer${warning === undefined ? '' : `: ${warning}`}`);
}

export class Prometheus implements MetricSource {
  readonly #options: PrometheusOptions;
  readonly #url: URL;

  constructor(options: PrometheusOptions) {
    this.#options = options;
    this.#url = new URL(options.url);
    this.#url.pathname = `${this.#url.pathname.replace(/\/+$/, '')}/api/v1/query`;
  }

  /** An instant query, at `time` or else at Prometheus's own present. Rejects only with a `QueryError`. */
  async query(query: string, time?: number): Promise<Sample[]> {
    const { signal, timeoutMs = QUERY_TIMEOUT_MS } = this.#options;
    const form = new URLSearchParams({ query, timeout: String(timeoutMs / 1000) });
    if (time !== undefined) form.set('time', String(time / 1000));

    const { status, text } = await this.#options
      .credentials()
      .then((secret) => {
        const ca = secret['ca.crt'] || undefined;
        return exchange({ url: this.#url, headers: headersFrom(secret), body: form.toString(), ca, timeoutMs, signal });
      })
      .catch((error: unknown) => {
        throw error instanceof QueryError ? error : new QueryError(`cannot reach Prometheus (${messageOf(error)})`);
      });

    const answer = parseJson(text);
    const fields = isJsonObject(answer) ? answer : {};
    const { status: outcome, error, errorType } = fields;
    if (status === 200 && outcome === 'success') return samplesIn(wholeDataIn(fields));
    if (typeof error === 'string')
      throw new QueryError(`Prometheus refused the query: ${error}`, errorType === 'bad_data');
    const remedy = status === 401 || status === 403 ? `Secret ${PROMETHEUS_SECRET}` : "the server's --prometheus-url";
    throw new QueryError(`Prometheus answered ${status} without a result; check ${remedy}`);
  }
}
