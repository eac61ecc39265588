/** Host names with a leading wildcard, and how routes that share a host find each other. */
import type { Links } from './links.ts';

export const ANY_HOST = '*';

function isWildcard(host: string): boolean {
  return host.startsWith(ANY_HOST);
}

export function coversHost(pattern: string, host: string): boolean {
  return pattern === host || (isWildcard(pattern) && host.endsWith(pattern.slice(1)));
}

export function shareHosts(some: string[], others: string[]): boolean {
  return some.some((one) => others.some((other) => coversHost(one, other) || coversHost(other, one)));
}

export function coversHosts(patterns: string[], hosts: string[]): boolean {
  return hosts.every((host) => patterns.some((pattern) => coversHost(pattern, host)));
}

/** For a route with these hosts on each of these gateways. Only one with a wildcard looks at all of a gateway's routes. */
export function hostLinks(gateways: string[], hosts: string[]): Required<Pick<Links, 'keys' | 'neighbours'>> {
  const keysOf = (names: string[]): string[] =>
    gateways.flatMap((gateway) => names.map((name) => `hosts:${gateway}/${name}`));
  return hosts.some(isWildcard)
    ? { keys: keysOf(['', ANY_HOST]), neighbours: keysOf(['']) }
    : { keys: keysOf(['', ...hosts]), neighbours: keysOf([ANY_HOST, ...hosts]) };
}
