import { randomUUID } from 'node:crypto';
import type { QueuePlan } from '../../catalogue/queue-plan';
import { SECOND } from '../../common/duration';
import type { Message } from '../../message/message';
import type { Lease } from '../../parked/claim';
import { lockGroups } from '../../parked/groups';
import { MAX_BYTES_TAKEN, type Parked } from '../../parked/rows';
import { finishSending, keepSending, startSending, type SentIds } from '../../parked/sweep';
import type { ByteBudget } from '../../platform/concurrency/byte-budget';
import { Coalescer } from '../../platform/concurrency/coalescer';
import { pause, renewing } from '../../platform/concurrency/time';
import type { Database } from '../../platform/database/database';
import { Trouble } from '../../platform/logging/trouble';

const LEASE = 10 * SECOND;
const RENEW_EVERY = SECOND;
const SLOW_AFTER = 3 * SECOND;
const REST_AFTER_FAILURE = SECOND;
const FIRST_BATCH = 50;
export const LARGEST_BATCH = 1000;

export interface ParkedSenderParts {
  database: Database;
  budget: ByteBudget;
  /** The leases under which this instance is sending. */
  locks: Set<string>;
  stopping: AbortSignal;
  /** Resolves once the message is safe in its next place. Says whether its group is to wait. */
  send: (queue: QueuePlan, message: Message) => Promise<'gone' | 'blocking'>;
  onSent: (queue: string) => void;
}

/**
 * Sends one queue's due messages, or its dead ones, out of `dlc.parked`, a batch at a time. The rows
 * are leased for as long as a confirm is awaited, so nobody sends them again, and no connection is
 * held meanwhile. Batches double while all goes well, and after a failure one message is tried.
 */
export class ParkedSender {
  private readonly trouble: Trouble;
  private readonly batches = new Coalescer(
    (wanted: number[]) => this.leaseAndSend(wanted).then(() => wanted),
    { size: Infinity, concurrency: 1 },
  );
  private readonly underWay = new Set<Promise<unknown>>();
  private size = FIRST_BATCH;
  private restsUntil = 0;

  constructor(
    public queue: QueuePlan,
    private readonly work: 'due' | 'dead',
    private readonly parts: ParkedSenderParts,
  ) {
    this.trouble = new Trouble(`${queue.name} cannot move its ${work} messages on`);
  }

  get isBusy(): boolean {
    return this.underWay.size > 0 || this.isResting;
  }

  /** Sends a batch, which has room for `wanted` messages unless the last one failed. */
  async sendBatch(wanted = 0): Promise<void> {
    const batch = this.batches.add(wanted).catch((error: unknown) => this.backOff(error));
    this.underWay.add(batch);
    await batch;
    this.underWay.delete(batch);
    this.parts.onSent(this.queue.name);
  }

  async idle(): Promise<void> {
    await Promise.all(this.underWay);
  }

  /** The sweeper calls this when nothing is left to send, which ends any reported trouble. */
  retire(): void {
    this.trouble.clear();
  }

  private get isResting(): boolean {
    return performance.now() < this.restsUntil;
  }

  private backOff(error: unknown): void {
    this.trouble.report(error);
    this.size = 1;
    this.restsUntil = performance.now() + REST_AFTER_FAILURE;
  }

  private leaseAndSend(wanted: number[]): Promise<void> {
    const { database, budget, locks, stopping } = this.parts;
    return budget.run(MAX_BYTES_TAKEN, async () => {
      if (stopping.aborted || this.isResting) return;
      const asked = this.trouble.current ? 0 : wanted.reduce((sum, count) => sum + count, 0);
      const max = Math.min(Math.max(this.size, asked), LARGEST_BATCH);
      const lease = { queue: this.queue.name, lock: randomUUID(), milliseconds: LEASE };
      const rows = await startSending(database, lease, this.work, max);
      if (rows.length === max) this.size = 2 * max;
      if (rows.length === 0) return;
      locks.add(lease.lock);
      await this.send(lease, rows).finally(() => locks.delete(lease.lock));
    });
  }

  private async send(lease: Lease, rows: Parked[]): Promise<void> {
    const { queue, parts } = this;
    const leased = rows.map(({ id }) => id);
    const ids: SentIds = { gone: [], blocking: [], failed: [] };
    const answered = Promise.all(
      rows.map(async ({ id, message }) => {
        try {
          ids[await parts.send(queue, message)].push(id);
        } catch (error) {
          if (ids.failed.push(id) === 1) this.backOff(error);
        }
      }),
    );
    await renewing(answered, RENEW_EVERY, (waited) => {
      if (waited === SLOW_AFTER) this.trouble.report(new Error('they are not confirmed yet'));
      return keepSending(parts.database, lease, leased, this.trouble.current);
    });

    const problem = this.trouble.current;
    // Unless the outcome is recorded the rows are sent again, so keep trying while PostgreSQL is out.
    for (;;) {
      try {
        await parts.database.transaction(async (sql) => {
          if (queue.settings.fifo) await lockGroups(sql, queue.name);
          await finishSending(sql, lease, ids, problem);
        });
        return;
      } catch (error) {
        if (parts.stopping.aborted) throw error;
        this.trouble.report(error);
        await pause(RENEW_EVERY / 2, parts.stopping);
      }
    }
  }
}
