/** The cookie that keeps a client on one version. */
import type { Match, Sticky } from './split.ts';

export const SAME_SITE_VALUES = ['Strict', 'Lax', 'None'] as const;

/** The Set-Cookie value that keeps a client on `version`. Every legal version is a legal cookie value. */
export function stickyCookie({ cookie, ttlSeconds, domain, secure, sameSite }: Sticky, version: string): string {
  const age = ttlSeconds !== undefined && `Max-Age=${ttlSeconds}`;
  const attributes = [age, domain && `Domain=${domain}`, secure && 'Secure', sameSite && `SameSite=${sameSite}`];
  return [`${cookie}=${version}; Path=/; HttpOnly`, ...attributes].filter(Boolean).join('; ');
}

export function stickyMatch({ cookie }: Sticky, version: string): Match {
  return { cookies: [{ name: cookie, value: version }] };
}
