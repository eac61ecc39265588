/** The cookie that keeps a client on one version. */
import type { Match, Sticky } from './split.ts';

export const SAME_SITE_VALUES = ['Strict', 'Lax', 'None'] as const;

/** The Set-Cookie value that keeps a client on `version`. Every legal version is a legal cookie value. */
export function stickyCookie({ cookie, ttlSeconds, domain, secure, sameSite }: Sticky, version: string): string {
  return [
    `${cookie}=${version}; Path=/; HttpOnly`,
    ttlSeconds !== undefined && `Max-Age=${ttlSeconds}`,
    domain && `Domain=${domain}`,
    secure && 'Secure',
    sameSite && `SameSite=${sameSite}`,
  ]
    .filter(Boolean)
    .join('; ');
}

export function stickyMatch({ cookie }: Sticky, version: string): Match {
  return { cookies: [{ name: cookie, value: version }] };
}
