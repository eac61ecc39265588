/** The preset for Datadog's "query timeseries points", version 1 of its API. */
import * as v from 'valibot';
import { sum } from '../../shared/model/weights.ts';
import type { Endpoint } from './endpoint.ts';
import { QueryError } from './metric-source.ts';

export const datadogSchema = v.strictObject({
  preset: v.literal('datadog'),
  query: v.string(),
  /** That of the API, which differs by site. */
  url: v.optional(v.string()),
});

const answerSchema = v.object({
  error: v.nullish(v.string()),
  series: v.optional(v.array(v.object({ pointlist: v.array(v.tuple([v.number(), v.nullable(v.number())])) }))),
});

/** The mean of the window's points. An interval without data has null for its point. */
function meanIn(answer: unknown): number | undefined {
  if (!v.is(answerSchema, answer)) throw new QueryError("the answer is not one of Datadog's");
  const { error, series = [] } = answer;
  if (error) throw new QueryError(`Datadog refused the query: ${error}`);
  if (series.length > 1) throw new QueryError(`Datadog gave ${series.length} series; aggregate them to one`, true);
  const points = series.flatMap(({ pointlist }) => pointlist.flatMap(([, value]) => value ?? []));
  return points.length > 0 ? sum(points) / points.length : undefined;
}

export function datadogEndpoint({
  query,
  url = 'https://api.datadoghq.com',
}: v.InferInput<typeof datadogSchema>): Endpoint {
  return {
    url: `${url.replace(/\/+$/, '')}/api/v1/query`,
    query: { from: '{{from}}', to: '{{to}}', query },
    headers: { 'DD-API-KEY': '{{secret.datadog-api-key}}', 'DD-APPLICATION-KEY': '{{secret.datadog-application-key}}' },
    valueIn: meanIn,
  };
}
