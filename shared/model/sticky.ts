/** The cookie that keeps a client on one version. */
import type { Match, Sticky } from './split.ts';

/** The Set-Cookie value that keeps a client on `version`. Every legal version is a legal cookie value. */
export function stickyCookie({ cookie, ttlSeconds }: Sticky, version: string): string {
  return `${cookie}=${version}; Path=/; HttpOnly${ttlSeconds === undefined ? '' : `; Max-Age=${ttlSeconds}`}`;
}

export function stickyMatch({ cookie }: Sticky, version: string): Match {
  return { cookies: [{ name: cookie, value: version }] };
}
