import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Post } from '../verdict/evidence';
import type { Planned } from './mix';

/** The HTTP target. It refuses each message as its body asks, and keeps a record of every request. */
export class Target {
  readonly posts: Post[] = [];
  private readonly tries = new Map<string, number>();
  private readonly server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    let body = '';
    request.setEncoding('utf8').on('data', (text: string) => (body += text));
    request.on('end', () => {
      response.writeHead(this.answer(String(request.headers['idempotency-key']), body)).end();
    });
  });

  /** Gives its URL. */
  async listen() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/`;
  }

  private answer(id: string, body: string) {
    const { refusals } = JSON.parse(body) as Pick<Planned, 'refusals'>;
    const tries = this.tries.get(id) ?? 0;
    this.tries.set(id, tries + 1);
    const refusal = refusals?.[tries];
    this.posts.push({ id, at: Date.now(), wasTaken: refusal === undefined });
    return refusal ?? 200;
  }
}
