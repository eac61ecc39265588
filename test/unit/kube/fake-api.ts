import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { connect } from '../../../shared/kube/client.ts';
import http from 'node:http';
import https from 'node:https';

export const eventually = (check) => vi.waitFor(check, { timeout: 15_000, interval: 10 });

/** Writes files into a folder that goes when the test ends. Objects are written as JSON. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'trafficsplit-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const bytes = typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content);
    writeFileSync(join(folder, name), bytes, { mode: 0o700 });
  }
  return folder;
}

export function kubeconfigFor(cluster, user = {}) {
  return {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'tester' } }],
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'tester', user }],
  };
}

export async function clientWith(options) {
  const client = await connect({ userAgent: 'test', fieldManager: 'test', env: {}, ...options });
  onTestFinished(() => client.close());
  return client;
}

/** Starts a loop that takes a signal, and returns what stops it. It also stops when the test ends. */
export function background(loop) {
  const controller = new AbortController();
  const done = loop(controller.signal);
  const stop = () => {
    controller.abort();
    return done;
  };
  onTestFinished(stop);
  return stop;
}

export function reply(response, status, body, headers = {}) {
  response.writeHead(status, headers).end(JSON.stringify(body ?? { code: status, message: `refused with ${status}` }));
  return true;
}

/**
 * Enough of an API server for a client to be wrong about: versions, conflicts, pages and watches.
 * `intercept` sees each request first, and takes it over by returning true.
 */
export class FakeApi {
  requests = [];
  connections = 0;
  intercept = undefined;
  /** While true, open watches get no events. */
  lagging = false;
  #objects = new Map();
  #events = [];
  #watches = new Set();
  #version = 7;
  #server;
  #scheme;

  static async start(tls?) {
    const api = new FakeApi(tls);
    await api.listen();
    onTestFinished(() => api.stop());
    return api;
  }

  constructor(tls) {
    this.#scheme = tls ? 'https' : 'http';
    this.#server = tls ? https.createServer(tls) : http.createServer();
    this.#server.on('connection', () => this.connections++);
    this.#server.on('request', (request, response) => {
      let text = '';
      request.setEncoding('utf8').on('data', (piece) => (text += piece));
      request.on('end', () => {
        const url = new URL(request.url, this.url);
        const { method, socket, headers, headersDistinct } = request;
        const call = {
          method,
          socket,
          headers,
          headersDistinct,
          path: url.pathname,
          query: Object.fromEntries(url.searchParams),
          body: text && JSON.parse(text),
        };
        this.requests.push(call);
        if (!this.intercept?.(call, response)) this.answer(call, response);
      });
    });
  }

  get url() {
    return `${this.#scheme}://127.0.0.1:${this.port}`;
  }

  get writes() {
    return this.requests.filter(({ method }) => method !== 'GET');
  }

  get openWatches() {
    return this.#watches.size;
  }

  async listen() {
    await new Promise((resolve) => this.#server.listen(this.port ?? 0, '127.0.0.1', resolve));
    this.port = this.#server.address().port;
  }

  stop() {
    return new Promise((resolve) => this.#server.close(resolve).closeAllConnections());
  }

  client({ cluster = {}, user = {}, files = {}, ...options } = {}) {
    const folder = folderWith({ ...files, config: kubeconfigFor({ server: this.url, ...cluster }, user) });
    return clientWith({ kubeconfig: join(folder, 'config'), ...options });
  }

  read(plural, name) {
    return structuredClone(this.#objects.get(`${plural}/${name}`));
  }

  put(plural, object) {
    const key = `${plural}/${object.metadata.name}`;
    const old = this.#objects.get(key);
    const resourceVersion = String(++this.#version);
    const stored = {
      ...object,
      metadata: { ...object.metadata, uid: old?.metadata.uid ?? `uid-${resourceVersion}`, resourceVersion },
    };
    this.#objects.set(key, stored);
    this.#record(plural, old ? 'MODIFIED' : 'ADDED', stored);
    return stored;
  }

  remove(plural, name) {
    const object = this.read(plural, name);
    this.#objects.delete(`${plural}/${name}`);
    object.metadata.resourceVersion = String(++this.#version);
    this.#record(plural, 'DELETED', object);
  }

  catchUp() {
    this.lagging = false;
    for (const watch of this.#watches) {
      for (const { plural, ...event } of this.#events) {
        if (plural !== watch.plural || Number(event.object.metadata.resourceVersion) <= watch.version) continue;
        watch.response.write(`${JSON.stringify(event)}\n`);
      }
      watch.version = this.#version;
    }
  }

  /** Sends one raw event to every open watch. */
  emit(event) {
    for (const { response } of this.#watches) response.write(`${JSON.stringify(event)}\n`);
  }

  endWatches() {
    for (const { response } of this.#watches) response.end();
    this.#watches.clear();
  }

  answer({ method, path, query, body }, response) {
    const [plural, name] = path.replace(/^\/(api|apis\/[^/]+)\/[^/]+\/(namespaces\/[^/]+\/)?/, '').split('/');
    if (query.watch) return this.#watch(plural, query, response);
    if (method === 'GET' && !name) return reply(response, 200, this.#page(plural, query));
    const old = this.read(plural, name ?? body.metadata.name);
    if (method === 'POST') return old ? reply(response, 409) : reply(response, 201, this.put(plural, body));
    if (!old) return reply(response, 404);
    if (method === 'DELETE') this.remove(plural, name);
    if (method !== 'PUT') return reply(response, 200, old);
    if (body.metadata.resourceVersion !== old.metadata.resourceVersion) return reply(response, 409);
    return reply(response, 200, this.put(plural, body));
  }

  #page(plural, query) {
    const all = [...this.#objects].filter(([key]) => key.startsWith(`${plural}/`)).map(([, object]) => object);
    const from = Number(query.continue ?? 0);
    const to = from + Number(query.limit);
    const metadata = { resourceVersion: String(this.#version), continue: to < all.length ? String(to) : undefined };
    return { metadata, items: all.slice(from, to) };
  }

  #watch(plural, query, response) {
    const watch = { plural, response, version: Number(query.resourceVersion) };
    response.flushHeaders();
    response.on('close', () => this.#watches.delete(watch));
    this.#watches.add(watch);
    if (!this.lagging) this.catchUp();
  }

  #record(plural, type, object) {
    this.#events.push({ plural, type, object });
    if (!this.lagging) this.catchUp();
  }
}
