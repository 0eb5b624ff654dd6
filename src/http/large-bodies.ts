import { once } from 'node:events';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';

const LARGE = 1024 * 1024;
/** Each is in memory several times over by the time that it is published. */
const AT_A_TIME = 3;

/** Large requests take turns. The others wait in their senders' sockets, and not in our memory. */
export class LargeBodies {
  private readonly unanswered = new Set<Promise<unknown>>();

  inTurn(body: Readable, headers: IncomingHttpHeaders, response: ServerResponse): Readable {
    const mayBeLarge = headers['transfer-encoding'] ?? Number(headers['content-length']) > LARGE;
    if (!mayBeLarge) return body;
    const answered = once(response, 'close').catch(() => undefined);
    return Readable.from(this.read(body, answered), { objectMode: false });
  }

  private async *read(body: Readable, answered: Promise<unknown>): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of body as AsyncIterable<Buffer>) {
      yield chunk;
      if (bytes <= LARGE && (bytes += chunk.length) > LARGE) await this.takeTurn(answered);
    }
  }

  private async takeTurn(answered: Promise<unknown>): Promise<void> {
    while (this.unanswered.size >= AT_A_TIME) await Promise.race(this.unanswered);
    const turn: Promise<unknown> = answered.then(() => this.unanswered.delete(turn));
    this.unanswered.add(turn);
  }
}
