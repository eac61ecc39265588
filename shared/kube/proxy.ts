import type { Agent } from 'node:http';
import type { AgentOptions } from 'node:https';
import { BlockList, isIP } from 'node:net';
import { InputError } from '../errors.ts';

/** The proxy that kubectl would take from the environment. Loopback is never proxied. */
export function proxyFromEnvironment(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const secure = server.protocol === 'https:';
  const proxy = secure ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  if (!proxy) return undefined;
  const host = bareHost(server);
  const port = server.port || (secure ? '443' : '80');
  const exceptions = ['127.0.0.0/8', '::1', ...(env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',')];
  if (host === 'localhost' || exceptions.some((rule) => exempts(rule.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** A URL's host, without the brackets of an IPv6 address. */
export function bareHost(url: URL): string {
  return url.hostname.replace(/^\[|]$/g, '');
}

export async function proxyAgent(proxy: string, secure: boolean, options: AgentOptions): Promise<Agent> {
  const scheme = URL.canParse(proxy) ? new URL(proxy).protocol : '';
  if (scheme === 'socks5:' || scheme === 'socks5h:') {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // kubectl has the proxy resolve names under either spelling.
    return new SocksProxyAgent(proxy.replace(/^socks5:/i, 'socks5h:'), options);
  }
  // The URL is left out of the message because it may hold a password.
  if (scheme !== 'http:' && scheme !== 'https:') throw new InputError('the proxy must be an http, https or socks5 URL');
  const { HttpProxyAgent, HttpsProxyAgent } = await import('hpagent');
  return secure ? new HttpsProxyAgent({ ...options, proxy }) : new HttpProxyAgent({ ...options, proxy });
}

function exempts(rule: string, host: string, port: string): boolean {
  if (rule === '*') return true;
  if (rule.includes('/')) return inRange(rule, host);
  const withPort = isIP(rule) ? null : /^\[?(.*?)]?:(\d+)$/.exec(rule);
  if (withPort && withPort[2] !== port) return false;
  const name = (withPort?.[1] ?? rule).replace(/^\*\./, '.');
  if (name === '') return false;
  if (isIP(host)) return name === host;
  return name.startsWith('.') ? host.endsWith(name) : host === name || host.endsWith(`.${name}`);
}

function inRange(cidr: string, host: string): boolean {
  const [network = '', bits = ''] = cidr.split('/');
  const version = isIP(host);
  if (!version || isIP(network) !== version || !/^\d+$/.test(bits) || Number(bits) > (version === 4 ? 32 : 128)) {
    return false;
  }
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const range = new BlockList();
  range.addSubnet(network, Number(bits), family);
  return range.check(host, family);
}
