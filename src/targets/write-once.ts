import { escapeIdentifier } from 'pg';
import { columnsOf } from '../database/columns';
import type { Sql } from '../database/database';
import type { Outcome } from '../delivery/batch';
import { classify } from '../policy/classify';
import { ConflictError, ID_REUSED } from '../policy/errors';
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

/**
 * Writes rows in batches, each message id once for its queue. A receipt for the id is inserted by
 * the same statement as the row, so both are committed or neither is.
 */
export async function writeOnce(
  sql: Sql,
  queue: string,
  shape: TableShape,
  rows: Row[],
): Promise<Outcome[]> {
  const failures = new Map<Row, Error>();

  // A batch that fails is halved until the bad rows stand alone.
  const write = async (batch: Row[]): Promise<void> => {
    try {
      for (const row of await insert(sql, queue, shape, batch)) {
        failures.set(row, new ConflictError(ID_REUSED));
      }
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
  return rows.map((row) => failures.get(row));
}

/** One statement names one set of columns. */
function byDefaultedColumns(rows: Row[]): Iterable<Row[]> {
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    const pattern = row.cells.includes(undefined)
      ? row.cells.map((cell) => cell === undefined).join()
      : '';
    const group = groups.get(pattern);
    if (group) group.push(row);
    else groups.set(pattern, [row]);
  }
  return groups.values();
}

/** Returns the rows whose id was used before, for other values. */
async function insert(sql: Sql, queue: string, shape: TableShape, rows: Row[]): Promise<Row[]> {
  const cells = shape.columns.map((_, index) => (row: Row) => row.cells[index]);
  const repeats = await sql.query<Repeat>(statementFor(shape, rows[0]?.cells ?? []), [
    queue,
    ...columnsOf(rows, ({ key }) => key, ...cells),
  ]);
  if (repeats.length === 0) return [];

  // A statement of its own, as the first cannot see a receipt that it had to wait for.
  const conflicts = await sql.query<Pick<Repeat, 'position'>>(
    `SELECT position
     FROM unnest($2::int[], $3::text[], $4::bigint[]) AS repeat(position, key, fingerprint)
     JOIN dlc.receipts ON receipts.queue = $1 AND receipts.message_id = repeat.key
     WHERE receipts.fingerprint <> repeat.fingerprint`,
    [
      queue,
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

/** Selects the rows whose id had been seen. Receipts go in sorted, or two instances could deadlock. */
function statementFor({ table, columns }: TableShape, sample: Cell[]): string {
  const cells = columns.map((_, index) => `cell${index}`).join(', ');
  const arrays = columns.map((_, index) => `$${index + 3}::text[]`).join(', ');
  const given = columns
    .map(({ name, type }, index) => ({
      name: escapeIdentifier(name),
      value: `cell${index}::${type}`,
    }))
    .filter((_, index) => sample[index] !== undefined);
  return `
    WITH incoming AS (
      SELECT position::int, key COLLATE "C", ${cells}, hashtextextended(ROW(${cells})::text, 0) AS fingerprint
      FROM unnest($2::text[], ${arrays}) WITH ORDINALITY AS input(key, ${cells}, position)
    ), firsts AS (
      SELECT DISTINCT ON (key) * FROM incoming ORDER BY key, position
    ), receipted AS (
      INSERT INTO dlc.receipts (queue, message_id, fingerprint)
      SELECT $1, key, fingerprint FROM firsts
      ON CONFLICT DO NOTHING RETURNING message_id
    ), unseen AS (
      SELECT * FROM firsts WHERE key IN (SELECT message_id FROM receipted)
    ), written AS (
      INSERT INTO ${table} (${given.map(({ name }) => name).join(', ')})
      SELECT ${given.map(({ value }) => value).join(', ')} FROM unseen ORDER BY position
    )
    SELECT position, fingerprint FROM incoming WHERE position NOT IN (SELECT position FROM unseen)`;
}
