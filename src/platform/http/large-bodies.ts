import { once } from 'node:events';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { Semaphore } from '../concurrency/semaphore';
import { STEP_BYTES, TransferBudget } from './transfer-budget';

const MAX_BYTES_RECEIVED = 64 * 1024 * 1024;
/** A body of this size is in memory several times over by the time that it is published. */
const LARGE = 1024 * 1024;
const HANDLED_AT_A_TIME = 3;

/**
 * Requests are read side by side while there is room, and otherwise wait in their senders' sockets.
 * A large one takes its turn to be handled only once all of it is here, so a slow sender holds none.
 */
export class LargeBodies {
  private readonly budget = new TransferBudget(MAX_BYTES_RECEIVED);
  private readonly turns = new Semaphore(HANDLED_AT_A_TIME);

  inTurn(body: Readable, headers: IncomingHttpHeaders, response: ServerResponse): Readable {
    const isSmall =
      !headers['transfer-encoding'] && Number(headers['content-length'] ?? 0) <= STEP_BYTES;
    return isSmall ? body : Readable.from(this.read(body, response), { objectMode: false });
  }

  private async *read(body: Readable, response: ServerResponse): AsyncGenerator<Buffer> {
    if (response.closed) return;
    const transfer = this.budget.open(() => response.destroy());
    const answered = once(response, 'close')
      .catch(() => undefined)
      .then(() => this.budget.close(transfer));

    let bytes = 0;
    for await (const chunk of body as AsyncIterable<Buffer>) {
      yield chunk;
      bytes += chunk.length;
      // The first step is free, so that a small request never waits.
      if (bytes <= STEP_BYTES + transfer.bytes) continue;
      if (!(await this.budget.reserve(transfer, STEP_BYTES)))
        throw new Error('The client has gone');
      transfer.waitsForClientSince = Date.now();
    }
    transfer.waitsForClientSince = undefined;
    if (bytes > LARGE) void answered.then(await this.turns.acquire());
  }
}
