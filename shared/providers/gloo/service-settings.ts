/** What Gloo concludes from a Service that a route names directly, and so what its versions' Upstreams must say. */

import type { Service } from '../../model/services.ts';
import type { Upstream } from './shapes.ts';

/** Holds any of an Upstream's fields, merged by rules that we do not reproduce. */
export const CONFIG_ANNOTATION = 'gloo.solo.io/upstream_config';
const HTTP2_PROTOCOLS = ['grpc', 'http2', 'h2c', 'kubernetes.io/h2c'];

function usesHttp2({ metadata, spec }: Service, port: number): boolean {
  const stated = metadata.annotations?.['gloo.solo.io/h2_service'];
  if (stated === 'true' || stated === 'false') return stated === 'true';
  const { name = '', appProtocol = '' } = spec?.ports?.find((one) => one.port === port) ?? {};
  return /^(?:grpc|h2|http2)/.test(name) || HTTP2_PROTOCOLS.includes(appProtocol);
}

/** Each annotation is `VALUE` for every port, or `PORT:VALUE`. */
function tlsOf({ metadata }: Service, port: number): object | undefined {
  const [secret, tlsCert, tlsKey, rootCa] = ['secret', 'tlsCert', 'tlsKey', 'rootCa'].map((key) => {
    const text = metadata.annotations?.[`gloo.solo.io/sslService.${key}`] ?? '';
    const [, only, value = text] = /^(\d+):([^:]*)$/.exec(text) ?? [];
    return (only === undefined || Number(only) === port) && value ? value : undefined;
  });
  if (secret) return { secretRef: { name: secret, namespace: metadata.namespace } };
  return tlsCert || tlsKey || rootCa ? { sslFiles: { tlsCert, tlsKey, rootCa } } : undefined;
}

export function settingsOfService(service: Service, port: number): Upstream['spec'] {
  const sslConfig = tlsOf(service, port);
  return { ...(usesHttp2(service, port) && { useHttp2: true }), ...(sslConfig && { sslConfig }) };
}
