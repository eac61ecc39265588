/**
 * A Service has an Upstream for each port, or several, and each needs its own for every version. An origin says which:
 * it is the `of` of a backend, spelled `port/namespace/name`, or `port` where a route names the Service itself.
 */
import type { Addressing } from '../../model/record.ts';

export interface Origin {
  port: number;
  /** `namespace/name`. */
  upstream?: string;
}

export function originText({ port, upstream }: Origin): string {
  return upstream === undefined ? String(port) : `${port}/${upstream}`;
}

export function parseOrigin(text: string): Origin {
  const [port, ...upstream] = text.split('/');
  return { port: Number(port), upstream: upstream.length > 0 ? upstream.join('/') : undefined };
}

export function originsIn({ backends }: Pick<Addressing, 'backends'>): Origin[] {
  return [...new Set(backends.flatMap(({ of }) => of ?? []))].map(parseOrigin);
}
