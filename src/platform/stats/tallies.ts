import { Injectable } from '@nestjs/common';
import { HOUR, SECOND } from '../../common/duration';
import { Shared } from '../concurrency/shared';
import { atMost } from '../concurrency/time';
import { Chore } from '../database/chore';
import { columnsOf } from '../database/columns';
import { Database } from '../database/database';

/** Kept as a time series. */
export const STATISTICS = [
  'sent',
  'received',
  'acked',
  'retried',
  'deadLettered',
  'dropped',
  'repeats',
  'bytes',
] as const;
export type Statistic = (typeof STATISTICS)[number];

/** `gaveUp` is counted where it is decided; `deadLettered` where it is collected, whoever decided. */
export type Tally = Record<Statistic | 'held' | 'gaveUp', number>;

const KEPT_FOR = '30 days';

export function emptyTally(): Tally {
  return Object.fromEntries([...STATISTICS, 'held', 'gaveUp'].map((name) => [name, 0])) as Tally;
}

/** What an AMQP client publishes can only be counted when it is first seen. */
export function countSent(tally: Tally, body: Buffer): void {
  tally.sent++;
  tally.bytes += body.length;
}

/** Counts what happens on each queue in memory, and adds it to PostgreSQL every few seconds. */
@Injectable()
export class Tallies extends Chore {
  private readonly byQueue = new Map<string, { now: Tally; saved: Tally }>();
  private readonly saving = new Shared(() => this.saveChanges());
  private prunedAt = 0;

  constructor(database: Database) {
    super('Saving statistics', 2 * SECOND, database);
  }

  /** Since this instance started. Add to it directly. */
  of(queue: string): Tally {
    const entry = this.byQueue.get(queue) ?? { now: emptyTally(), saved: emptyTally() };
    this.byQueue.set(queue, entry);
    return entry.now;
  }

  /** Resolves when all that is counted so far is saved. A save under way may have begun too early. */
  async save(): Promise<void> {
    await this.saving.get();
    await this.saving.get();
  }

  async beforeApplicationShutdown(): Promise<void> {
    await atMost(SECOND / 2, this.save());
  }

  protected async step(): Promise<boolean> {
    await this.saving.get();
    if (Date.now() - this.prunedAt < HOUR) return false;
    this.prunedAt = Date.now();
    await this.database.query('DELETE FROM dlc.queue_stats WHERE minute < now() - $1::interval', [
      KEPT_FOR,
    ]);
    return false;
  }

  private async saveChanges(): Promise<void> {
    const changes = [...this.byQueue]
      .flatMap(([queue, { now, saved }]) =>
        STATISTICS.map((name) => ({ queue, name, saved, count: now[name] - saved[name] })),
      )
      .filter(({ count }) => count > 0);
    if (changes.length === 0) return;
    await this.database.query(
      `INSERT INTO dlc.queue_stats AS stats
       SELECT queue, date_trunc('minute', now()), name, count
       FROM unnest($1::text[], $2::text[], $3::bigint[]) AS change(queue, name, count) ORDER BY queue, name
       ON CONFLICT (queue, minute, name) DO UPDATE SET count = stats.count + excluded.count`,
      columnsOf(
        changes,
        ({ queue }) => queue,
        ({ name }) => name,
        ({ count }) => count,
      ),
    );
    for (const { saved, name, count } of changes) saved[name] += count;
  }
}
