import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** Stands between the service and a real server, to cut or freeze what passes. */
export class Proxy {
  url = '';
  /** How many connections it has passed on. */
  connections = 0;
  private state: 'open' | 'frozen' | 'refusing' = 'open';
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true }, (client) => this.join(client));

  private constructor(private readonly target: URL) {}

  static async to(url: string) {
    const proxy = new Proxy(new URL(url));
    await once(proxy.server.listen(0, '127.0.0.1'), 'listening');
    const { port } = proxy.server.address() as AddressInfo;
    proxy.url = Object.assign(new URL(url), { port: String(port) }).href;
    return proxy;
  }

  cut() {
    for (const socket of this.sockets) socket.destroy();
  }

  /** Nothing passes, and nothing is closed. */
  freeze() {
    this.state = 'frozen';
    for (const socket of this.sockets) socket.pause();
  }

  refuse() {
    this.state = 'refusing';
    this.cut();
  }

  open() {
    this.state = 'open';
    for (const socket of this.sockets) socket.resume();
  }

  close() {
    this.server.close();
    this.cut();
  }

  private join(client: Socket) {
    if (this.state === 'refusing') return void client.resetAndDestroy();
    this.connections++;
    const server = connect({ port: Number(this.target.port), host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [client, server],
      [server, client],
    ] as const) {
      this.sockets.add(from);
      from.on('data', (chunk) => to.write(chunk));
      from.on('error', () => undefined);
      from.on('close', () => {
        this.sockets.delete(from);
        to.end();
      });
      if (this.state === 'frozen') from.pause();
    }
  }
}
