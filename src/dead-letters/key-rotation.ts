import { Injectable, Logger } from '@nestjs/common';
import { HOUR } from '../config/duration';
import { Keyring } from '../content/keyring';
import { Chore } from '../database/chore';
import { Database } from '../database/database';

const TABLES = ['dlc.parked', 'dlc.replays', 'dlc.originals'];
const PAGES_AT_A_TIME = 50;

/** Seals again, with the first key, the bodies in PostgreSQL that have an older one. */
@Injectable()
export class KeyRotation extends Chore {
  private table = 0;
  private page = 0;
  private found = 0;

  constructor(
    database: Database,
    private readonly keyring: Keyring,
  ) {
    super('Rotating keys', HOUR, database);
  }

  protected async step(): Promise<boolean> {
    const prefixes = this.keyring.oldPrefixes;
    const table = TABLES[this.table];
    if (!prefixes[0] || !table) return prefixes.length > 0 && this.finishPass();

    // By physical place, which needs no index and keeps each step short.
    const rows = await this.database.query<{ place: string }>(
      `SELECT ctid AS place FROM ${table} WHERE ctid >= $1::tid AND ctid < $2::tid AND substring(body FOR $3) = ANY ($4)`,
      [`(${this.page},0)`, `(${this.page + PAGES_AT_A_TIME},0)`, prefixes[0].length, prefixes],
    );
    for (const { place } of rows) await this.reseal(table, place);

    this.page += PAGES_AT_A_TIME;
    const [size] = await this.database.query<{ pages: number }>(
      "SELECT (pg_relation_size($1) / current_setting('block_size')::int)::int AS pages",
      [table],
    );
    if (this.page >= (size?.pages ?? 0)) [this.table, this.page] = [this.table + 1, 0];
    return true;
  }

  /** A row can move while a pass is under way, so only a pass that finds nothing is proof. */
  private finishPass(): boolean {
    const isClean = this.found === 0;
    if (isClean)
      new Logger('dead-letter-channel').log('No body in PostgreSQL needs an older encryption key');
    this.table = this.found = 0;
    return !isClean;
  }

  private reseal(table: string, place: string): Promise<void> {
    return this.database.transaction(async (sql) => {
      const [row] = await sql.query<{ body: Buffer | null }>(
        `SELECT body FROM ${table} WHERE ctid = $1 FOR UPDATE`,
        [place],
      );
      const opened = row?.body && this.keyring.tryOpen(row.body);
      if (!opened || opened === row.body) return;
      await sql.query(`UPDATE ${table} SET body = $2 WHERE ctid = $1`, [
        place,
        this.keyring.seal(opened),
      ]);
      this.found++;
    });
  }
}
