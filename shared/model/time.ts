export function isoTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}

/** A stored time may come from a clock that runs fast. One in the future counts as now, so that no wait grows by it. */
export function notAfter<Time extends string | undefined>(time: Time, now: number): Time | string {
  return time !== undefined && Date.parse(time) > now ? isoTime(now) : time;
}

export function earliest(times: (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}
