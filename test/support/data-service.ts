import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface Received {
  at: number;
  method: string;
  path: string;
  key: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** The client's port, which tells one connection from another. */
  connection: number;
  status?: number;
}

/** A status; or nothing, if the rule answers by itself or never. */
type Rule = (request: Received, response: ServerResponse) => number | undefined;

/** An HTTP target that answers by a rule, and remembers what it was asked. */
export class DataService {
  requests: Received[] = [];
  rule: Rule = () => 200;
  private port = 0;
  private readonly server = createServer((request, response) => {
    buffer(request).then(
      (body) => {
        const { headers, method = '', url: path = '', socket } = request;
        const key = String(headers['idempotency-key']);
        const received: Received = {
          at: Date.now(),
          method,
          path,
          key,
          headers,
          body,
          connection: socket.remotePort!,
        };
        this.requests.push(received);
        received.status = this.rule(received, response);
        if (received.status) response.writeHead(received.status).end();
      },
      () => undefined,
    );
  });

  static async start(port = 0) {
    const service = new DataService();
    service.port = port;
    await service.listen();
    return service;
  }

  get url() {
    return `http://127.0.0.1:${this.port}/sales`;
  }

  /** The config of a queue that posts here. */
  queue(http: object = {}, settings: object = {}) {
    return { target: { http: { url: this.url, ...http } }, ...settings };
  }

  /** The key of every request that was answered 200, sorted. */
  get delivered() {
    return this.requests
      .filter(({ status }) => status === 200)
      .map(({ key }) => key)
      .sort();
  }

  requestsFor(key: string) {
    return this.requests.filter((request) => request.key === key);
  }

  reset() {
    this.requests = [];
    this.rule = () => 200;
  }

  async listen() {
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
  }

  async close() {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }
}
