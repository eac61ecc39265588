import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo } from 'node:net';
import { InputError, messageOf } from '../../shared/errors.ts';

const HANDSHAKE_TIMEOUT_MS = 5_000;

const TIMEOUTS = {
  headersTimeout: 5_000,
  /** For headers and body together. The API server has given up on us by then. */
  requestTimeout: 10_000,
  connectionsCheckingInterval: 1_000,
  /** Longer than the 90 s for which the API server keeps an idle connection, so that we never close one as it reuses it. */
  keepAliveTimeout: 120_000,
} satisfies http.ServerOptions;

export interface Endpoint {
  /** Absent: every address, IPv4 and IPv6. */
  host?: string;
  port: number;
}

/** An HTTP server that can stop without failing a request. */
export class Listener<Server extends http.Server = http.Server> {
  protected readonly server: Server;
  #draining = false;

  protected constructor(server: Server, handler: http.RequestListener) {
    this.server = server;
    server.on('request', (request, response) => {
      if (this.#draining) response.setHeader('connection', 'close');
      handler(request, response);
    });
  }

  static plain(handler: http.RequestListener): Listener {
    return new Listener(http.createServer(TIMEOUTS), handler);
  }

  /** Resolves with the port, which the system chooses if it was 0. `flag` is the option that a failure should name. */
  async listen({ host, port }: Endpoint, flag: string): Promise<number> {
    try {
      await once(this.server.listen({ host, port }), 'listening');
    } catch (error) {
      throw new InputError(`cannot listen on port ${port}: ${messageOf(error)}. Check --host and ${flag}.`);
    }
    return (this.server.address() as AddressInfo).port;
  }

  /** Goes on serving, but asks each client to hang up after its answer, so that it moves to another replica. */
  drain(): void {
    this.#draining = true;
  }

  /** Takes no more connections, and resolves once the requests under way are answered or out of time. */
  async close(): Promise<void> {
    this.drain();
    const sweep = setInterval(() => this.server.closeIdleConnections(), 50);
    const deadline = setTimeout(() => this.server.closeAllConnections(), TIMEOUTS.requestTimeout);
    await new Promise((resolve) => this.server.close(resolve));
    clearInterval(sweep);
    clearTimeout(deadline);
  }
}

/** Handshakes fail until it has been given a certificate. */
export class TlsListener extends Listener<https.Server> {
  constructor(handler: http.RequestListener) {
    super(https.createServer({ ...TIMEOUTS, handshakeTimeout: HANDSHAKE_TIMEOUT_MS }), handler);
  }

  /** New connections get this certificate; open ones carry on. */
  useCertificate({ cert, key }: { cert: string; key: string }): void {
    this.server.setSecureContext({ cert, key, minVersion: 'TLSv1.2' });
  }
}
