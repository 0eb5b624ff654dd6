import { escapeLiteral } from 'pg';
import { ConfigError } from '../config/config-error';
import type { Sql } from './sql';

/** `SQL_ASCII` stores whatever bytes it is given. Every other encoding lacks some characters. */
const ENCODINGS = ['UTF8', 'SQL_ASCII'];

/** Using this database would lose messages or send them astray, so nothing is read or written. */
export class UnsuitableDatabaseError extends ConfigError {
  constructor(
    readonly problem: string,
    readonly fix: string,
  ) {
    super(`${problem}. To mend it, ${fix}`);
  }
}

/** It only reads, so it can run before the migrations, and for `dlc check`. */
export async function assertSuitable(sql: Sql, vhost: string): Promise<void> {
  const [{ name, encoding, mayHaveOwner }] = (await sql.query(
    `SELECT current_database() AS name, current_setting('server_encoding') AS encoding,
            EXISTS (SELECT FROM pg_tables WHERE schemaname = 'dlc' AND tablename = 'owner') AS "mayHaveOwner"`,
  )) as [{ name: string; encoding: string; mayHaveOwner: boolean }];
  if (!ENCODINGS.includes(encoding)) {
    throw new UnsuitableDatabaseError(
      `The database "${name}" has the encoding ${encoding}, which cannot store every message`,
      "use a database made with ENCODING 'UTF8'; pg_dump can copy this one into it",
    );
  }

  const [owner] = mayHaveOwner
    ? await sql.query<{ vhost: string }>('SELECT vhost FROM dlc.owner')
    : [];
  if (owner && owner.vhost !== vhost) {
    throw new UnsuitableDatabaseError(
      `The database "${name}" belongs to the vhost "${owner.vhost}", and this service works in the vhost "${vhost}"`,
      'give each vhost a database of its own or, if the service has moved, stop its old instances and run: ' +
        `UPDATE dlc.owner SET vhost = ${escapeLiteral(vhost)}`,
    );
  }
}

/**
 * Queues are stored by name alone, so a database can serve only one vhost: the first to ask.
 * It writes only if there is no owner, so that the service still starts on a read-only server.
 */
export async function claimForVhost(sql: Sql, vhost: string): Promise<void> {
  if ((await sql.query('SELECT FROM dlc.owner')).length === 0)
    await sql.query('INSERT INTO dlc.owner (vhost) VALUES ($1) ON CONFLICT DO NOTHING', [vhost]);
  await assertSuitable(sql, vhost);
}
