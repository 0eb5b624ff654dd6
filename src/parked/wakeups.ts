import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Database } from '../platform/database/database';
import { soonestClaimable } from './claim';

/** Another instance's changes are noticed by looking again this often. */
const POLL_INTERVAL = 100;

/**
 * Wakes this instance's readers of parked messages when their queue may have one for them. One
 * query looks for all the queues that have a reader waiting, so an idle queue makes none of its own.
 */
@Injectable()
export class ParkedWakeups {
  private readonly readers = new Map<string, Set<() => void>>();
  private isPolling = false;

  constructor(private readonly database: Database) {}

  announce(queue: string): void {
    for (const wake of [...(this.readers.get(queue) ?? [])]) wake();
  }

  /**
   * Resolves when the queue is announced, when it has a message to claim, or when `over` fires.
   * Call it before you query and await it afterwards, so that no announcement in between is missed.
   */
  next(queue: string, over?: AbortSignal): Promise<void> {
    if (over?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const readers = this.readers.get(queue) ?? new Set();
      const wake = (): void => {
        over?.removeEventListener('abort', wake);
        readers.delete(wake);
        if (readers.size === 0) this.readers.delete(queue);
        resolve();
      };
      this.readers.set(queue, readers.add(wake));
      over?.addEventListener('abort', wake);
      if (!this.isPolling) void this.pollWhileWanted();
    });
  }

  private async pollWhileWanted(): Promise<void> {
    this.isPolling = true;
    for (let rest = POLL_INTERVAL; ; rest = await this.poll()) {
      await sleep(rest, undefined, { ref: false });
      if (this.readers.size === 0) break;
    }
    this.isPolling = false;
  }

  /** Gives the time until the next look. */
  private async poll(): Promise<number> {
    const queues = [...this.readers.keys()];
    // If PostgreSQL is out, every reader is woken, to meet the error and handle it in its own way.
    const soon = await soonestClaimable(this.database, queues, POLL_INTERVAL).catch(() =>
      queues.map((queue) => ({ queue, wait: 0 })),
    );
    let rest = POLL_INTERVAL;
    for (const { queue, wait } of soon) {
      if (wait > 0) rest = Math.min(rest, Math.ceil(wait));
      else this.announce(queue);
    }
    return rest;
  }
}
