import { Readable, type Writable } from 'node:stream';
import { StreamableFile } from '@nestjs/common';
import { Semaphore } from '../concurrency/semaphore';
import { STEP_BYTES, TransferBudget, type Transfer } from './transfer-budget';

const MAX_BYTES_UNSENT = 32 * 1024 * 1024;
/** A part is in memory several times over while it is being loaded. */
const LOADED_AT_A_TIME = 2;

/** Gives the next part of a file, or nothing at its end. */
type LoadPart = () => Promise<Buffer | undefined>;

/** Sends files in bounded memory, however many clients ask for one and then stop reading. */
export class Downloads {
  private readonly budget = new TransferBudget(MAX_BYTES_UNSENT);
  private readonly turns = new Semaphore(LOADED_AT_A_TIME);

  /** Never under a message's own content type, or a browser would run a body that is HTML. */
  whole(load: () => Promise<Buffer>, filename: string): Promise<StreamableFile> {
    return this.start(load, undefined, filename, 'application/octet-stream');
  }

  inParts(loadNext: LoadPart, filename: string, type: string): Promise<StreamableFile> {
    return this.start(loadNext, loadNext, filename, type);
  }

  /** The first part is loaded before the answer begins, so that a failure there still has a status. */
  private async start(
    loadFirst: LoadPart,
    loadNext: LoadPart | undefined,
    filename: string,
    type: string,
  ): Promise<StreamableFile> {
    const transfer = this.budget.open(() =>
      stream.destroy(new Error('The client stopped reading')),
    );
    const first = await this.load(transfer, loadFirst).catch((error: unknown) => {
      this.budget.close(transfer);
      throw error;
    });
    const stream = Readable.from(this.steps(transfer, first, loadNext), { objectMode: false })
      .on('error', () => undefined)
      .on('close', () => this.budget.close(transfer));
    const file = new StreamableFile(stream, {
      type,
      disposition: `attachment; filename="${filename}"`,
      length: loadNext ? undefined : first?.length,
    });
    // Nest would end the response as usual, and half a file would pass for a whole one.
    return file.setErrorHandler(
      (_error, response) => void (response as unknown as Writable).destroy(),
    );
  }

  private async *steps(
    transfer: Transfer,
    part: Buffer | undefined,
    loadNext: LoadPart | undefined,
  ): AsyncGenerator<Buffer> {
    while (part) {
      for (let start = 0; start < part.length; start += STEP_BYTES) {
        transfer.waitsForClientSince = Date.now();
        // A copy, as a view that waits in the socket would keep the whole part in memory.
        yield Buffer.from(part.subarray(start, start + STEP_BYTES));
      }
      part = undefined;
      transfer.waitsForClientSince = undefined;
      this.budget.resize(transfer, 0);
      if (loadNext) part = await this.load(transfer, loadNext);
    }
  }

  private async load(transfer: Transfer, loadPart: LoadPart): Promise<Buffer | undefined> {
    const endTurn = await this.turns.acquire();
    try {
      if (!(await this.budget.reserve(transfer, STEP_BYTES)))
        throw new Error('The client has gone');
      const part = await loadPart();
      this.budget.resize(transfer, part?.length ?? 0);
      transfer.waitsForClientSince = Date.now();
      return part;
    } finally {
      endTurn();
    }
  }
}
