import { Injectable } from '@nestjs/common';
import { HOUR, SECOND } from '../../common/duration';
import { Shared } from '../concurrency/shared';
import { atMost } from '../concurrency/time';
import { Chore } from '../database/chore';
import { columnsOf } from '../database/columns';
import { Database } from '../database/database';
import { Observer, STATISTICS } from './observer';

const KEPT_FOR = '30 days';

/** Adds what the observer has counted to the time series in PostgreSQL, every few seconds. */
@Injectable()
export class Statistics extends Chore {
  private readonly saved = new Map<string, number>();
  private readonly saving = new Shared(() => this.saveChanges());
  private prunedAt = 0;

  constructor(
    database: Database,
    private readonly observer: Observer,
  ) {
    super('Saving statistics', 2 * SECOND, database);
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
    const changes = [...this.observer.queues]
      .flatMap(([queue, { counts }]) =>
        STATISTICS.map((name) => {
          const key = `${name} ${queue}`;
          return {
            queue,
            name,
            key,
            total: counts[name],
            count: counts[name] - (this.saved.get(key) ?? 0),
          };
        }),
      )
      .filter(({ count }) => count > 0);
    if (changes.length === 0) return;
    await this.database.query(
      `INSERT INTO dlc.queue_stats AS stats
       SELECT queue, date_trunc('minute', now()), name, count
       FROM unnest($1::text[], $2::text[], $3::bigint[]) AS change(queue, name, count) ORDER BY queue, name
       ON CONFLICT (queue, minute, name) DO UPDATE SET count = stats.count + excluded.count`,
      columnsOf(changes, 'queue', 'name', 'count'),
    );
    for (const { key, total } of changes) this.saved.set(key, total);
  }
}
