import { columnsOf, unnestForLookup } from '../database/columns';
import type { Sql } from '../database/database';
import type { Outcome } from '../delivery/batch';
import { classify, sqlStateOf } from '../policy/classify';
import { ConflictError, ID_REUSED } from '../policy/errors';
import { insertAllNew, insertUnseen } from './insert-statements';
import type { TableShape } from './table-shape';

/** Text, so that no number passes through a float. Undefined leaves the column to its default. */
export type Cell = string | null | undefined;

export interface Row {
  /** The message id, as `messageKey` gives it. */
  key: string;
  cells: Cell[];
}

interface Repeat {
  position: number;
  fingerprint: string;
}

/** Repeats come in runs, as after a crash. A refused batch costs more than a careful one. */
const CAREFUL_FOR = 60_000;

/**
 * Writes rows in batches, each message id once for its queue. A receipt for the id is inserted by
 * the same statement as the row, so both are committed or neither is.
 */
export class OnceWriter {
  private carefulUntil = 0;

  constructor(
    private readonly sql: Sql,
    private readonly queue: string,
  ) {}

  async write(shape: TableShape, rows: Row[]): Promise<Outcome[]> {
    const failures = new Map<Row, Error>();

    // A batch that fails is halved until the bad rows stand alone.
    const write = async (batch: Row[]): Promise<void> => {
      try {
        for (const row of await this.insert(shape, batch))
          failures.set(row, new ConflictError(ID_REUSED));
      } catch (error) {
        if (batch.length === 1 || classify(error).fault === 'target') {
          for (const row of batch) failures.set(row, error as Error);
          return;
        }
        await write(batch.slice(0, batch.length / 2));
        await write(batch.slice(batch.length / 2));
      }
    };

    for (const batch of byDefaultedColumns(rows)) await write(batch);
    return rows.map((row) => (failures.size > 0 ? failures.get(row) : undefined));
  }

  /** Returns the rows whose id was used before, for other values. */
  private async insert(shape: TableShape, rows: Row[]): Promise<Row[]> {
    const cells = shape.columns.map((_, index) => (row: Row) => row.cells[index]);
    const parameters = [this.queue, ...columnsOf(rows, ({ key }) => key, ...cells)];
    const isGiven = rows[0]?.cells.map((cell) => cell !== undefined) ?? [];

    if (Date.now() > this.carefulUntil) {
      try {
        await this.sql.query(insertAllNew(shape, isGiven), parameters);
        return [];
      } catch (error) {
        // The table's own unique key can refuse a repeat before the receipts do.
        if (sqlStateOf(error) === undefined || classify(error).fault === 'target') throw error;
        this.carefulUntil = Date.now() + CAREFUL_FOR;
      }
    }
    return this.conflictsAmong(
      await this.sql.query<Repeat>(insertUnseen(shape, isGiven), parameters),
      rows,
    );
  }

  /** A statement of its own, as the insert cannot see a receipt that it had to wait for. */
  private async conflictsAmong(repeats: Repeat[], rows: Row[]): Promise<Row[]> {
    if (repeats.length === 0) return [];
    const conflicts = await this.sql.query<Pick<Repeat, 'position'>>(
      `SELECT position
       FROM ${unnestForLookup(2, 'int', 'text', 'bigint')} AS repeat(position, key, fingerprint)
       JOIN dlc.receipts ON receipts.queue = $1 AND receipts.message_id = repeat.key
       WHERE receipts.fingerprint <> repeat.fingerprint`,
      [
        this.queue,
        ...columnsOf(
          repeats,
          ({ position }) => position,
          ({ position }) => rows[position - 1]?.key,
          ({ fingerprint }) => fingerprint,
        ),
      ],
    );
    return conflicts.flatMap(({ position }) => rows[position - 1] ?? []);
  }
}

/** One statement names one set of columns. */
function byDefaultedColumns(rows: Row[]): Iterable<Row[]> {
  if (!rows.some(({ cells }) => cells.includes(undefined))) return [rows];
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    const pattern = row.cells.map((cell) => cell === undefined).join();
    const group = groups.get(pattern);
    if (group) group.push(row);
    else groups.set(pattern, [row]);
  }
  return groups.values();
}
