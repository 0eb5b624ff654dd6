import { Injectable } from '@nestjs/common';
import { afterAttempt, EXPIRED, fateOf, isExpired } from '../broker/fate';
import type { Message } from '../broker/message';
import { atMost } from '../concurrency/time';
import { SECOND } from '../config/duration';
import { Chore } from '../database/chore';
import { Database, type Sql } from '../database/database';
import { Catalogue } from '../delivery/catalogue';
import type { QueuePlan } from '../delivery/queue-plan';
import { GroupActivity } from '../parked/activity';
import { lockGroups } from '../parked/groups';
import { firstRows, parkedOf, type ParkedRow } from '../parked/rows';
import { removeParked, returnParked, type Return } from '../parked/settle';
import { Tallies } from '../stats/tallies';

const AT_A_TIME = 1000;
const CONFIRM_TIMEOUT = 5 * SECOND;
const PUBLISH_AGAIN_AFTER = SECOND;

interface DueRow extends ParkedRow {
  state: 'waiting' | 'locked' | 'dead';
  hasLock: boolean;
}

/**
 * Moves parked messages on when their time comes: a delay ends, a lock runs out, a deadline passes.
 * A row is deleted only after the broker has confirmed its copy.
 */
@Injectable()
export class Sweeper extends Chore {
  constructor(
    database: Database,
    private readonly catalogue: Catalogue,
    private readonly activity: GroupActivity,
    private readonly tallies: Tallies,
  ) {
    super('Moving parked messages on', SECOND / 5, database);
  }

  async sweep(queue: QueuePlan): Promise<void> {
    await this.database.transaction(async (sql) => {
      if (queue.settings.fifo) await lockGroups(sql, queue.name);
      const rows = await sql.query<DueRow>(
        `SELECT id, state, lock IS NOT NULL AS "hasLock", envelope, body FROM dlc.parked
         WHERE queue = $1 AND id = ANY (ARRAY(${firstRows('queue = $1 AND sweep_at <= now()', 'sweep_at, id', String(AT_A_TIME))}))
         ORDER BY sweep_at, id`,
        [queue.name],
      );
      const staying: Return[] = [];
      const leaving: Return[] = [];
      for (const row of rows) {
        const message = this.nextFormOf(row, queue);
        // On a FIFO queue, the verdict is committed before it is published. See `takePlaceOfDeadLetter`.
        const stays = queue.settings.fifo && row.state !== 'dead';
        (stays ? staying : leaving).push({ id: row.id, lock: null, message, wait: 0 });
      }
      await returnParked(sql, queue.name, staying);
      await this.publish(sql, queue, leaving);
    });
    this.activity.announce(queue.name);
  }

  protected async step(): Promise<number> {
    const due = await this.database.query<{ name: string; wait: number }>(
      `SELECT name, extract(epoch FROM next - now())::float * 1000 AS wait
       FROM unnest($1::text[]) name, LATERAL (SELECT min(sweep_at) AS next FROM dlc.parked WHERE queue = name AND sweep_at IS NOT NULL) soonest
       WHERE next IS NOT NULL`,
      [this.catalogue.queues.map(({ name }) => name)],
    );
    const queues = due.flatMap(({ name, wait }) => (wait <= 0 && this.catalogue.get(name)) || []);
    for (const queue of queues) await this.sweep(queue);
    return Math.max(Math.min(...due.map(({ wait }) => wait)), 5);
  }

  private nextFormOf(row: DueRow, { name, settings, target }: QueuePlan): Message {
    let { message } = parkedOf(row);
    if (row.state === 'dead') return message;

    // A target's lease that ran out says nothing about the message.
    if (row.state === 'locked' && !target) {
      const isLast = message.journey.attempts.length + 1 >= settings.maxDeliveries;
      const error = row.hasLock ? 'Its receiver did not ack it in time' : 'Its receiver nacked it';
      message = afterAttempt(message, { error }, isLast ? 'exhausted' : undefined);
      this.tallies.of(name)[isLast ? 'gaveUp' : 'retried']++;
      if (isLast) return message;
    }
    return isExpired(message) ? afterAttempt(message, { error: EXPIRED }, 'expired') : message;
  }

  private async publish(sql: Sql, queue: QueuePlan, leaving: Return[]): Promise<void> {
    const exits = this.catalogue.exitsOf(queue);
    const confirmed = new Set<Return>();
    const publishing = leaving.map(async (row) => {
      await (row.message.journey.verdict
        ? exits.toErrorExchange(row.message)
        : exits.toOwnQueue(row.message));
      confirmed.add(row);
    });
    await atMost(CONFIRM_TIMEOUT, Promise.allSettled(publishing));

    const failed = leaving
      .filter((row) => !confirmed.has(row))
      .map((row) => ({ ...row, wait: PUBLISH_AGAIN_AFTER }));
    const blocking = [...confirmed].filter(({ message }) => blocksGroup(message, queue));
    const gone = [...confirmed].filter(({ message }) => !blocksGroup(message, queue));
    await returnParked(sql, queue.name, failed);
    await removeParked(sql, queue.name, gone);
    if (blocking.length === 0) return;
    await sql.query(
      "UPDATE dlc.parked SET state = 'blocking', due_at = NULL, body = '' WHERE queue = $1 AND id = ANY ($2)",
      [queue.name, blocking.map(({ id }) => id)],
    );
  }
}

/** One that is moved or dropped leaves no dead letter that its group could wait for. */
function blocksGroup(message: Message, { settings }: QueuePlan): boolean {
  const reason = message.journey.verdict?.reason;
  return (
    settings.fifo &&
    settings.onDeadLetter === 'wait' &&
    reason !== undefined &&
    fateOf(message, reason, settings) === 'dead-letter'
  );
}
