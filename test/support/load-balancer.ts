import { once } from 'node:events';
import { createServer, request, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

/** Answers in the instances' place, and returns true if it has. */
export type Fault = (request: IncomingMessage, response: ServerResponse) => boolean;

/** Passes the requests for each address to the instances in turn. */
export class LoadBalancer {
  url = '';
  fault: Fault | undefined;
  /** Counted for each address, or a page that polls two might always get each from one instance. */
  private readonly turns = new Map<string, number>();
  private readonly server = createServer((asked, response) => this.pass(asked, response));

  private constructor(private readonly instances: { url: string }[]) {}

  static async before(instances: { url: string }[]) {
    const balancer = new LoadBalancer(instances);
    await once(balancer.server.listen(0, '127.0.0.1'), 'listening');
    balancer.url = `http://127.0.0.1:${(balancer.server.address() as AddressInfo).port}`;
    return balancer;
  }

  /** How often this address has been passed on. */
  passed(path: string) {
    return this.turns.get(path) ?? 0;
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }

  private pass(asked: IncomingMessage, response: ServerResponse) {
    if (this.fault?.(asked, response)) return;
    const { url: path = '/', method, headers } = asked;
    const turn = this.passed(path);
    this.turns.set(path, turn + 1);
    const { url } = this.instances[turn % this.instances.length]!;
    const passed = request(url, { path, method, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    passed.on('error', () => response.destroy());
    asked.pipe(passed);
  }
}
