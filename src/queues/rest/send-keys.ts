import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, ServiceUnavailableException } from '@nestjs/common';
import { MINUTE, SECOND } from '../../common/duration';
import { REPEAT_WINDOW } from '../../parked/groups';
import { renewing, within } from '../../platform/concurrency/time';
import { Chore } from '../../platform/database/chore';
import { Database } from '../../platform/database/database';
import { refuseIfReused, type RequestKey } from '../../platform/http/idempotency-key';
import { classify } from '../../policy/classify';
import type { SendProgress } from './send-progress';

const KEY_LIFE = '24 hours';
/** A repeat waits longer than a lease lasts, so that it can take over from an instance that crashed. */
const LEASE = 10 * SECOND;
const WAIT_FOR_EARLIER_TRY = 15 * SECOND;
const LOOKUP_TIME = 5 * SECOND;
const SAVE_TRIES = 60;
const AT_A_TIME = 10_000;

/** The right to make one try of a send. */
export interface Turn {
  key: Buffer;
  lock: string;
}

/** Remembers the sends that came with an `Idempotency-Key`, for all instances. */
@Injectable()
export class SendKeys extends Chore {
  constructor(database: Database) {
    super('Forgetting old sends', MINUTE, database);
  }

  /** Gives what earlier tries have done, and a turn unless that is everything. */
  async take(
    key: RequestKey,
    start: SendProgress,
  ): Promise<{ progress: SendProgress; turn?: Turn }> {
    const turn = { key: key.keyDigest, lock: randomUUID() };
    const deadline = performance.now() + WAIT_FOR_EARLIER_TRY;
    do {
      const row = await within(LOOKUP_TIME, this.lockOrRead(turn, key.requestDigest, start)).catch(
        unchecked,
      );
      if (row) refuseIfReused(key, row.request);
      if (row?.lock === turn.lock) return { progress: row.progress, turn };
      if (row?.progress.isDone) return { progress: row.progress };
      await sleep(SECOND / 10);
    } while (performance.now() < deadline);
    throw new ServiceUnavailableException(
      'An earlier try of this send still waits for the broker. Repeat it in a moment',
    );
  }

  /** Keeps the turn until the try has ended, and records how far it came. With no progress, the key is free again. */
  async keepUntil(turn: Turn, ended: Promise<SendProgress | undefined>): Promise<void> {
    const progress = await renewing(ended, LEASE / 4, () =>
      this.database.query(
        "UPDATE dlc.send_keys SET locked_till = now() + $3 * interval '1 ms' WHERE key = $1 AND lock = $2",
        [turn.key, turn.lock, LEASE],
      ),
    );
    // The copies are made by now, so it is worth outlasting a restart of PostgreSQL to say so.
    for (let tries = 0; tries < SAVE_TRIES; tries++) {
      try {
        await this.save(turn, progress);
        return;
      } catch {
        await sleep(SECOND, undefined, { ref: false });
      }
    }
  }

  protected async step(): Promise<boolean> {
    let hasMore = false;
    for (const [table, life] of Object.entries({ send_keys: KEY_LIFE, sent_ids: REPEAT_WINDOW })) {
      const removed = await this.database.query(
        `DELETE FROM dlc.${table} WHERE ctid = ANY (ARRAY(
           SELECT ctid FROM dlc.${table} WHERE made_at < now() - $1::interval LIMIT $2 FOR UPDATE SKIP LOCKED
         )) RETURNING 1`,
        [life, AT_A_TIME],
      );
      hasMore ||= removed.length === AT_A_TIME;
    }
    return hasMore;
  }

  private async lockOrRead(
    { key, lock }: Turn,
    digest: Buffer,
    start: SendProgress,
  ): Promise<KeyRow | undefined> {
    const [locked] = await this.database.query<KeyRow>(
      `INSERT INTO dlc.send_keys (key, request, lock, locked_till, progress)
       VALUES ($1, $2, $3, now() + $4 * interval '1 ms', $5)
       ON CONFLICT (key) DO UPDATE SET lock = $3, locked_till = excluded.locked_till
         WHERE send_keys.request = $2 AND send_keys.locked_till <= now()
       RETURNING request, lock, progress`,
      [key, digest, lock, LEASE, JSON.stringify(start)],
    );
    if (locked) return locked;
    const [found] = await this.database.query<KeyRow>(
      'SELECT request, lock, progress FROM dlc.send_keys WHERE key = $1',
      [key],
    );
    return found;
  }

  /** A send that is done has no `locked_till`, so nobody can take a turn at it again. */
  private async save({ key, lock }: Turn, progress: SendProgress | undefined): Promise<void> {
    await (progress
      ? this.database.query(
          `UPDATE dlc.send_keys SET progress = $3, lock = NULL, locked_till = CASE WHEN NOT $4 THEN now() END
           WHERE key = $1 AND lock = $2`,
          [key, lock, JSON.stringify(progress), progress.isDone],
        )
      : this.database.query('DELETE FROM dlc.send_keys WHERE key = $1 AND lock = $2', [key, lock]));
  }
}

interface KeyRow {
  request: Buffer;
  lock: string | null;
  progress: SendProgress;
}

/** `keyUnchecked` tells a client that this try sent nothing, and that one with no key may still work. */
function unchecked(error: unknown): never {
  throw new ServiceUnavailableException({
    message: `Whether this send is a repeat cannot be looked up, so this try sent nothing. Repeat it when PostgreSQL is back (${classify(error).error})`,
    more: { keyUnchecked: true },
  });
}
