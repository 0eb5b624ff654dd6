import { escapeIdentifier } from 'pg';
import { columnsOf } from '../database/columns';
import type { Sql } from '../database/database';
import type { Outcome } from '../delivery/batch';
import { classify } from '../policy/classify';
import { ConflictError } from '../policy/errors';

export interface Row {
  /** The message id, as `messageKey` gives it. */
  key: string;
  /** As text, so that no number passes through a float. */
  values: (string | null)[];
}

export interface Destination {
  /** Ids are unique within this. */
  queue: string;
  /** Quoted as SQL needs it. */
  table: string;
  columns: { name: string; type: string }[];
}

interface Repeat {
  position: string;
  fingerprint: string;
}

/**
 * Writes rows in batches, each message id once. A receipt for the id is inserted by the same
 * statement as the row, so both are committed or neither is.
 */
export class OnceWriter {
  private readonly statement: string;

  constructor(
    private readonly sql: Sql,
    private readonly destination: Destination,
  ) {
    this.statement = insertOnce(destination);
  }

  /** Halves a batch that fails until the bad rows stand alone. */
  async write(rows: Row[]): Promise<Outcome[]> {
    try {
      return await this.writeTogether(rows);
    } catch (error) {
      if (rows.length === 1 || classify(error).fault === 'target')
        return rows.map(() => error as Error);
      const half = Math.ceil(rows.length / 2);
      return [...(await this.write(rows.slice(0, half))), ...(await this.write(rows.slice(half)))];
    }
  }

  private async writeTogether(rows: Row[]): Promise<Outcome[]> {
    const { queue, columns } = this.destination;
    const cells = columns.map((_, index) => (row: Row) => row.values[index]);
    const repeats = await this.sql.query<Repeat>(this.statement, [
      queue,
      ...columnsOf(rows, ({ key }) => key, ...cells),
    ]);

    const outcomes = rows.map((): Outcome => undefined);
    for (const { position } of await this.conflictsAmong(repeats, rows)) {
      outcomes[Number(position) - 1] = new ConflictError(
        'This id was already used for a message with other values',
      );
    }
    return outcomes;
  }

  /** A statement of its own, as the first cannot see a receipt that it had to wait for. */
  private async conflictsAmong(
    repeats: Repeat[],
    rows: Row[],
  ): Promise<Pick<Repeat, 'position'>[]> {
    if (repeats.length === 0) return [];
    return this.sql.query(
      `SELECT position
       FROM unnest($2::bigint[], $3::text[], $4::bigint[]) AS repeat(position, key, fingerprint)
       JOIN dlc.receipts ON receipts.queue = $1 AND receipts.message_id = repeat.key
       WHERE receipts.fingerprint <> repeat.fingerprint`,
      [
        this.destination.queue,
        ...columnsOf(
          repeats,
          ({ position }) => position,
          ({ position }) => rows[Number(position) - 1]?.key,
          ({ fingerprint }) => fingerprint,
        ),
      ],
    );
  }
}

/** Returns the rows whose id had been seen. Receipts go in sorted, or two instances could deadlock. */
function insertOnce({ table, columns }: Destination): string {
  const cells = columns.map((_, index) => `cell${index}`).join(', ');
  const arrays = columns.map((_, index) => `$${index + 3}::text[]`).join(', ');
  return `
    WITH incoming AS (
      SELECT position, key COLLATE "C", ${cells}, hashtextextended(ROW(${cells})::text, 0) AS fingerprint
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
      INSERT INTO ${table} (${columns.map(({ name }) => escapeIdentifier(name)).join(', ')})
      SELECT ${columns.map(({ type }, index) => `cell${index}::${type}`).join(', ')}
      FROM unseen ORDER BY position
    )
    SELECT position, fingerprint FROM incoming WHERE position NOT IN (SELECT position FROM unseen)`;
}
