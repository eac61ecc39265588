/** Latencies as proxies count them. Within a bucket they are taken to be evenly spread, as Prometheus does. */

/** How many requests took at most `bound` seconds, by rising bound. The last is Infinity. */
export type Histogram = { bound: number; count: number }[];

const START = { bound: 0, count: 0 };

export function requestsOf(histogram: Histogram): number {
  return histogram.find(({ bound }) => bound === Infinity)?.count ?? 0;
}

/**
 * In seconds; NaN without requests. It is `histogram_quantile`, except beyond the last bucket: that gives the last bound,
 * under which any slowness would pass, and this gives Infinity.
 */
export function quantileOf(histogram: Histogram, quantile: number): number {
  const rank = quantile * requestsOf(histogram);
  const index = histogram.findIndex(({ count }) => count >= rank);
  const [below = START, above] = [histogram[index - 1], histogram[index]];
  if (!(rank > 0) || !above) return NaN;
  return below.bound + ((above.bound - below.bound) * (rank - below.count)) / (above.count - below.count);
}

/** Any request beyond the last bucket counts as slower. */
export function slowerThan(histogram: Histogram, seconds: number): number {
  const index = histogram.findIndex(({ bound }) => bound >= seconds);
  const [below = START, above = below] = [histogram[index - 1], histogram[index]];
  const within = above.bound > below.bound ? (seconds - below.bound) / (above.bound - below.bound) : 0;
  return requestsOf(histogram) - below.count - (above.count - below.count) * (within || 0);
}
