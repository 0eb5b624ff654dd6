import { escapeIdentifier } from 'pg';
import type { TableShape } from './table-shape';

// Both take the queue as $1, the message ids as $2, and then an array for each column. Receipts go in
// sorted, or two instances with the same ids could deadlock.

/** Fails if any id has been seen. It probes the index once for each id, where ON CONFLICT does twice. */
export function insertAllNew(shape: TableShape, isGiven: boolean[]): string {
  const { arrays, fingerprint, insertRows } = partsOf(shape, isGiven);
  const batch = `(SELECT unnest($2::text[]) COLLATE "C" AS key, ${arrays.map((array, index) => `unnest(${array}) AS cell${index}`).join(', ')}) batch`;
  return `
    WITH receipted AS (
      INSERT INTO dlc.receipts (queue, message_id, fingerprint)
      SELECT $1, key, ${fingerprint} FROM ${batch} ORDER BY key
    )
    ${insertRows} FROM ${batch}`;
}

/** Passes over the rows whose id has been seen, and selects their positions and fingerprints. */
export function insertUnseen(shape: TableShape, isGiven: boolean[]): string {
  const { cells, arrays, fingerprint, insertRows } = partsOf(shape, isGiven);
  return `
    WITH incoming AS (
      SELECT position::int, key COLLATE "C", ${cells}, ${fingerprint} AS fingerprint
      FROM unnest($2::text[], ${arrays.join(', ')}) WITH ORDINALITY AS input(key, ${cells}, position)
    ), firsts AS (
      SELECT DISTINCT ON (key) * FROM incoming ORDER BY key, position
    ), receipted AS (
      INSERT INTO dlc.receipts (queue, message_id, fingerprint)
      SELECT $1, key, fingerprint FROM firsts
      ON CONFLICT DO NOTHING RETURNING message_id
    ), unseen AS (
      SELECT * FROM firsts WHERE key IN (SELECT message_id FROM receipted)
    ), written AS (
      ${insertRows} FROM unseen ORDER BY position
    )
    SELECT position, fingerprint FROM incoming WHERE position NOT IN (SELECT position FROM unseen)`;
}

interface Parts {
  cells: string;
  arrays: string[];
  fingerprint: string;
  insertRows: string;
}

function partsOf({ table, columns }: TableShape, isGiven: boolean[]): Parts {
  const cells = columns.map((_, index) => `cell${index}`).join(', ');
  const given = columns
    .map(({ name, type }, index) => ({
      name: escapeIdentifier(name),
      value: `cell${index}::${type}`,
    }))
    .filter((_, index) => isGiven[index]);
  return {
    cells,
    arrays: columns.map((_, index) => `$${index + 3}::text[]`),
    fingerprint: `hashtextextended(ROW(${cells})::text, 0)`,
    insertRows: `INSERT INTO ${table} (${given.map(({ name }) => name).join(', ')}) SELECT ${given.map(({ value }) => value).join(', ')}`,
  };
}
