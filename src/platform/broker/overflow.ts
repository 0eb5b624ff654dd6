import type { Message as Raw } from 'amqplib';
import { SECOND } from '../../common/duration';
import { atMost } from '../concurrency/time';

/**
 * The messages that a channel has no room for, on their way back to their queue. None may arrive there
 * during a cancel: the queue could send it to the consumer that is ending, and count that as a delivery.
 */
export class Overflow {
  private readonly leaving = new Set<Promise<void>>();
  private suspension: Promise<unknown> = Promise.resolve();

  constructor(private readonly onOverflow: (raw: Raw) => Promise<void>) {}

  putBack(raw: Raw): Promise<void> {
    const leaving = this.suspension
      .then(() => this.onOverflow(raw))
      .finally(() => this.leaving.delete(leaving));
    this.leaving.add(leaving);
    return leaving;
  }

  idle(): Promise<unknown> {
    return atMost(5 * SECOND, Promise.allSettled(this.leaving));
  }

  /** The answer to the cancel can be behind messages that are not read until others have left. */
  suspendFor(cancel: () => Promise<unknown>): Promise<unknown> {
    const cancelling = this.idle().then(() => ({ answer: cancel() }));
    this.suspension = cancelling.then(({ answer }) => atMost(SECOND, answer));
    return cancelling.then(({ answer }) => answer);
  }
}
