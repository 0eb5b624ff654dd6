import { once } from 'node:events';
import { Injectable } from '@nestjs/common';
import { ParkedWakeups } from '../../parked/wakeups';
import { onTimeoutOrCancel } from '../../platform/concurrency/time';

/**
 * The long polls on FIFO queues. Only the first in a queue's line looks for messages, and the next
 * takes over when it leaves, so a thousand idle polls cost PostgreSQL no more than one.
 */
@Injectable()
export class WaitingLine {
  /** For each queue, resolves when all who are in line have left. */
  private readonly allLeft = new Map<string, Promise<unknown>>();

  constructor(private readonly wakeups: ParkedWakeups) {}

  /** Looks at once, and then in its turn, until it finds something, times out or is cancelled. */
  async wait<Item>(
    queue: string,
    look: () => Promise<Item[]>,
    milliseconds: number,
    cancelled: AbortSignal,
  ): Promise<Item[]> {
    if (milliseconds <= 0) return look();
    const leaving = new AbortController();
    const left = once(leaving.signal, 'abort');
    const limit = onTimeoutOrCancel(milliseconds, cancelled, () => leaving.abort());
    try {
      let change = this.wakeups.next(queue, leaving.signal);
      let found = await look();
      if (found.length > 0) return found;

      const turn = this.allLeft.get(queue);
      this.allLeft.set(
        queue,
        left.then(() => turn),
      );
      while (found.length === 0) {
        await Promise.race([left, Promise.all([turn, change])]);
        if (leaving.signal.aborted) break;
        change = this.wakeups.next(queue, leaving.signal);
        found = await look();
      }
      return found;
    } finally {
      limit.clear();
      leaving.abort();
    }
  }
}
