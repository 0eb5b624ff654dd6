import type { Client, QueryResult } from 'pg';
import { SECOND } from '../../common/duration';
import { describeError, sqlStateOf } from '../../policy/classify';
import { TargetDownError } from '../../policy/errors';
import { encodeParameter } from './columns';
import { SILENCE_TIMEOUT } from './data-source';
import type { Sql } from './sql';

const STATEMENT_TIMEOUT = 8 * SECOND;

/**
 * Opens a transaction with the settings that our statements rely on, whatever the database's own
 * are. They end with the transaction, so a pooler can pass the connection on to someone else.
 * `TimeZone` and `search_path` are left alone, as the defaults and triggers of users' tables read them.
 */
export function beginStatement({ forceFlush }: { forceFlush: boolean }): string {
  const settings = [
    `statement_timeout = ${STATEMENT_TIMEOUT}`,
    `idle_in_transaction_session_timeout = ${SILENCE_TIMEOUT}`,
    'DateStyle = ISO',
    'bytea_output = hex',
    'array_nulls = on',
    // Compiling one of our statements takes longer than running it.
    'jit = off',
    ...(forceFlush ? ['synchronous_commit = on'] : []),
  ];
  return ['BEGIN ISOLATION LEVEL READ COMMITTED', ...settings].join('; SET LOCAL ');
}

/** One statement as a transaction. Its three parts are sent together, so it takes one round trip. */
export async function runStatement<Row>(
  client: Client,
  begin: string,
  text: string,
  parameters?: unknown[],
): Promise<Row[]> {
  const values = parameters?.map(encodeParameter);
  const { stream } = client.connection;
  stream.cork();
  const answers = [
    client.query(begin),
    client.query(text, values),
    client.query('COMMIT'),
  ] as const;
  stream.uncork();

  // The connection is free only once all three are answered, even if the first has failed.
  for (const answer of await Promise.allSettled(answers))
    if (answer.status === 'rejected') throw serverErrorOrOutage(answer.reason);
  return (await answers[1]).rows as Row[];
}

export async function rehearse(
  client: Client,
  begin: string,
  text: string,
  parameters: unknown[],
): Promise<void> {
  try {
    await client.query(`${begin}; SET CONSTRAINTS ALL IMMEDIATE`);
    await client.query(text, parameters.map(encodeParameter));
  } catch (error) {
    throw serverErrorOrOutage(error);
  } finally {
    await client.query('ROLLBACK').catch(() => undefined);
  }
}

export async function runTransaction<Value>(
  client: Client,
  begin: string,
  work: (sql: Sql) => Promise<Value>,
): Promise<Value> {
  let hasEnded = false;
  const send = async (text: string, parameters?: unknown[]): Promise<QueryResult> => {
    // By now the connection may be in the middle of another caller's transaction.
    if (hasEnded) throw new Error('A statement was sent after its transaction had ended');
    return client
      .query(text, parameters?.map(encodeParameter))
      .catch((error: unknown) => Promise.reject(serverErrorOrOutage(error)));
  };

  try {
    await send(begin);
    const value = await work({
      query: async <Row>(text: string, parameters?: unknown[]) =>
        (await send(text, parameters)).rows as Row[],
    });
    // PostgreSQL answers the COMMIT of a failed transaction with ROLLBACK, and with no error.
    const { command } = await send('COMMIT');
    if (command !== 'COMMIT') throw new Error('The transaction was rolled back');
    return value;
  } catch (error) {
    hasEnded = true;
    await client.query('ROLLBACK').catch(() => undefined);
    throw error;
  } finally {
    hasEnded = true;
  }
}

/** The server could not be reached, or the connection to it was lost. */
export class OutageError extends TargetDownError {
  constructor(cause: unknown) {
    super(`PostgreSQL: ${describeError(cause)}`);
  }
}

function serverErrorOrOutage(error: unknown): Error {
  return sqlStateOf(error) ? (error as Error) : new OutageError(error);
}
