import { LRUCache } from 'lru-cache';
import type { DatabaseError } from 'pg';
import type { TargetSql } from '../../platform/database/database';
import { mayBeOneRow } from './diagnosis';
import { insertUnreceipted } from './insert-statements';
import { filledOf, type Row } from './row';
import type { TableShape } from './table-shape';

const UNIQUE_VIOLATED = '23505';
const MAX_SUSPECTS = 50_000;
const MAX_KEPT_CHARACTERS = 1_000_000;
/** More than this in a row suggests that something has changed for all new rows, such as the date. */
const MAX_REFUSED_IN_A_ROW = 3;

/**
 * Tells a bad row from a broken table. If the table takes other rows while it refuses this one, the
 * row is at fault. With no other traffic, the last good row is inserted again and rolled back.
 */
export class WriteHistory {
  private writes = 0;
  /** The last row written with each set of filled columns, since a default can be what is broken. */
  private readonly written = new LRUCache<string, { row: Row; write: number }>({
    maxSize: MAX_KEPT_CHARACTERS,
    sizeCalculation: ({ row }) => row.cells.reduce((sum, cell) => sum + (cell?.length ?? 0) + 1, 1),
  });
  /** For each message, how many statements had written rows when it first failed. */
  private readonly suspects = new LRUCache<string, number>({
    maxSize: MAX_SUSPECTS,
    sizeCalculation: () => 1,
  });
  private readonly refusedInARow = new Set<string>();

  constructor(private readonly sql: TargetSql) {}

  noteWritten(row: Row): void {
    this.written.set(filledOf(row).join(), { row, write: ++this.writes });
    this.refusedInARow.clear();
  }

  /** One statement with these rows has failed. */
  noteFailed(rows: Row[]): void {
    for (const { key } of rows) if (!this.suspects.has(key)) this.suspects.set(key, this.writes);
    const [only] = rows;
    if (only && rows.length === 1 && this.refusedInARow.size <= MAX_REFUSED_IN_A_ROW)
      this.refusedInARow.add(only.key);
  }

  /** True if the table has taken another row since this one first failed, or would take the last again. */
  async tableWorks(row: Row, error: DatabaseError, shape: TableShape): Promise<boolean> {
    const filled = filledOf(row);
    const lastGood = this.written.get(filled.join());
    if (!lastGood) return false;
    if (lastGood.write > (this.suspects.get(row.key) ?? Infinity)) return true;
    if (this.refusedInARow.size > MAX_REFUSED_IN_A_ROW) return false;

    try {
      await this.sql.rehearse(insertUnreceipted(shape, filled), lastGood.row.cells);
      return true;
    } catch (again) {
      if (!mayBeOneRow(again)) throw again;
      // The row is refused as a duplicate of itself. So it passed every check but the AFTER
      // triggers, and the table works unless one of those may have raised the first error.
      const isDuplicate = again.code === UNIQUE_VIOLATED && !again.where;
      return isDuplicate && !(shape.hasAfterTrigger && error.where);
    }
  }
}
