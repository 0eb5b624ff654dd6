import { Shared } from '../concurrency/shared';
import { SECOND } from '../config/duration';
import type { Sql } from '../database/database';
import type { Outcome } from '../delivery/batch';
import { sqlStateOf } from '../policy/classify';
import { inspectTable, type TableShape } from './table-shape';
import { OnceWriter, type Row } from './write-once';

const SHAPE_LIFE = 5 * SECOND;

/** A table that one queue's messages become rows of. Its owner may alter it at any time. */
export class Table {
  private readonly writer: OnceWriter;
  private readonly inspection: Shared<TableShape>;

  constructor(sql: Sql, queue: string, name: string, columns: string[]) {
    this.writer = new OnceWriter(sql, queue);
    this.inspection = new Shared(() => inspectTable(sql, name, columns), SHAPE_LIFE);
  }

  shape(): Promise<TableShape> {
    return this.inspection.get();
  }

  async write(rows: Row[]): Promise<Outcome[]> {
    const outcomes = await this.writer.write(await this.shape(), rows);
    if (!outcomes.some(sqlStateOf)) return outcomes;

    // A new NOT NULL column makes every row look bad, so look again before blaming any.
    this.inspection.expire();
    return this.shape().then(
      () => outcomes,
      (misfit: unknown) => outcomes.map((outcome) => outcome && (misfit as Error)),
    );
  }
}
