import type { DatabaseError } from 'pg';
import type { Sql } from '../../platform/database/database';
import { classify, sqlStateOf } from '../../policy/classify';
import { BadMessageError } from '../../policy/errors';
import { isAlteredTable } from './insert-statements';
import type { Row } from './row';
import type { TableShape } from './table-shape';

const TIMED_OUT = /^(55P03|57014)$/;

/** False if the error says nothing about the rows, so that halving their batch would find no culprit. */
export function mayBeOneRow(error: unknown): error is DatabaseError {
  const state = sqlStateOf(error);
  if (state === undefined || TIMED_OUT.test(state) || isAlteredTable(error)) return false;
  const failure = classify(error);
  return failure.fault !== 'target' || failure.mayBeMessage;
}

/** Casts the cells with no table involved, so that an error can only be a value's, whatever its code. */
export async function findBadCell(
  sql: Sql,
  { cells }: Row,
  { columns }: TableShape,
): Promise<Error | undefined> {
  const given = columns.flatMap((column, index) =>
    typeof cells[index] === 'string' ? { ...column, cell: cells[index] } : [],
  );
  const errorOf = async (some: typeof given): Promise<DatabaseError | undefined> => {
    const casts = some.map(({ declared }, index) => `$${index + 1}::text::${declared} IS NULL`);
    try {
      await sql.query(
        `SELECT ${casts.join(', ')}`,
        some.map(({ cell }) => cell),
      );
      return undefined;
    } catch (error) {
      // An error with a position is about the statement's text, as when the type was just dropped.
      if (!mayBeOneRow(error) || error.position) throw error;
      return error;
    }
  };

  if (!(await errorOf(given))) return undefined;
  for (const column of given) {
    const error = await errorOf([column]);
    if (!error) continue;
    return new BadMessageError(
      `SQLSTATE ${error.code ?? ''}: ${error.message}, so it cannot go into the column "${column.name}"`,
    );
  }
  return undefined;
}

/**
 * Whether the broken constraint reads a column that the row fills. A key whose sequence lags behind
 * does not. An expression in an index (key 0) and a generated column are taken to read one.
 */
export async function readsFilledColumn(
  sql: Sql,
  error: DatabaseError,
  { cells }: Row,
  { columns }: TableShape,
): Promise<boolean> {
  const filled = columns.filter((_, index) => cells[index] !== undefined).map(({ name }) => name);
  const found = await sql.query(
    `WITH refuser AS (
       SELECT to_regclass(format('%I.%I', $1::text, $2::text)) AS id
     ), keys AS (
       SELECT unnest(conkey) AS key FROM pg_constraint, refuser WHERE conrelid = id AND conname = $3::text
       UNION ALL
       SELECT unnest(indkey::int2[]) FROM pg_index
       WHERE indexrelid = to_regclass(quote_ident($1) || '.' || quote_ident($3))
     )
     SELECT FROM keys WHERE key = 0
     UNION ALL
     SELECT FROM pg_attribute, refuser
     WHERE attrelid = id AND (attname = $4::text OR attnum IN (SELECT key FROM keys))
       AND (attname = ANY ($5::text[]) OR attgenerated <> '')`,
    [error.schema, error.table, error.constraint, error.column, filled],
  );
  return found.length > 0;
}
